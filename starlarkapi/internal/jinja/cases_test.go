package jinja

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// tableCase is a line of testdata/cases.txt, which explains its format.
type tableCase struct {
	line                int
	section, text, want string
}

func readCases(t testing.TB) (cases []tableCase) {
	t.Helper()
	content, err := os.ReadFile("testdata/cases.txt")
	if err != nil {
		t.Fatal(err)
	}
	section := ""
	for i, line := range strings.Split(string(content), "\n") {
		if name, found := strings.CutPrefix(line, "== "); found {
			section, _, _ = strings.Cut(name, ":")
		} else if line != "" && section != "" {
			text, want, _ := strings.Cut(strings.NewReplacer("¶", "\n", "®", "\r").Replace(line), " ⇒ ")
			cases = append(cases, tableCase{i + 1, section, text, want})
		}
	}
	return cases
}

func TestCasesAgainstAnsible(t *testing.T) {
	t.Parallel()
	cases := readCases(t)
	questions := make([]question, len(cases))
	for i, c := range cases {
		questions[i] = sample(t, c.text)
		questions[i].Native = c.section == "native"
	}
	for i, theirs := range askAnsible(t, questions) {
		c, ours := cases[i], answerOurselves(t, questions[i])
		var passed bool
		switch c.section {
		case "same", "native":
			passed = theirs.Error == "" && ours == theirs
		case "fails", "refused":
			passed = c.want != "" && strings.Contains(ours.Error, c.want) && (theirs.Error != "") == (c.section == "fails")
		case "differs":
			passed = ours == answer{Text: c.want}
		}
		if !passed {
			t.Errorf("cases.txt:%d (%s): %q\n   ours: %q\nAnsible: %q", c.line, c.section, c.text, ours, theirs)
		}
	}
}

func TestEveryFunctionHasACase(t *testing.T) {
	var words []string
	for _, c := range readCases(t) {
		if c.section == "same" {
			words = append(words, strings.FieldsFunc(c.text, func(c rune) bool { return !isWordCharacter(c) })...)
		}
	}
	all := builtins()
	for _, family := range []functions{all.filters, all.tests, all.globals, all.lookups, all.textMethods, all.listMethods, all.dictMethods} {
		for name, f := range family {
			isUnsupported := f.params == "* **" && all.filters[name].run == nil
			if strings.TrimFunc(name, isWordCharacter) == "" && !isUnsupported && !slices.Contains(words, name) {
				t.Errorf("no case compares %s with Ansible", name)
			}
		}
	}
}
