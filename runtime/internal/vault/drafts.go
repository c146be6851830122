package vault

import (
	"crypto/rand"
	"runtime"
	"sync"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// A draft stands for a fingerprint in a run that stores none and has none to compare with. Two drafts are
// equal if their fingerprints would be. They are cheap, and tell nothing, since their key dies with the process.
type drafts struct {
	key []byte
	// values holds what each draft was taken of.
	values sync.Map // string to value.Value
}

// UseDrafts makes [Vault.Digest] give drafts, unless state may hold fingerprints of secrets. It is for a
// run that writes no state, and must come before the first digest.
func (v *Vault) UseDrafts() {
	if v.table.Get(record.SaltKey) == nil {
		v.drafts = &drafts{key: []byte(rand.Text())}
	}
}

func (d *drafts) digest(val value.Value) string {
	keyed := func(sum value.Digest) value.Digest { return value.Digest(authenticate(d.key, sum[:])) }
	draft := digestWith(val, keyed).Short()
	d.values.Store(draft, val)
	return draft
}

// Final returns the fingerprint that a draft stands for, and any other text as it is.
func (v *Vault) Final(digest string) string {
	if v.drafts == nil {
		return digest
	}
	if val, isDraft := v.drafts.values.Load(digest); isDraft {
		return v.Fingerprint(val.(value.Value)).Short()
	}
	return digest
}

// StretchDrafts does, on all processors, the work that [Vault.Final] would do for each draft.
func (v *Vault) StretchDrafts() {
	if v.drafts == nil {
		return
	}
	var workers sync.WaitGroup
	pending := make(chan value.Value)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for val := range pending {
				v.Fingerprint(val)
			}
		})
	}
	for _, val := range v.drafts.values.Range {
		pending <- val.(value.Value)
	}
	close(pending)
	workers.Wait()
}
