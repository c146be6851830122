package diag

import (
	"errors"
	"fmt"
	"testing"

	"github.com/starprov/starprov/comm"
)

func TestErrorPointsAtTheColumn(t *testing.T) {
	d := Diagnostic{Pos: Pos{"a.star", 3, 4}, Summary: "wrong", Source: "\té = 1", Notes: []Note{{Pos{File: "b.star"}, "here"}}, Hint: "one\ntwo"}
	if want := "a.star:3:4: wrong\n    3 | \té = 1\n      | \t  ^\n  b.star: here\nhint: one\n      two"; d.Error() != want {
		t.Errorf("got\n%s", d.Error())
	}
}

func TestDiagnosticsTakesJoinedErrorsApart(t *testing.T) {
	first, plain := &Diagnostic{Summary: "first"}, comm.WithHint(errors.New("plain"), "try again")
	all := Diagnostics(fmt.Errorf("planning: %w", errors.Join(first, plain)))
	if len(all) != 2 || all[0] != first || all[1].Hint != "try again" || !errors.Is(all[1], plain) {
		t.Errorf("got %v", all)
	}
}

func TestDidYouMeanSuggestsOnlyWhatIsNear(t *testing.T) {
	for name, want := range map[string]string{"Prot": "did you mean port?", "ip": "", "password": ""} {
		if got := DidYouMean(name, []string{"host", "port"}); got != want {
			t.Errorf("%s gave %q", name, got)
		}
	}
}
