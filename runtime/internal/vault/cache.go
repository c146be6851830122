package vault

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// State keeps the results of stretching, so that a run pays for one stretch and not for one for each value.
// They are sealed by all the secrets that the values were computed from, and each guess at those costs a stretch.
// Whoever has them all could compute every value anyway. So a value with any other secret in it must stay out.
//
// It is only a cache: no fingerprint depends on it, and a run that cannot open it stretches each value.

const (
	// cachePurpose keeps the cache's key apart from those that seal values.
	cachePurpose = "stretched"
	// minCached is the number of values below which a cache is not worth its record.
	minCached = 8
	// An entry is a value's digest and what stretching makes of that.
	entrySize = 2 * sha256.Size
)

type stretchCache struct {
	open sync.Once
	// roots and stored are those of state's cache, if it could be opened.
	roots  record.Roots
	stored map[value.Digest]value.Digest
	// used holds all that this run has asked for.
	used sync.Map // value.Digest to true
}

// stretchCached is [Vault.stretch] for the digest of a secret value.
func (v *Vault) stretchCached(sum value.Digest) value.Digest {
	v.cache.used.Store(sum, true)
	return v.stretchUnlessStored(sum)
}

// stretchUnlessStored is [Vault.stretchCached] that adds nothing to the cache.
func (v *Vault) stretchUnlessStored(sum value.Digest) value.Digest {
	v.cache.open.Do(v.openCache)
	if stretched, isStored := v.cache.stored[sum]; isStored {
		return stretched
	}
	return v.stretch(sum)
}

func (v *Vault) openCache() {
	rec, err := record.Read[record.Stretched](v.table, record.StretchedKey)
	if rec == nil || err != nil {
		return
	}
	secrets, isGiven := v.valuesOf(rec.Roots)
	if !isGiven {
		return
	}
	s, err := v.sealerFor(cachePurpose, secrets)
	if err != nil {
		return
	}
	entries, isOpen := s.open(rec.Sealed)
	if !isOpen || len(entries)%entrySize != 0 {
		return
	}
	v.cache.roots = rec.Roots
	v.cache.stored = make(map[value.Digest]value.Digest, len(entries)/entrySize)
	for entry := range slices.Chunk(entries, entrySize) {
		v.cache.stored[value.Digest(entry[:sha256.Size])] = value.Digest(entry[sha256.Size:])
	}
}

// valuesOf returns the values of roots, and whether this run has them all.
func (v *Vault) valuesOf(roots record.Roots) (secrets []value.Value, isGiven bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, name := range roots.Variables {
		variable, found := v.variables[name]
		if !found {
			return nil, false
		}
		secrets = append(secrets, variable)
	}
	for _, index := range roots.Literals {
		if index < 0 || index >= len(v.literals) {
			return nil, false
		}
		secrets = append(secrets, v.literals[index])
	}
	return secrets, true
}

// SaveCache stages what this run has stretched, for the next. A run that has seen only a part of
// the script keeps what it did not use too. Nothing else may be using the vault.
func (v *Vault) SaveCache(isPartial bool) {
	var used []value.Digest
	for sum := range v.cache.used.Range {
		used = append(used, sum.(value.Digest))
	}
	traced, roots := v.origins.trace(used)
	entries := map[value.Digest]value.Digest{}
	hasNew := false
	for _, sum := range traced {
		_, isStored := v.cache.stored[sum]
		hasNew = hasNew || !isStored
		entries[sum] = v.stretchUnlessStored(sum)
	}
	if isPartial {
		maps.Copy(entries, v.cache.stored)
		roots.Variables = append(roots.Variables, v.cache.roots.Variables...)
		roots.Literals = append(roots.Literals, v.cache.roots.Literals...)
	}
	switch {
	case len(entries) < minCached && !isPartial:
		v.table.Put(record.StretchedKey, nil)
	case len(entries) >= minCached && hasNew: // or an apply that does nothing would write
		v.putCache(roots, entries)
	}
}

func (v *Vault) putCache(roots record.Roots, entries map[value.Digest]value.Digest) {
	roots.Variables = slices.Compact(slices.Sorted(slices.Values(roots.Variables)))
	roots.Literals = slices.Compact(slices.Sorted(slices.Values(roots.Literals)))
	secrets, _ := v.valuesOf(roots) // each is this run's, or has opened the cache
	plain := make([]byte, 0, len(entries)*entrySize)
	inOrder := func(a, b value.Digest) int { return bytes.Compare(a[:], b[:]) }
	for _, sum := range slices.SortedFunc(maps.Keys(entries), inOrder) {
		stretched := entries[sum]
		plain = append(append(plain, sum[:]...), stretched[:]...)
	}
	if s, err := v.sealerFor(cachePurpose, secrets); err == nil {
		v.table.Put(record.StretchedKey, record.Encode(record.Stretched{Roots: roots, Sealed: s.seal(plain)}))
	}
}
