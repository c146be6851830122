package engine

import (
	"errors"
	"maps"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// selectNodes leaves out what the targets do not wait for, and what waits for something excluded.
func (r *round) selectNodes() {
	if len(r.options.Targets)+len(r.options.Excludes)+len(r.withheld) == 0 {
		return
	}
	var targets, excluded []dag.Vertex
	for v, n := range r.nodes {
		switch n.(type) {
		case *resourceNode, *taskNode, *moduleNode:
			if r.targets(n) {
				targets = append(targets, dag.Vertex(v))
			}
			if r.excludes(n.base().address) {
				excluded = append(excluded, dag.Vertex(v))
			}
		}
	}
	wanted, unwanted := r.Upstream(targets, nil), r.Followers().Downstream(excluded)
	for v, n := range r.nodes {
		// An output is kept up to date unless it reads something that is left out.
		if _, isOutput := n.(*outputNode); n != nil && !isOutput {
			n.base().leftOut = unwanted[dag.Vertex(v)] || len(r.options.Targets) > 0 && !wanted[dag.Vertex(v)]
		}
	}
}

func (r *round) targets(n node) bool {
	_, isLate := n.(*moduleNode)
	addr := n.base().address
	return slices.ContainsFunc(r.options.Targets, func(pattern string) bool {
		return addr.Matches(pattern) || isLate && addr.MayHoldMatch(pattern)
	})
}

func (s *session) excludes(addr address.Address) bool {
	return s.withheld[addr] || addr.MatchesAny(s.options.Excludes)
}

// checkPatterns refuses a pattern that matches nothing: a misspelt --exclude would let through the
// very thing that it was to protect. One that a late module may yet match is checked in a later round.
func (r *round) checkPatterns() error {
	if len(r.options.Targets)+len(r.options.Excludes)+len(r.options.Replace) == 0 {
		return nil
	}
	addresses := slices.AppendSeq(slices.Collect(maps.Keys(r.byAddress)), maps.Keys(r.records.ByAddress))
	var errs []error
	check := func(flag string, patterns []string) {
		for _, pattern := range patterns {
			if address.AnyMatches(addresses, pattern) {
				r.matched[pattern] = true
			} else if !r.matched[pattern] && !slices.ContainsFunc(r.late, func(n *moduleNode) bool { return n.address.MayHoldMatch(pattern) }) {
				errs = append(errs, address.NoMatch(flag+" "+pattern, pattern, addresses))
			}
		}
	}
	check("--target", r.options.Targets)
	check("--exclude", r.options.Excludes)
	check("--replace", r.options.Replace)
	return errors.Join(errs...)
}
