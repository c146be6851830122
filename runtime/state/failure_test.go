package state

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// flaky is a Backend whose writes fail when fate says so: before they are made, or after.
type flaky struct {
	*memory
	fate func() (made, fails bool)
}

type flakyWriter struct {
	Writer
	flaky
}

func (f flaky) TryLock(ctx context.Context, holder Holder) (Writer, error) {
	writer, err := f.memory.TryLock(ctx, holder)
	return flakyWriter{writer, f}, err
}

func (w flakyWriter) Write(ctx context.Context, update Update) (err error) {
	made, fails := w.fate()
	if made {
		err = w.Writer.Write(ctx, update)
	}
	if fails {
		return errors.New("the store went away")
	}
	return err
}

func TestNoResultIsLost(t *testing.T) {
	for seed := range uint64(4) {
		random, odds := rand.New(rand.NewPCG(seed, 0)), 0
		db := New(flaky{&memory{}, func() (bool, bool) {
			fails := random.IntN(10) < odds
			return !fails || random.IntN(2) == 0, fails
		}}, Options{RecoveryDir: t.TempDir()})
		model := Batch{}
		for run := range 60 {
			odds = 0
			lock := must(db.Lock(t.Context(), Holder{}, 0))
			for i := range 4 {
				batch := Batch{strconv.Itoa(random.IntN(5)): bytes.Repeat([]byte{byte(run), byte(i)}, 1+random.IntN(15_000)), strconv.Itoa(random.IntN(9)): nil}
				_ = lock.Commit(t.Context(), batch)
				for key, record := range batch {
					model.apply(key, record)
				}
				odds = 4
			}
			check(t, lock.Unlock(t.Context()))
			wantRecords(t, db, model)
		}
	}
}

func TestResultsOfALostStateAreNamed(t *testing.T) {
	var told []string
	options, writes := Options{RecoveryDir: t.TempDir(), Notify: func(message string) { told = append(told, message) }}, 0
	lock := must(New(flaky{&memory{}, func() (bool, bool) { writes++; return writes == 1, writes > 1 }}, options).Lock(t.Context(), Holder{}, 0))
	check(t, lock.Commit(t.Context(), Batch{"a": []byte("1")}))
	wantError(t, lock.Commit(t.Context(), Batch{"a": []byte("2")}), "the results are kept in")
	check(t, lock.Unlock(t.Context()))
	wantRecords(t, New(&memory{}, options), Batch{})
	if len(told) != 1 || !strings.Contains(told[0], ".recovery holds results for another state") {
		t.Errorf("the user was told %q", told)
	}
}

func TestInterruptedRekey(t *testing.T) {
	recipient, keyFile := keyPair()
	content := Batch{"a": bytes.Repeat([]byte("secret"), 10_000)}
	for writes := range 3 {
		stored, options := &memory{}, Options{Keys: newKeys(t, keyFile, recipient)}
		commit(t, New(stored, Options{}), content)
		_, err := New(flaky{stored, func() (bool, bool) { writes--; return writes >= 0, writes < 0 }}, options).Lock(t.Context(), Holder{}, 0)
		wantError(t, err, "the store went away")
		wantRecords(t, New(stored, options), content)
		commit(t, New(stored, options), nil)
		for segment := range maps.Values(stored.segments) {
			if bytes.Contains(segment, []byte("secret")) {
				t.Fatal("the next run left an unencrypted copy")
			}
		}
	}
}

func TestEveryChangedByteIsNoticed(t *testing.T) {
	recipient, keyFile := keyPair()
	content := Batch{"a": []byte("1")}
	for _, keys := range []*Keys{nil, newKeys(t, keyFile, recipient)} {
		stored := &memory{}
		db := New(stored, Options{Keys: keys})
		commit(t, db, content)
		whole := stored.head
		for i := range whole {
			flipped := bytes.Clone(whole)
			flipped[i] ^= 1
			for _, stored.head = range [][]byte{flipped, whole[:i]} {
				// Base64 has spare bits, whose change is none.
				if snapshot, err := db.Load(t.Context()); err == nil && !maps.EqualFunc(snapshot.Records, content, bytes.Equal) {
					t.Fatalf("a change at byte %d gave %q", i, snapshot.Records)
				}
			}
		}
	}
}

func FuzzDecodeRecords(f *testing.F) {
	f.Add(Batch{"a": []byte("1"), "gone": nil}.appendTo(nil))
	f.Add([]byte("\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, second := Batch{}, Batch{}
		if decodeRecords(data, first.apply) && (!decodeRecords(first.appendTo(nil), second.apply) || !maps.EqualFunc(first, second, bytes.Equal)) {
			t.Errorf("%q became %q", first, second)
		}
	})
}
