package statetest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/state"
)

func missingState(s *suite) {
	db := s.plain()
	before := s.holds(db, nil)
	versions, err := db.History(s.Context())
	s.must(err)
	if before.Serial != 0 || before.Lineage != "" || len(versions) != 0 || len(s.Stored()) != 0 {
		s.Fatalf("a missing state is %+v with versions %v, and reading it made %q", before, versions, s.Stored())
	}
	s.run(db)
	if after := s.holds(db, nil); after.Serial != 0 || after.Lineage != "" {
		s.Fatalf("the lock alone made the state %+v, which would outdate a saved plan", after)
	}
}

func randomCommits(s *suite) {
	random := rand.New(rand.NewPCG(1, 2))
	writer := s.plain()
	reader := s.plain()
	model := state.Batch{}
	previous := &state.Snapshot{}
	for range 12 {
		lock := s.lock(writer)
		for range 1 + random.IntN(5) {
			batch := randomBatch(random)
			s.must(lock.Commit(s.Context(), batch))
			maps.Copy(model, batch)
			maps.DeleteFunc(model, func(_ string, record []byte) bool { return record == nil })
			now := s.holds(reader, model)
			if now.Serial <= previous.Serial || now.Lineage == "" || previous.Lineage != "" && now.Lineage != previous.Lineage {
				s.Fatalf("serial %d of lineage %q follows %d of %q", now.Serial, now.Lineage, previous.Serial, previous.Lineage)
			}
			previous = now
		}
		s.must(lock.Unlock(s.Context()))
	}
}

func randomBatch(random *rand.Rand) state.Batch {
	keys := []string{"", "a", "A", "a/b:c", "it's; --", "snö\n☃", "nul\x00", strings.Repeat("long", 500)}
	batch := state.Batch{}
	for range 1 + random.IntN(4) {
		size := []int{0, 1, 100, 20_000, 200_000}[random.IntN(5)]
		maps.Copy(batch, records(keys[random.IntN(len(keys))], strings.Repeat(strconv.Itoa(random.IntN(10)), size)))
	}
	return batch
}

func largeBatches(s *suite) {
	db := s.plain()
	batch := records("huge", strings.Repeat("x", 64<<20))
	for i := range 100_000 {
		batch["resource/"+strconv.Itoa(i)] = strconv.AppendInt(nil, int64(i), 10)
	}
	s.run(db, batch)
	s.holds(db, batch)
}

// wholeCommitsOnly reads while a writer locks, commits, drops old segments and unlocks.
func wholeCommitsOnly(s *suite) {
	writer := s.plain()
	reader := s.plain()
	ctx, stop := context.WithCancel(s.Context())
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	reading.Go(func() {
		for serial := uint64(0); ctx.Err() == nil; {
			snapshot, err := reader.Load(s.Context())
			if err != nil || snapshot.Serial < serial || string(snapshot.Records["a"]) != string(snapshot.Records["b"]) {
				s.Errorf("after serial %d, a reader got %.20v, %v", serial, fmt.Sprint(snapshot), err)
				return
			}
			serial = snapshot.Serial
		}
	})
	for i := range 10 {
		small := strconv.Itoa(i)
		large := strings.Repeat(strconv.Itoa(i), 30_000)
		s.run(writer, records("a", small, "b", small), records("a", large, "b", large))
		if i%3 == 0 {
			s.must(writer.Rekey(ctx, ada, 0, nil))
		}
	}
}

func separateStates(s *suite) {
	first := s.plain()
	second := s.another().plain()
	large := records("a", strings.Repeat("1", 100_000))
	s.must(s.lock(first).Commit(s.Context(), large))
	s.run(second, records("b", "2"))
	s.must(second.Rekey(s.Context(), ada, 0, nil))
	if s.holds(first, large).Lineage == s.holds(second, records("b", "2")).Lineage {
		s.Error("two states have one lineage")
	}
}

func history(s *suite) {
	db := s.plain()
	padding := strings.Repeat("x", 50_000)
	const runs = 45
	for i := range runs {
		s.run(db, records("run", "begun", "padding", padding), records("run", strconv.Itoa(i)))
	}
	s.run(db)
	versions, err := db.History(s.Context())
	s.must(err)
	if len(versions) < 20 || len(versions) >= 40 || len(s.Stored()) > 2*runs*len(padding) {
		s.Fatalf("%d runs left %d versions in %d bytes", runs, len(versions), len(s.Stored()))
	}
	var old *state.Snapshot
	for age, version := range versions {
		old, err = db.LoadVersion(s.Context(), version.Serial)
		s.must(err)
		s.same(old.Records, records("run", strconv.Itoa(runs-1-age), "padding", padding))
		if version.Holder.User != ada.User || version.Time.IsZero() {
			s.Fatalf("version %+v does not say who wrote it and when", version)
		}
	}
	if _, err := db.LoadVersion(s.Context(), 2); err == nil {
		s.Error("a version that was dropped can still be loaded")
	}
	s.must(db.Import(s.Context(), grace, 0, old, true))
	if restored := s.holds(db, old.Records); restored.Serial <= versions[0].Serial {
		s.Errorf("a restore took the serial from %d back to %d", versions[0].Serial, restored.Serial)
	}
	_, err = db.LoadVersion(s.Context(), versions[0].Serial)
	s.must(err)
}

func exportAndImport(s *suite) {
	source := state.NewMemory()
	target := s.plain()
	content := records("a", "<&>", "snö\n", "☃")
	content["exact"] = []byte(`{"z":12345678901234567890.0,"a":null}`)
	s.run(source, records("gone", "1"), content, records("gone", ""))
	original := s.holds(source, content)
	text, err := original.Export()
	s.must(err)
	parsed, err := state.ParseExport(text, "export.json")
	s.must(err)
	s.must(target.Import(s.Context(), ada, 0, parsed, false))
	if moved := s.holds(target, content); moved.Lineage != original.Lineage || moved.Serial != original.Serial {
		s.Errorf("got serial %d of %q, want %d of %q", moved.Serial, moved.Lineage, original.Serial, original.Lineage)
	}
	other := &state.Snapshot{Lineage: "other", Serial: 1, Records: records("b", "2")}
	s.refuses(target.Import(s.Context(), ada, 0, other, false), state.ErrNotEmpty, "would replace")
	s.holds(target, content)
	s.must(target.Import(s.Context(), ada, 0, other, true))
	s.holds(target, other.Records)
}

func damageAndNewer(s *suite) {
	db := s.plain()
	backend := s.Open()
	defer backend.Close()
	s.run(db, records("a", strings.Repeat("1", 100_000)), records("b", "2"))
	head, err := backend.Head(s.Context())
	s.must(err)
	write := func(update state.Update) {
		writer, err := backend.TryLock(s.Context(), grace)
		s.must(err)
		s.must(writer.Write(s.Context(), update))
		s.must(writer.Unlock(s.Context()))
	}
	for bad, kind := range map[string]error{
		string(head[:len(head)-1]):                     state.ErrDamaged,
		strings.Replace(string(head), `"2"`, `"3"`, 1): state.ErrDamaged,
		"{}":                          state.ErrDamaged,
		`{"starprov_state":2}` + "\n": state.ErrNewerFormat,
	} {
		write(state.Update{Head: []byte(bad)})
		before := s.Stored()
		_, err := db.Load(s.Context())
		s.refuses(err, kind, db.Location())
		_, err = db.Lock(s.Context(), ada, 0)
		s.refuses(err, kind, db.Location())
		if string(s.Stored()) != string(before) {
			s.Fatalf("a state that is %v was written to", kind)
		}
	}
	write(state.Update{Head: head, Keep: []string{}})
	_, err = db.Load(s.Context())
	s.refuses(err, state.ErrDamaged, "is missing")
}
