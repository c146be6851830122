package record

import (
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/state"
)

// A feature is something that records have gained since format 1. A state names the features that it
// holds, for as long as it does, so that a release that would drop one refuses the state instead.
const (
	featureTurns     = state.FeaturePrefix + "turns"
	featureTaskOrder = state.FeaturePrefix + "task-order"
	featureLeftOver  = state.FeaturePrefix + "left-over"
	featureIdentity  = state.FeaturePrefix + "identity"
	featureAdopted   = state.FeaturePrefix + "adopted"
	featureKeyed     = state.FeaturePrefix + "keyed"
)

var knownFeatures = []string{
	featureTurns, featureTaskOrder, featureLeftOver, featureDebts, featureIdentity, featureHoldings, featureTunnels, featureAdopted, featureKeyed,
}

// use stages a feature. It must come before the record that has it.
func (r *Records) use(feature string) { r.PutIfAbsent(feature, []byte("true")) }

func (r *Records) checkFeatures() error {
	for _, key := range r.Keys(state.FeaturePrefix) {
		if !slices.Contains(knownFeatures, key) {
			return &diag.Diagnostic{
				Summary: "the state was written by a newer starprov: this release does not know its " + key,
				Hint:    "upgrade starprov",
				Cause:   state.ErrNewerFormat,
			}
		}
	}
	return nil
}

func (r *Records) markFeatures(used map[string]bool) {
	used[featureTurns] = len(r.Keys(turnPrefix)) > 0
	used[featureDebts] = len(r.Debtors()) > 0
	used[featureHoldings] = len(r.holdings) > 0
	used[featureTunnels] = r.holdsTunnels(used)
	for _, l := range r.byID {
		if l.LeftOver != "" {
			used[featureLeftOver] = true
		}
		if l.Adopted {
			used[featureAdopted] = true
		}
		if l.Keyed != "" {
			used[featureKeyed] = true
		}
		if l.usesIdentity() {
			used[featureIdentity] = true
		}
		for _, task := range l.Tasks {
			if task.Depth != 0 {
				used[featureTaskOrder] = true
			}
			if task.Peer != "" {
				used[featureTurns] = true
			}
		}
	}
}

func (r *Resource) usesIdentity() bool { return r.Identity() != "" || len(r.Addresses) > 0 }
