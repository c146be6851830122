package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// bindStacks digests each output of another state that a round reads. Deferred work may use one that no change shows.
func bindStacks(r *round) map[string]string {
	s := r.session
	digests := map[string]string{}
	s.dataReads.Range(func(key, outputs any) bool {
		spec := key.(dataRead).resource
		n := r.resource(spec)
		if n == nil || !program.ReadsOutputs(spec) {
			return true
		}
		var names []string
		for _, read := range n.AttributeReads {
			names = append(names, read.Name)
		}
		if len(r.late) > 0 || slices.Contains(names, program.AllAttributes) { // there is no telling what a function will read
			names = append(names, value.Keys(outputs.(value.Value))...)
		}
		for _, name := range names {
			digests[name+" of "+spec.Address()] = s.secrets.Fingerprint(outputs.(value.Value).Get(name)).Short()
		}
		return true
	})
	return digests
}
