package report

import (
	"errors"
	"fmt"
	"testing"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/plan"
)

// newReport returns a report that knows the secret hunter22, and the events that it emits.
func newReport() (*Report, *[]event.Event) {
	var events []event.Event
	masker := &mask.Masker{}
	masker.Add("hunter22")
	return New(problem.Presenter{Masker: masker}, func(e event.Event) { events = append(events, e) }), &events
}

func TestADeletionAndACreationCountAsOneReplacement(t *testing.T) {
	r, _ := newReport()
	r.Start("x.a", plan.Delete).Finish()
	r.Start("x.b", plan.Delete).Finish()
	r.Start("x.a", plan.Replace).Finish()
	r.Start("x.c", plan.Delete).FinishUncounted()
	if got := fmt.Sprint(r.Result().Done); got != "[{x.a replace} {x.b delete}]" {
		t.Errorf("got %s", got)
	}
}

func TestAFailureListsWhatItHeldBackOnce(t *testing.T) {
	r, _ := newReport()
	failure := r.Start("x.a", plan.Create).Fail(errors.Join(problem.New(diag.Pos{}, "first"), errors.New("second")), nil)
	for _, addr := range []address.Address{"x.c", "x.b", "x.c", "x.a"} {
		r.HoldBack(addr, plan.Create, failure)
	}
	r.HoldBack("x.d", plan.Create, Interrupted)
	result := r.Result()
	if len(result.Failed) != 1 || result.Failed[0].Diagnostic.Error() != "first\n  second" {
		t.Fatalf("got %+v", result.Failed)
	}
	if got := fmt.Sprint(result.Failed[0].HeldBack, result.NotStarted); got != "[x.b x.c] [x.d]" {
		t.Errorf("got %s", got)
	}
}

func TestNoEventHoldsASecret(t *testing.T) {
	r, events := newReport()
	r.Emit(event.Event{Kind: event.Waiting, Text: "hunter22"})
	r.Warn(errors.New("hunter22"))
	r.Start("x.a", plan.Run).Fail(errors.New("hunter22"), nil)
	var shown string
	for _, e := range *events {
		shown += e.Text
		if e.Diagnostic != nil {
			shown += e.Diagnostic.Error()
		}
	}
	if shown != "(secret)(secret)(secret)" {
		t.Errorf("got %s", shown)
	}
}

func TestAPlanGathersItsWarningsInsteadOfEmittingThem(t *testing.T) {
	r, events := newReport()
	warnings := r.GatherWarnings()
	r.Warn(errors.New("twice"))
	r.Warn(errors.New("twice"))
	if gathered := warnings(); len(gathered) != 1 || len(*events) != 0 {
		t.Errorf("gathered %v, and emitted %v", gathered, *events)
	}
	r.Warn(errors.New("later"))
	if len(*events) != 1 {
		t.Errorf("emitted %v", *events)
	}
}
