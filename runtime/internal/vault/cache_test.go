package vault

import (
	"fmt"
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// start returns a vault with the given secret variables, as a run on table has.
func start(t *testing.T, table *record.Table, texts map[string]string) *Vault {
	t.Helper()
	var variables []program.Variable
	for name, text := range texts {
		variables = append(variables, program.Variable{Name: name, Secret: true, Value: value.String(text).SecretVariable(name)})
	}
	v, err := New(table, variables, value.String("literal").Secret())
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// digestFiles returns the digests of minCached files that are computed from secrets.
func digestFiles(v *Vault, name string, secrets ...string) (digests []string) {
	var inputs []value.Value
	for _, text := range secrets {
		inputs = append(inputs, value.String(text).Secret())
	}
	for i := range minCached {
		file := value.String(fmt.Sprint(name, i, secrets)).Secret()
		v.NoteOrigin(file, inputs)
		digests = append(digests, v.Digest(value.List(value.String("file"), file)))
	}
	return digests
}

func wantStretches(t *testing.T, v *Vault, want int) {
	t.Helper()
	if got := len(v.stretched); got != want {
		t.Errorf("%d stretches, want %d", got, want)
	}
}

func TestTheNextRunStretchesOnce(t *testing.T) {
	table := record.NewTable()
	first := start(t, table, map[string]string{"password": "strong", "token": "monday"})
	want := digestFiles(first, "a", "strong", "literal")
	first.SaveCache(false)

	next := start(t, table, map[string]string{"password": "strong", "token": "tuesday"})
	if got := digestFiles(next, "a", "strong", "literal"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantStretches(t, next, 1)
}

func TestTheCacheNeedsEverySecretThatWentIntoIt(t *testing.T) {
	table := record.NewTable()
	first := start(t, table, map[string]string{"password": "strong", "pin": "1234"})
	want := digestFiles(first, "a", "strong")
	digestFiles(first, "b", "strong", "1234")
	first.SaveCache(false)

	next := start(t, table, map[string]string{"password": "strong", "pin": "1235"})
	if got := digestFiles(next, "a", "strong"); !slices.Equal(got, want) {
		t.Errorf("another secret has changed the fingerprints: got %v, want %v", got, want)
	}
	wantStretches(t, next, 1+minCached)
}

func TestASecretFromElsewhereIsNotCached(t *testing.T) {
	table := record.NewTable()
	v := start(t, table, map[string]string{"password": "strong"})
	digestFiles(v, "a", "strong", "a provider's pin")
	v.SaveCache(false)
	if table.Get(record.StretchedKey) != nil {
		t.Error("the password alone opens a cache against which the pin can be guessed")
	}
}

func TestOnlyAWholeRunDropsWhatItDidNotUse(t *testing.T) {
	table, secrets := record.NewTable(), map[string]string{"one": "first", "two": "second"}
	run := func(isPartial bool, name, secret string, stretches int) {
		t.Helper()
		v := start(t, table, secrets)
		digestFiles(v, name, secret)
		wantStretches(t, v, stretches)
		v.SaveCache(isPartial)
	}
	run(false, "a", "first", minCached)
	run(true, "b", "second", 1+minCached)
	run(true, "a", "first", 1)
	run(false, "c", "first", 1+minCached)
	run(true, "b", "second", 1+minCached)
	start(t, table, secrets).SaveCache(false)
	if table.Get(record.StretchedKey) != nil {
		t.Error("the cache outlasts all that it was for")
	}
}

func TestADamagedCacheIsIgnored(t *testing.T) {
	for _, damaged := range []string{`[]`, `{"literals":[-1]}`, `{"literals":[0],"sealed":"AAAA"}`, `{"variables":["gone"]}`} {
		table := record.NewTable()
		v := start(t, table, nil)
		secret := value.String("literal").Secret()
		want := v.Digest(secret)
		table.Put(record.StretchedKey, []byte(damaged))
		if got := start(t, table, nil).Digest(secret); got != want {
			t.Errorf("with %s: got %s, want %s", damaged, got, want)
		}
	}
}

func TestDraftsCostNoStretchUntilTheyAreFinal(t *testing.T) {
	table := record.NewTable()
	v := start(t, table, nil)
	v.UseDrafts()
	drafts := digestFiles(v, "a", "literal")
	if !slices.Equal(drafts, digestFiles(v, "a", "literal")) || drafts[0] == drafts[1] {
		t.Errorf("drafts do not tell values apart: %v", drafts)
	}
	wantStretches(t, v, 0)
	v.StretchDrafts()
	wantStretches(t, v, minCached)

	salted := start(t, table, nil)
	salted.UseDrafts() // which it must not do, now that state may have fingerprints
	for i, want := range digestFiles(salted, "a", "literal") {
		if got := v.Final(drafts[i]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
