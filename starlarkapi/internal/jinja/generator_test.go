package jinja

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

// grammar is testdata/grammar.txt, which explains its format.
type grammar map[string][]string

func readGrammar(t testing.TB) grammar {
	t.Helper()
	content, err := os.ReadFile("testdata/grammar.txt")
	if err != nil {
		t.Fatal(err)
	}
	rules := grammar{}
	for line := range strings.Lines(string(content)) {
		if name, choices, found := strings.Cut(strings.TrimSuffix(line, "\n"), " → "); found {
			choices = strings.NewReplacer("¶", "\n", "␣", " ", "∅", "").Replace(choices)
			rules[name] = append(rules[name], strings.Split(choices, " ¦ ")...)
		}
	}
	return rules
}

var ruleName = regexp.MustCompile(`«[^»]+»`)

func (g grammar) expand(random *rand.Rand, rule string, depth int) string {
	choices := g[rule]
	if simple := g[rule+"0"]; simple != nil && random.IntN(3) >= depth {
		choices = simple
	}
	if len(choices) == 0 {
		panic("the grammar has no rule " + rule)
	}
	if g[rule+"0"] != nil {
		depth--
	}
	return ruleName.ReplaceAllStringFunc(choices[random.IntN(len(choices))], func(name string) string {
		return g.expand(random, strings.Trim(name, "«»"), depth)
	})
}

// TestGeneratedAgainstAnsible holds the rule: the same text as Ansible, or an error.
func TestGeneratedAgainstAnsible(t *testing.T) {
	t.Parallel()
	count := 2000
	if need.IsFull() {
		count = 20_000
	}
	rules := readGrammar(t)
	seed, _ := strconv.ParseUint(os.Getenv("STARPROV_TEST_SEED"), 10, 64)
	random := rand.New(rand.NewPCG(seed, 1))
	questions := make([]question, count)
	for i := range questions {
		questions[i] = sample(t, rules.expand(random, "template", 3))
		questions[i].Native = i%20 == 0
	}
	same, refused := 0, 0
	for i, theirs := range askAnsible(t, questions) {
		switch ours := answerOurselves(t, questions[i]); {
		case ours.Error == "" && ours == theirs:
			same++
		case ours.Error == "":
			t.Errorf("%s\n   ours: %q\nAnsible: %q", describeQuestion(questions[i]), ours.Text, theirs)
		case theirs.Error == "":
			refused++
			t.Logf("refused %s: %s", describeQuestion(questions[i]), ours.Error)
		}
	}
	t.Logf("of %d templates, %d give the same text, and %d that Ansible renders are refused", count, same, refused)
	if same < count*6/10 || refused > count*3/100 {
		t.Error("too few templates are rendered for the comparison to mean much")
	}
}

func describeQuestion(q question) string {
	if q.Native {
		return fmt.Sprintf("native %q", q.Text)
	}
	return strconv.Quote(q.Text)
}
