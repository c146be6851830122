package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
)

// example has each way of nesting, and each kind of type.
func example(t *testing.T) *Object {
	optional := func(name, typeJSON string) *plugin.Attribute {
		return &plugin.Attribute{Name: name, Type: []byte(typeJSON), Optional: true}
	}
	inner := []*plugin.Attribute{optional("size", `"number"`), {Name: "id", Type: []byte(`"string"`), Computed: true}}
	block := func(name string, nesting Nesting, most int64) *plugin.NestedBlock {
		return &plugin.NestedBlock{Name: name, Nesting: int32(nesting), MaxItems: most, Block: &plugin.Block{Attributes: inner}}
	}
	nested, err := plugin.Encode(&plugin.NestedType{Nesting: int32(Map), Attributes: inner})
	if err != nil {
		t.Fatal(err)
	}
	object, err := newObject(&plugin.Block{
		Attributes: []*plugin.Attribute{
			optional("text", `"string"`), optional("flag", `"bool"`), optional("any", `"dynamic"`), optional("names", `["set","string"]`),
			optional("tags", `["map","string"]`), optional("pair", `["tuple",["string","number"]]`), optional("alike", `["list","dynamic"]`),
			optional("ingress", `["set",["object",{"port":"number","note":"string"}]]`),
			{Name: "nested", Optional: true, Computed: true, Nested: nested},
		},
		Blocks: []*plugin.NestedBlock{
			block("root", List, 1), block("disks", List, 0), block("rules", Set, 0), block("named", Map, 0), block("one", Single, 0), block("group", Group, 0),
			{Name: "loose", Nesting: int32(List), Block: &plugin.Block{Attributes: []*plugin.Attribute{optional("any", `"dynamic"`)}}},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestWriteOnlyInBothProtocols(t *testing.T) {
	const plain = "\x12\x06\"bool\""
	for wire, want := range map[string]bool{
		plain:               false,
		plain + "\x50\x01":  true,  // write_only in protocol 5
		plain + "\x5a\x01x": false, // deprecation_message in protocol 5
		plain + "\x58\x01":  true,  // write_only in protocol 6
	} {
		var attribute plugin.Attribute
		if err := plugin.Decode([]byte(wire), &attribute); err != nil {
			t.Fatal(err)
		}
		if field, err := newAttribute(&attribute); err != nil || field.WriteOnly != want || field.Type != cty.Bool {
			t.Errorf("%q: got %+v, %v", wire, field, err)
		}
	}
}

func parse(t *testing.T, text string) (v runtime.Value) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return Rewrite(v, func(part runtime.Value) runtime.Value {
		if part.AsString() == "?" {
			return runtime.Unknown()
		}
		return part
	})
}

func config(t *testing.T, o *Object, text string) cty.Value {
	t.Helper()
	v, err := o.Config(parse(t, text), "x", "/")
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// state is like config, with each computed id set to its place.
func state(t *testing.T, o *Object, text string) cty.Value {
	count := 0
	return o.mapFields(config(t, o, text), func(f *Field, v cty.Value) cty.Value {
		if f.Name != "id" {
			return v
		}
		count++
		return cty.StringVal(fmt.Sprint(count))
	})
}

func shown(o *Object, v cty.Value, field string) string {
	attributes, _ := o.Attributes(v)
	return strings.NewReplacer(`"`, "", "(known after apply)", "?").Replace(attributes.Get(field).String())
}

func TestConversions(t *testing.T) {
	o := example(t)
	for _, c := range [][3]string{
		{"text", `0.1`, `0.1`}, {"text", `100000000000000000001`, `100000000000000000001`}, {"text", `true`, `true`}, {"flag", `"false"`, `False`},
		{"names", `["b", "a", "b"]`, `[a, b]`}, {"names", `["b", "?"]`, `?`}, {"alike", `[1, "a"]`, `[1, a]`}, {"pair", `[1, "2"]`, `[1, 2]`},
		{"ingress", `{"port": 1}`, `[{note: None, port: 1}]`}, {"root", `{"size": 1}`, `[{id: None, size: 1}]`},
		{"disks", `[null, {}]`, `[{id: None, size: None}]`}, {"disks", `["?"]`, `?`}, {"disks", `null`, `[]`}, {"named", `null`, `{}`},
		{"one", `null`, `None`}, {"one", `[{"size": "?"}]`, `{id: None, size: ?}`}, {"group", `null`, `{id: None, size: None}`},
		{"loose", `[{"any": 1}, {"any": [true]}]`, `[{any: 1}, {any: [True]}]`},
	} {
		v := config(t, o, fmt.Sprintf(`{%q: %s}`, c[0], c[1]))
		if _, err := msgpack.Marshal(v, o.Type); err != nil || shown(o, v, c[0]) != c[2] {
			t.Errorf("%s = %s gave %s, %v; want %s", c[0], c[1], shown(o, v, c[0]), err, c[2])
		}
	}
}

func TestAllMistakesAreReported(t *testing.T) {
	o := example(t)
	arguments := parse(t, `{"txet": 1, "flag": "maybe", "names": "a", "pair": [1], "alike": [1, []], "ingress": [{"prot": 1}],
		"root": [{}, {}], "disks": [{}, {"size": [], "id": "a"}], "tags": {"a": {}}, "named": []}`)
	_, err := o.Config(arguments, "x", "/")
	var got []string
	for _, d := range runtime.Diagnostics(err) {
		got = append(got, d.Argument+" | "+d.Summary+" | "+d.Hint)
	}
	want := `txet | x has no argument txet | did you mean text?
alike | the items of alike must all be of one type | 
disks.1.id | disks.1.id is set by the provider | leave it out; it can be read as an attribute
disks.1.size | disks.1.size must be a number, not a list | 
flag | flag must be a bool, not a string | 
ingress.0.prot | x has no argument ingress.0.prot | did you mean port?
named | named must be a dict of dict, not a list | 
names | names must be a set of string, not a string | 
pair | pair must have 2 items, not 1 | 
root | root takes at most 1, and has 2 | 
tags.a | tags.a must be a string, not a dict | `
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if _, err := o.Config(runtime.Map(runtime.Field{Key: "text", Value: runtime.String("\xff")}), "x", "/"); err == nil {
		t.Error("binary data passed for text")
	}
}

func TestProposeAndIgnore(t *testing.T) {
	o := example(t)
	prior := state(t, o, `{"disks": [{"size": 1}, {"size": 2}], "named": {"a": {}}, "nested": {"a": {"size": 1}}, "rules": [{"size": 1}, {"size": 2}],
		"tags": {"a": "1", "b.c": "2"}}`)
	for _, c := range [][4]string{
		{"disks", `[{"size": 5}, {}, {}]`, "", `[{id: 1, size: 5}, {id: 2, size: None}, {id: None, size: None}]`},
		{"disks", `[{"size": 5}, {}, {"size": 7}]`, "disks.size", `[{id: 1, size: 1}, {id: 2, size: 2}, {id: None, size: 7}]`},
		{"disks", `[{"size": 5}, {"size": 6}]`, "disks.1", `[{id: 1, size: 5}, {id: 2, size: 2}]`},
		{"named", `{"a": {}, "b": {}}`, "", `{a: {id: 4, size: None}, b: {id: None, size: None}}`},
		{"nested", `null`, "", `None`},
		{"rules", `[{"size": 2}, {"size": 3}]`, "", `[{id: 7, size: 2}, {id: None, size: 3}]`},
		{"rules", `[]`, "*", `[{id: 6, size: 1}, {id: 7, size: 2}]`},
		{"tags", `null`, "tags.b.c", `{b.c: 2}`},
		{"tags", `{"a": "9", "d": "9"}`, "tags.d", `{a: 9}`},
	} {
		declared := o.IgnoreChanges(prior, config(t, o, fmt.Sprintf(`{%q: %s}`, c[0], c[1])), strings.Fields(c[2]))
		if got := shown(o, o.Propose(prior, declared), c[0]); got != c[3] {
			t.Errorf("%s = %s, ignoring %q, gave %s; want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestDepartures(t *testing.T) {
	o := example(t)
	for _, c := range [][3]string{
		{`{"text": "?", "names": ["a", "?", "?"]}`, `{"text": "a", "names": ["a", "b"]}`, `[]`},
		{`{"names": ["a", "?"]}`, `{"names": ["b", "c"]}`, `[names]`},
		{`{"names": ["a"], "tags": {}}`, `{"names": ["a", "b"]}`, `[names tags]`},
		{`{"disks": [{"size": "?"}, {"size": 1}], "any": [1]}`, `{"disks": [{}, {"size": 2}], "any": {"a": 1}}`, `[any.0 disks.1.size]`},
	} {
		if got := fmt.Sprint(Departures(config(t, o, c[0]), config(t, o, c[1]))); got != c[2] {
			t.Errorf("from %s to %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func randomValue(r *rand.Rand, names []string, depth int) runtime.Value {
	switch kind := r.IntN(9); {
	case kind < 5 || depth == 0:
		return []runtime.Value{{}, runtime.Bool(true), runtime.Int(r.Int64()), runtime.Float(r.NormFloat64()), runtime.String(`"é`), runtime.String("1")}[r.IntN(6)]
	case kind < 7:
		items := make([]runtime.Value, r.IntN(3))
		for i := range items {
			items[i] = randomValue(r, names, depth-1)
		}
		return runtime.List(items...)
	}
	var fields []runtime.Field
	for _, i := range r.Perm(len(names))[:r.IntN(3)] {
		fields = append(fields, runtime.Field{Key: names[i], Value: randomValue(r, names, depth-1)})
	}
	return runtime.Map(fields...)
}

// Whatever a script gives is refused, or goes to a provider, into state and back without a change.
func TestRoundTrip(t *testing.T) {
	o, r, accepted := example(t), rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		field := runtime.Field{Key: o.Fields[r.IntN(len(o.Fields))].Name, Value: randomValue(r, []string{"size", "any", "port"}, 3)}
		declared, err := o.Config(runtime.Map(field), "x", "/")
		if err != nil {
			continue
		}
		accepted++
		wire, err := msgpack.Marshal(declared, o.Type)
		if err != nil {
			t.Fatalf("%v: %v", field, err)
		}
		received, err := msgpack.Unmarshal(wire, o.Type)
		if err != nil {
			t.Fatalf("%v: %v", field, err)
		}
		attributes, extras := o.Attributes(received)
		restored, err := ctyjson.Unmarshal(extras.JSON(attributes), o.Type)
		if err != nil || !Equal(restored, received) || len(o.PlanFaults(restored, declared, o.Propose(restored, declared))) > 0 {
			t.Fatalf("%v came back from %s as %#v, %v", field, extras.JSON(attributes), restored, err)
		}
	}
	if accepted < 500 {
		t.Errorf("only %d values were accepted", accepted)
	}
}
