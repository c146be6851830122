package render

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

func textsOf(lines []line) (texts []string) {
	for _, outer := range lines {
		for _, line := range flatten(outer) {
			texts = append(texts, string(line.mark)+line.text)
		}
	}
	return texts
}

// With its blanks filled in, a form is each of its changes again.
func TestFormsLoseNothing(t *testing.T) {
	folded := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 200))
		odd := []string{"a", "b", "", "a b", "a-b", "10.0.0.1", "1.", "é", "\x1b", "a\nb", ", ", "\x00", blankStart + "1" + blankEnd}[:2+random.IntN(12)]
		word := func() string { return odd[random.IntN(len(odd))*random.IntN(2)] }
		var changes []*runtime.Change
		for i := range 10 + random.IntN(30) {
			name := fmt.Sprint(word(), i)
			text := fmt.Sprintf("name %s\nkey = %s%s;\nsame\n", name, word(), word())
			change := task(fmt.Sprintf("m%d/instance.%s:t", i%(1+int(seed%3)), name), runtime.StepChange{Kind: runtime.File, Title: word(), Host: word() + "h", Text: text, Changed: true})
			change.Attributes = []runtime.AttributeChange{{Path: "p", Before: runtime.String(word()), After: runtime.Int(int64(i % 3))}}
			changes = append(changes, change)
		}
		listed := 0
		for _, e := range newLayout(false).entries(changes) {
			listed += len(e.changes)
			for i, change := range e.changes {
				if e.form == nil {
					continue
				}
				folded++
				filling := []string{fmt.Sprintf("  # %d times", len(e.changes)), ""}
				for _, b := range append(e.form.blanks, e.form.names) {
					filling = append(filling, b.label, b.values[i])
				}
				full := newLayout(true)
				want := textsOf(append([]line{full.heading(change)}, full.body(change)...))
				if got := convert(textsOf(e.form.lines), strings.NewReplacer(filling...).Replace); !slices.Equal(got, want) {
					t.Fatalf("seed %d:\ngot  %q\nwant %q", seed, got, want)
				}
			}
		}
		if listed != len(changes) {
			t.Fatalf("seed %d: %d of %d changes are listed", seed, listed, len(changes))
		}
	}
	if folded < 1000 {
		t.Errorf("only %d changes were folded", folded)
	}
}
