package engine

import (
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// bindStacks digests each output of another state that a round reads. Deferred work may use one that no change shows.
func bindStacks(r *round) map[string]string {
	s := r.session
	digests := map[string]string{}
	s.dataReads.Range(func(key, outputs any) bool {
		spec := key.(dataRead).resource
		if n := r.resource(spec); n != nil && program.ReadsOutputs(spec) {
			for _, read := range n.AttributeReads {
				digests[read.Name+" of "+spec.Address()] = s.secrets.Fingerprint(outputs.(value.Value).Get(read.Name)).Short()
			}
		}
		return true
	})
	return digests
}
