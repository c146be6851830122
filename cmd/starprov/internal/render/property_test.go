package render

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
	"github.com/starprov/starprov/starlarkapi"
)

// echoProvider makes objects that are whatever the test says. An attribute named "set" is a set.
type echoProvider struct {
	runtime.Provider
	objects map[string]runtime.Value
}

func (echoProvider) Schema(context.Context, runtime.ResourceType) (*runtime.Schema, error) {
	traits := func(keys []string) runtime.Traits {
		return runtime.Traits{Set: len(keys) > 0 && keys[len(keys)-1] == "set"}
	}
	return &runtime.Schema{Attributes: []string{"data"}, Traits: traits}, nil
}

func (echoProvider) Validate(context.Context, runtime.ResourceType, runtime.Value) error { return nil }
func (echoProvider) Configure(context.Context, runtime.Value) error                      { return nil }
func (echoProvider) Close() error                                                        { return nil }

func (echoProvider) Read(_ context.Context, _ string, prior *runtime.Object) (*runtime.Object, error) {
	return prior, nil
}

func (p echoProvider) Plan(_ context.Context, request runtime.PlanRequest) (*runtime.Proposal, error) {
	object := runtime.Object{Attributes: runtime.Map(runtime.Field{Key: "data", Value: p.objects[request.Arguments.Get("key").AsString()]})}
	return &runtime.Proposal{Object: object, Changed: request.Prior == nil || !request.Prior.Attributes.Equal(object.Attributes)}, nil
}

func (echoProvider) Apply(_ context.Context, request runtime.ApplyRequest) (*runtime.Object, error) {
	return &request.Proposal.Object, nil
}

const password = "hunter2-is-the-password"

// pairs draws pairs of values. Each leaf is a word that stands nowhere else.
type pairs struct {
	*rand.Rand
	count int
	// differing lists the words that only one side has, and hidden the texts that must not be shown.
	differing, hidden []string
}

func (p *pairs) word(differs bool) string {
	p.count++
	word := fmt.Sprintf("w%dx", p.count)
	if differs {
		p.differing = append(p.differing, word)
	}
	return word
}

// leaf returns a word on each side. With oneSided, the caller uses only one of them.
func (p *pairs) leaf(oneSided bool) (before, after string) {
	if oneSided || p.IntN(3) > 0 {
		before = p.word(oneSided)
		return before, before
	}
	return p.word(true), p.word(true)
}

func encode64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func zipped(text string) string {
	var data bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&data, gzip.HuffmanOnly)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return data.String()
}

func (p *pairs) text(oneSided bool) (before, after string) {
	form := p.IntN(4)
	around := [][3]string{
		{"", " ", ""}, {"", "\nkey: ", "\n"}, {`{"Statement": [{"Effect": "Allow", "Action": ["`, `", "`, `"]}]}`}, {strings.Repeat("long ", 300), "", ""},
	}[form]
	var was, now []string
	for range 1 + p.IntN([]int{3, 300, 60, 5}[form]) {
		a, b := p.leaf(oneSided)
		was, now = append(was, a), append(now, b)
	}
	before, after = around[0]+strings.Join(was, around[1])+around[2], around[0]+strings.Join(now, around[1])+around[2]
	switch p.IntN(6) {
	case 0:
		return encode64("#!/bin/sh -eu\n" + before), encode64("#!/bin/sh -eu\n" + after)
	case 1:
		return encode64(zipped(before)), encode64(zipped(after))
	}
	return before, after
}

// secret returns one of four kinds of change of a secret.
func (p *pairs) secret(kind int) (before, after runtime.Value) {
	old, now := fmt.Sprint("old-secret-", p.IntN(2)), fmt.Sprint("new-secret-", p.IntN(2)) // each costs a slow hash
	text := strings.Repeat("x", p.IntN(3)) + "user: me\npassword: " + password + "\n"
	carrier := []string{text, encode64(text), encode64(zipped(text)), encode64(encode64(text)), "Basic " + encode64(text), hex.EncodeToString([]byte(text))}[p.IntN(6)]
	p.hidden = append(p.hidden, old, now, carrier)
	switch kind {
	case 0:
		return runtime.String(old).Secret(), runtime.String(now).Secret()
	case 1:
		return runtime.String(carrier), runtime.String(now).Secret()
	case 2: // it has only now been called a secret
		field := func(v runtime.Value) runtime.Value { return runtime.Map(runtime.Field{Key: "password", Value: v}) }
		return field(runtime.String(old)), field(runtime.String(now).Secret())
	}
	return runtime.String(old).Secret(), runtime.String(carrier)
}

func (p *pairs) value(depth int, oneSided bool) (before, after runtime.Value) {
	switch kind := p.IntN(3 + min(depth, 1)*4); kind {
	case 0:
		was, now := p.leaf(oneSided)
		return runtime.String(was), runtime.String(now)
	case 1, 2:
		was, now := p.text(oneSided)
		if depth == 0 || oneSided { // there it may be a part of a larger value, which is not decoded
			was, now = p.plain(was), p.plain(now)
		}
		return runtime.String(was), runtime.String(now)
	case 3, 4:
		return p.fields(depth, oneSided)
	default:
		was, now := p.items(depth, oneSided)
		if kind == 5 {
			return runtime.List(was...), runtime.List(now...)
		}
		p.Shuffle(len(now), func(i, j int) { now[i], now[j] = now[j], now[i] })
		return runtime.Map(runtime.Field{Key: "set", Value: runtime.List(was...)}), runtime.Map(runtime.Field{Key: "set", Value: runtime.List(now...)})
	}
}

func (*pairs) plain(text string) string { return readDocument(text).text }

func (p *pairs) items(depth int, oneSided bool) (before, after []runtime.Value) {
	for range p.IntN(5) {
		side := p.IntN(6)
		var was, now runtime.Value
		if side == 5 && !oneSided {
			was, now = p.secret(0)
		} else {
			was, now = p.value(min(depth-1, p.IntN(2)), oneSided || side < 2)
			was, now = mapStrings(was, p.plain), mapStrings(now, p.plain)
		}
		if side != 0 || oneSided {
			before = append(before, was)
		}
		if side != 1 || oneSided {
			after = append(after, now)
		}
	}
	return before, after
}

func mapStrings(v runtime.Value, replace func(string) string) runtime.Value {
	if isPlainString(v) {
		return runtime.String(replace(v.AsString()))
	}
	mapped, _ := value.MapItems(v, func(item runtime.Value) (runtime.Value, error) { return mapStrings(item, replace), nil })
	return mapped
}

func (p *pairs) fields(depth int, oneSided bool) (before, after runtime.Value) {
	var was, now []runtime.Field
	for i := range p.IntN(5) {
		side, key := p.IntN(8), fmt.Sprint("k", i)
		var a, b runtime.Value
		if side == 7 && depth > 1 && !oneSided {
			a, b = p.secret(p.IntN(4))
		} else {
			a, b = p.value(depth-1, oneSided || side < 2)
		}
		if side != 0 || oneSided {
			was = append(was, runtime.Field{Key: key, Value: a})
		}
		if side != 1 || oneSided {
			now = append(now, runtime.Field{Key: key, Value: b})
		}
	}
	return runtime.Map(was...), runtime.Map(now...)
}

var (
	leafWord    = regexp.MustCompile(`w\d+x`)
	base64InAny = regexp.MustCompile(`[A-Za-z0-9+/]{16,}=*`)
)

func wordsIn(text string) map[string]bool {
	words := map[string]bool{}
	for _, word := range leafWord.FindAllString(text, -1) {
		words[word] = true
	}
	return words
}

// onMarkedLines returns the lines of a plan that say that something comes, goes or changes, with the texts under them.
func onMarkedLines(plan string) string {
	var kept strings.Builder
	isInDiff := false
	for line := range strings.Lines(plan) {
		content := strings.TrimLeft(line, " ")
		if !strings.HasPrefix(strings.TrimLeft(content, "+- "), "|") && !strings.HasPrefix(content, "@@") {
			isInDiff = strings.HasPrefix(content, "~")
		}
		if !isInDiff || !strings.HasPrefix(content, "|") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

func TestEveryDifferenceIsShownAndNoSecretIs(t *testing.T) {
	seeds := 3
	if need.IsFull() {
		seeds = 90
	}
	var checked, dropped, secrets int
	for seed := range seeds {
		p := &pairs{Rand: rand.New(rand.NewPCG(uint64(seed), 18))}
		script := "p = provider('echo')\nvar('password', secret = True)\n"
		before, after, differing := map[string]runtime.Value{}, map[string]runtime.Value{}, map[string][]string{}
		for i := range []int{3, 12, 70}[seed%3] {
			name := fmt.Sprintf("r%d", i)
			script += fmt.Sprintf("p.thing(%q, key = %q)\n", name, name)
			p.differing = nil
			before[name], after[name] = p.fields(3, false)
			differing["echo_thing."+name] = p.differing
		}
		views := viewsOfChange(t, script, before, after)
		for name, view := range views {
			for _, secret := range append(p.hidden, password) {
				if strings.Contains(view, secret) {
					t.Fatalf("seed %d: the %s shows %q", seed, name, secret)
				}
			}
		}
		secrets += len(p.hidden)
		shown := map[string]map[string]bool{
			"text":    wordsIn(onMarkedLines(views["text"])),
			"comment": wordsIn(onMarkedLines(views["comment"])),
			"JSON":    wordsIn(views["JSON"] + base64InAny.ReplaceAllStringFunc(views["JSON"], p.plain)),
		}
		for address, words := range differing {
			isDropped := regexp.MustCompile(regexp.QuoteMeta(address) + `: .*` + droppedNote).MatchString(views["comment"])
			if isDropped {
				dropped++
			}
			for name, found := range shown {
				if at := slices.IndexFunc(words, func(word string) bool { return !found[word] }); at >= 0 && (name != "comment" || !isDropped) {
					t.Fatalf("seed %d: the %s does not show %s of %s", seed, name, words[at], address)
				}
			}
			checked += len(words)
		}
	}
	t.Logf("%d differing leaves, %d secrets, %d changes that a comment had no room for", checked, secrets, dropped)
	if checked == 0 || dropped == 0 || secrets == 0 {
		t.Error("some kind of case was never drawn")
	}
}

// viewsOfChange makes the objects before, and returns all that is written of the plan that makes them after.
// That plan must read the same once it is saved, and apply.
func viewsOfChange(t *testing.T, script string, before, after map[string]runtime.Value) map[string]string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(t.TempDir(), "main.star")
	check(os.WriteFile(file, []byte(script), 0o600))
	program, err := starlarkapi.Evaluate(t.Context(), file, starlarkapi.Options{Inputs: []starlarkapi.Input{{Name: "password", Value: runtime.String(password)}}})
	check(err)
	making := func(objects map[string]runtime.Value, saved *runtime.SavedPlan) runtime.Options {
		factory := func(context.Context, runtime.ProviderRequest) (runtime.Provider, error) {
			return echoProvider{objects: objects}, nil
		}
		return runtime.Options{Providers: map[string]runtime.ProviderFactory{"echo": factory}, Saved: saved}
	}
	store := state.NewMemory()
	_, err = runtime.Apply(t.Context(), program, store, making(before, nil))
	check(err)
	plan, err := runtime.MakePlan(t.Context(), program, store, making(after, nil))
	check(err)
	data, err := plan.Save().Marshal()
	check(err)
	saved, err := runtime.ParseSavedPlan(data)
	check(err)
	reread, err := runtime.ShowSaved(saved)
	check(err)
	_, err = runtime.Apply(t.Context(), program, store, making(after, saved))
	check(err)

	views := map[string]string{"saved plan": string(data)}
	for name, write := range map[string]func(io.Writer, *runtime.Plan) error{
		"text":    func(w io.Writer, p *runtime.Plan) error { return PlanText(w, p, false) },
		"comment": func(w io.Writer, p *runtime.Plan) error { return PlanMarkdown(w, p, Subject{}) },
		"JSON":    PlanJSON,
	} {
		views[name] = rendered(t, func(w io.Writer) error { return write(w, plan) })
		if again := rendered(t, func(w io.Writer) error { return write(w, reread) }); again != views[name] {
			t.Fatalf("the saved plan's %s differs from byte %d on", name, commonPrefix(again, views[name]))
		}
	}
	if len(views["comment"]) > commentLimit {
		t.Fatalf("the comment has %d bytes", len(views["comment"]))
	}
	return views
}
