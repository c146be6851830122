package record

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/state"
)

func load(t *testing.T, rows map[string][]byte) *Records {
	t.Helper()
	records, err := Load(&state.Snapshot{Records: rows})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func (r *Records) add(addr address.Address, needs ...address.Address) *Life {
	l := r.Begin(addr)
	l.Needs = needs
	r.Save(l)
	return l
}

func TestTheCurrentLifeIsTheLastThatWasAnsweredFor(t *testing.T) {
	r := load(t, nil)
	r.add("x.a")
	answered := r.add("x.a")
	r.SaveTask(answered, "b", &Task{Index: 0})
	r.SaveTask(answered, "a", &Task{Index: 1})
	unanswered := r.Begin("x.a")
	unanswered.Status = StatusCreating
	r.Save(unanswered)

	current := load(t, r.rows).Current("x.a")
	if current.Life != answered.Life || !slices.Equal(current.TaskNames(), []string{"b", "a"}) {
		t.Errorf("got %+v", current)
	}
	r.Forget(answered)
	if current := load(t, r.rows).Current("x.a"); current.Generation != 1 {
		t.Errorf("got %+v", current)
	}
}

func TestLoadRefusesDamage(t *testing.T) {
	for key, data := range map[string]string{
		"resource/x.a#1": `{"address": "x.b", "generation": 1, "life": "1"}`,
		"resource/x.b#1": `{"address": `,
		"task/1/up":      `{}`,
	} {
		_, err := Load(&state.Snapshot{Records: map[string][]byte{key: []byte(data)}})
		if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q is damaged", key)) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestSweepKeepsSharedRecordsWhileTheyAreUsed(t *testing.T) {
	r := load(t, nil)
	l := r.Begin("x.a")
	l.Needs = []address.Address{r.ShareWaits([]address.Address{r.ShareWaits([]address.Address{"x.b", "x.c"}), "x.d"})}
	l.Config = ProviderPrefix + "1"
	l.Attributes = Value(`{"a":{"$blob":"1"}}`)
	r.Save(l)
	r.Put(l.Config, Encode(Provider{Config: Value(`{"$blob":"2"}`)}))
	r.Put(BlobPrefix+"1", Encode("one"))
	r.Put(BlobPrefix+"2", Encode("two"))
	r.Put(HostKeyPrefix+"1", Encode(HostKey{Machines: []string{l.Life}}))
	all := r.Keys("")
	r.Sweep()
	if kept := r.Keys(""); !slices.Equal(kept, all) {
		t.Errorf("kept %q of %q", kept, all)
	}
	r.Forget(l)
	r.Sweep()
	if kept := r.Keys(""); len(kept) > 0 {
		t.Errorf("kept %q", kept)
	}
}

func renaming(from, to address.Address) Renamer {
	return func(addr address.Address) address.Address {
		if rest, ok := strings.CutPrefix(addr.String(), from.String()); ok {
			return to + address.Address(rest)
		}
		return addr
	}
}

func TestARenameTakesTasksAndReferencesAlong(t *testing.T) {
	r := load(t, nil)
	r.SaveTask(r.add("x.old"), "up", &Task{})
	r.add("x.direct", "x.old")
	r.add("x.shared", r.ShareWaits([]address.Address{"x.old", "x.other"}))
	rename := renaming("x.old", "m/x.new")
	if err := r.Rename(r.Renames(rename), rename); err != nil {
		t.Fatal(err)
	}
	r = load(t, r.rows)
	needing := r.Needing([]address.Address{"m/x.new"})
	if r.Holds("x.old") || !r.Holds("m") || !r.Holds("m/x.new:up") || !needing["x.direct"] || !needing["x.shared"] {
		t.Errorf("state has %v, and %v need the new address", r.Addresses(), needing)
	}
}

func TestARenameThatWouldLoseARecordIsRefused(t *testing.T) {
	r := load(t, nil)
	r.SaveTask(r.add("x.a"), "up", &Task{})
	r.add("x.b")
	for want, rename := range map[string]Renamer{
		"which state already has":     renaming("x.a", "x.b"),
		"a move keeps the type":       renaming("x.a", "y.a"),
		"renamed within its resource": renaming("x.a:up", "x.b:up"),
	} {
		if _, err := r.CheckRenames(r.Renames(rename), rename); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
