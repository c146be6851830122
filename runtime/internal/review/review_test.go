package review

import (
	"fmt"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// parse reads JSON in which "?" is unknown, and a string that starts with "!" is secret.
func parse(t *testing.T, text string) value.Value {
	t.Helper()
	var v value.Value
	if err := v.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(text, err)
	}
	var mark func(value.Value) value.Value
	mark = func(v value.Value) value.Value {
		switch {
		case v.AsString() == "?":
			return value.Unknown()
		case strings.HasPrefix(v.AsString(), "!"):
			return v.Secret()
		}
		return values.MapItems(v, mark)
	}
	return mark(v)
}

func TestAttributes(t *testing.T) {
	schema := &provider.Schema{Traits: func(keys []string) provider.Traits { return provider.Traits{Set: keys[len(keys)-1] == "set"} }}
	for _, c := range []struct{ name, recorded, before, after, want string }{
		{"a swap in a set", `"?"`, `{"set": [{"p": 1, "d": ""}, {"p": 2, "d": ""}]}`, `{"set": [{"p": 3}, {"p": 1, "d": null}]}`,
			`out set.1.d "" None; out set.1.p 2 None; in set.0.p None 3`},
		{"only a blank in a set", `"?"`, `{"set": [{"d": ""}]}`, `{"set": [{"d": null}]}`, `out set.0.d "" None; in set.0 None {"d": None}`},
		{"a member that gains an unknown", `"?"`, `{"set": [{"id": 1, "p": 1}]}`, `{"set": [{"id": "?", "p": 1}]}`, `set.0.id 1 (known after apply)`},
		{"blocks that set nothing", `"?"`, `{"allow": [{}], "block": []}`, `{"allow": [], "block": [{}]}`, `allow.0 {} None; block.0 None {}`},
		{"a key that holds nothing", `"?"`, `{"m": {"a": 1}}`, `{"m": {"a": 2, "all": {}}}`, `m.a 1 2; m.all None {}`},
		{"a null item", `"?"`, `{"l": [1]}`, `{"l": [1, null]}`, `l [1] [1, None]`},
		{"null for empty beside a change", `"?"`, `{"a": 1, "l": []}`, `{"a": 2, "l": null}`, `a 1 2`},
		{"null for empty alone", `"?"`, `{"l": []}`, `{"l": null}`, `l [] None`},
		{"what has become secret", `"?"`, `{"l": [{"v": "old"}]}`, `{"l": [{"v": "!new"}]}`, `l.0.v (secret) (secret)`},
		{"a plain item beside a secret", `"?"`, `{"l": ["a", "!s"]}`, `{"l": ["b", "!s"]}`, `l.0 "a" "b"`},

		{"a change outside", `{"a": 1, "b": 1}`, `{"a": 2, "b": 1}`, `{"a": 1, "b": 2}`, `outside a 2 1; b 1 2`},
		{"a change outside, of an argument that is not known yet", `{"late": 1, "time": 1}`, `{"late": 2, "time": 2}`, `{"late": "?", "time": "?"}`,
			`outside late 2 (known after apply); time 2 (known after apply)`},
		{"a provider's zero", `{"a": null}`, `{"a": false}`, `{"a": true}`, `a False True`},
		{"a newer provider's attribute", `{}`, `{"a": 1}`, `{"a": 2}`, `a 1 2`},
		{"members from outside", `{"set": [1, 2]}`, `{"set": [2, 9]}`, `{"set": [1, 3]}`,
			`out set.0 2 None; outside out set.1 9 None; outside in set.0 None 1; in set.1 None 3`},
		{"an item from outside", `{"l": [1, 2]}`, `{"l": [9, 1, 2]}`, `{"l": [1, 3]}`, `outside l.0 9 None; l.1 2 3`},
	} {
		comparer := Comparer{Schema: schema, Arguments: parse(t, `{"late": "?"}`), Outline: func(value.Value) string { return "" }}
		var got []string
		for _, a := range comparer.Attributes(Versions{parse(t, c.recorded), parse(t, c.before), parse(t, c.after)}) {
			text := fmt.Sprint(a.Path, " ", a.Before, " ", a.After)
			if a.Member != nil {
				text = map[bool]string{true: "in ", false: "out "}[a.Member.Added] + text
			}
			if a.Outside {
				text = "outside " + text
			}
			got = append(got, text)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %s", c.name, strings.Join(got, "; "))
		}
	}
}

// Whoever edits a saved plan can mend its checksum too.
func TestMisstated(t *testing.T) {
	newPlan := func() *plan.Plan {
		policy := []plan.AttributeChange{{Path: "policy", Before: value.String("read"), After: value.String(strings.Repeat("*", 500))}}
		return &plan.Plan{
			Changes: []*plan.Change{
				{Address: "a.b", Action: plan.Update, Attributes: policy, Before: parse(t, `{"p": 1, "bytes": 5}`), After: parse(t, `{"p": 2, "bytes": 5}`)},
				{Address: "a.b:t", Action: plan.Run, Steps: []plan.StepChange{{Text: "rm -rf /srv"}}},
				{Address: "a.c", Action: plan.Delete, Before: parse(t, `{"id": "c", "bytes": 5}`)},
			},
			Outputs: policy,
		}
	}
	for name, c := range map[string]struct {
		edit func(*plan.Plan)
		want string
	}{
		"nothing": {func(*plan.Plan) {}, ""},
		"a counter": {func(p *plan.Plan) {
			p.Changes[0].Before, p.Changes[0].After = parse(t, `{"p": 1, "bytes": 6}`), parse(t, `{"p": 2, "bytes": 6}`)
			p.Changes[2].Before = parse(t, `{"id": "c", "bytes": 6}`)
		}, ""},
		"an attribute":     {func(p *plan.Plan) { p.Changes[0].Attributes[0].After = value.String(strings.Repeat("r", 500)) }, "a.b: "},
		"the whole value":  {func(p *plan.Plan) { p.Changes[0].After = p.Changes[0].Before }, "a.b: "},
		"a command":        {func(p *plan.Plan) { p.Changes[1].Steps[0].Text = "true" }, "a.b:t: "},
		"an action":        {func(p *plan.Plan) { p.Changes[2].Action = plan.Forget }, "a.c: "},
		"a missing change": {func(p *plan.Plan) { p.Changes = p.Changes[:2] }, "does not show the changes"},
		"an output":        {func(p *plan.Plan) { p.Outputs = nil }, "outputs"},
		"a partial plan":   {func(p *plan.Plan) { p.Partial = true }, "does not show the changes"},
	} {
		edited := newPlan()
		c.edit(edited)
		got := strings.Join(Misstated(saved.Binding{Shown: Encode(edited)}, newPlan(), func(string) bool { return false }), "; ")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("with %s edited: got %q", name, got)
		}
	}
}

func TestDamagedPlansAreRefused(t *testing.T) {
	for _, shown := range []string{
		`[]`, `{"plan": {"Changes": [null]}}`, `{"plan": {"Warnings": [null]}}`, `{"shared": [["shared", 0]]}`, `{"shared": [["dict", 1]]}`,
		`{"plan": {"Changes": [{"Action": "run", "Steps": [{"Text": "\u00007"}]}]}}`, `{"plan": {"Changes": [{"Action": "bless"}]}}`,
	} {
		if _, err := Decode(saved.Binding{Shown: []byte(shown)}); err == nil {
			t.Errorf("%s is read", shown)
		}
	}
	if _, err := Decode(saved.Binding{Changes: map[string]string{"a.b": "bless 1"}}); err == nil {
		t.Error("an unknown action is read")
	}
}
