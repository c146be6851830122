package ledger

import (
	"testing"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

func work(addr address.Address, action plan.Action) Entry {
	return Entry{Key: Key{Address: addr}, Action: action}
}

func TestOnlyWhatWasShownOrDeferredIsCovered(t *testing.T) {
	l := New()
	removal := Entry{Key: Key{"x.old", "1"}, Action: plan.Delete}
	l.Approve([]Entry{
		work("x.replaced", plan.Replace), work("x.updated", plan.Update), work("x.deferred", plan.Deferred),
		work("x.a:maybe", plan.MayRun), work("x.a:recorded", plan.Update), removal, {Key: Key{"m/x.a", "2"}, Action: plan.Deferred},
	})
	l.ApproveModule("m")
	l.ApproveModule("site-*")
	late, spread := &program.Module{Name: "m"}, &program.Module{Name: "site-*"}
	for _, test := range []struct {
		work    Entry
		covered bool
	}{
		{work("x.replaced", plan.Create), true},
		{work("x.updated", plan.Replace), false},
		{work("x.deferred", plan.Create), true},
		{work("x.deferred", plan.Replace), false},
		{work("x.a:maybe", plan.Run), true},
		{work("x.a:recorded", plan.Run), false},
		{work("x.a:unshown", plan.Run), false},
		{removal, true},
		{Entry{Key: Key{"x.old", "another life"}, Action: plan.Delete}, false},
		{Entry{Key: Key{"m/x.a", "2"}, Action: plan.Delete}, false},
		{Entry{Key: Key{Address: "x.a:late"}, Action: plan.Run, DeclaredIn: &program.Module{Parent: late, Name: "inner"}}, true},
		{Entry{Key: Key{Address: "x.a:dropped"}, Action: plan.Forget, RecordedIn: "m/inner"}, true},
		{Entry{Key: Key{Address: "site-eu/x.b"}, Action: plan.Create, DeclaredIn: &program.Module{Parent: spread, Name: "site-eu"}}, true},
		{Entry{Key: Key{Address: "site-db/x.b"}, Action: plan.Create, DeclaredIn: &program.Module{Name: "site-db"}}, false},
		{Entry{Key: Key{Address: "m/x.b"}, Action: plan.Replace, DeclaredIn: late}, false},
		{Entry{Key: Key{Address: "mm/x.b"}, Action: plan.Create, DeclaredIn: &program.Module{Name: "mm"}}, false},
	} {
		if got := l.Covers(test.work); got != test.covered {
			t.Errorf("%s %v: covered = %v", test.work.Action, test.work.Key, got)
		}
	}
}

func TestWorkStaysAsItWasFirstShownUntilItEnds(t *testing.T) {
	l := New()
	first, later := work("x.a:t", plan.MayRun), work("x.a:t", plan.Run)
	first.Steps, later.Steps = []string{"shown"}, []string{"other"}
	l.Approve([]Entry{first})
	l.Settle("x.a:t")
	l.Approve([]Entry{later})
	if open := l.Open(); len(open) != 1 || open[0].Steps[0] != "shown" || l.IsSettled("x.a:t") {
		t.Fatalf("open: %v", open)
	}
	l.End(first.Key, nil)
	if l.Covers(later) || len(l.Open()) > 0 || !l.IsSettled("x.a:t") {
		t.Fatal("work that has ended may start again")
	}
}
