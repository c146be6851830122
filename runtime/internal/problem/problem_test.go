package problem

import (
	"errors"
	"testing"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/program"
)

func at(line int) diag.Pos { return diag.Pos{File: "main.star", Line: line} }

func TestLocatePlacesOnlyWhatHasNoPlace(t *testing.T) {
	err := errors.Join(
		New(at(1), "placed"),
		&diag.Diagnostic{Summary: "argument", Argument: "tags.Name"},
		New(diag.Pos{}, "whole").WithHint("replace ADDRESS"),
	)
	got := Locate(err, "instance.web", at(3), map[string]diag.Pos{"tags": at(2)}).Error()
	if want := "main.star:1: placed\nmain.star:2: argument\nmain.star:3: whole\nhint: replace instance.web"; got != want {
		t.Errorf("got %s", got)
	}
	if err := Locate(nil, "", at(1), nil); err != nil {
		t.Errorf("no error became %v", err)
	}
}

func TestPresentAllSortsMasksAndDropsRepeats(t *testing.T) {
	p := Presenter{Sources: map[string]program.Source{"main.star": {Text: "a\r\nb hunter22\r\n"}}, Masker: &mask.Masker{}}
	p.Masker.Add("hunter22")
	got := p.PresentAll(errors.Join(New(at(2), "no hunter22"), New(at(1), "first"), New(at(1), "first"))).Error()
	if want := "main.star:1: first\n    1 | a\nmain.star:2: no (secret)\n    2 | b (secret)"; got != want {
		t.Errorf("got %s", got)
	}

	var many []error
	for line := range maxProblems + 5 {
		many = append(many, New(at(line), "wrong"))
	}
	if shown := diag.Diagnostics(p.PresentAll(errors.Join(many...))); shown[len(shown)-1].Summary != "and 5 more errors" {
		t.Errorf("%d errors, ending with %v", len(shown), shown[len(shown)-1])
	}
}
