package vault

import (
	"maps"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// origin says which of the script's own secrets give a value, together with data that is not secret.
type origin struct {
	// A root is the variable of that name, or else the program's secret with that index.
	isRoot   bool
	variable string
	literal  int
	// from holds the origins of what any other value was computed from.
	from []*origin
}

// origins knows them by the digests of values. A secret from a provider, a host or a late module has none.
type origins struct {
	mu       sync.Mutex
	byDigest map[value.Digest]*origin
}

func newOrigins(variables map[string]value.Value, literals []value.Value) *origins {
	o := &origins{byDigest: map[value.Digest]*origin{}}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		o.add(variables[name], &origin{isRoot: true, variable: name})
	}
	for i, literal := range literals {
		o.add(literal, &origin{isRoot: true, literal: i})
	}
	return o
}

// add gives val and each part of it an origin, unless it has one.
func (o *origins) add(val value.Value, source *origin) {
	if !val.IsKnown() {
		return
	}
	sum := value.DigestOf(val)
	if _, isKnown := o.byDigest[sum]; isKnown {
		return
	}
	o.byDigest[sum] = source
	for item := range val.Items() {
		o.add(item, source)
	}
}

// NoteOrigin remembers that all that is secret in result was computed from inputs.
func (v *Vault) NoteOrigin(result value.Value, inputs []value.Value) {
	if !result.IsSecret() {
		return
	}
	v.origins.mu.Lock()
	defer v.origins.mu.Unlock()
	source := &origin{}
	if v.origins.collect(value.List(inputs...), source) && len(source.from) > 0 {
		v.origins.add(result, source)
	}
}

// NoteNewSecret remembers that a computation has made result secret. What went into that as plain data is so a secret too.
func (v *Vault) NoteNewSecret(result value.Value) {
	v.origins.mu.Lock()
	defer v.origins.mu.Unlock()
	v.origins.forget(result)
}

// forget leaves val and its parts without an origin for good, unless they are roots or parts of one.
func (o *origins) forget(val value.Value) {
	sum := value.DigestOf(val)
	if source, isKnown := o.byDigest[sum]; isKnown && (source == nil || source.isRoot) {
		return
	}
	o.byDigest[sum] = nil
	for item := range val.Items() {
		o.forget(item)
	}
}

// collect adds the origin of each secret in val to into, and reports whether each has one.
func (o *origins) collect(val value.Value, into *origin) bool {
	if !val.HasSecret() {
		return true
	}
	if val.IsSecret() {
		source := o.byDigest[value.DigestOf(val)]
		into.from = append(into.from, source)
		return source != nil
	}
	for item := range val.Items() {
		if !o.collect(item, into) {
			return false
		}
	}
	return true
}

// trace returns those of sums that have an origin, and the roots that all of them come from.
func (o *origins) trace(sums []value.Digest) (traced []value.Digest, found record.Roots) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var pending []*origin
	for _, sum := range sums {
		if source := o.byDigest[sum]; source != nil {
			traced = append(traced, sum)
			pending = append(pending, source)
		}
	}
	seen := map[*origin]bool{}
	for i := 0; i < len(pending); i++ {
		source := pending[i]
		switch {
		case seen[source]:
		case !source.isRoot:
			pending = append(pending, source.from...)
		case source.variable != "":
			found.Variables = append(found.Variables, source.variable)
		default:
			found.Literals = append(found.Literals, source.literal)
		}
		seen[source] = true
	}
	return traced, found
}
