package engine

import (
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
)

// choice says whether the flags leave a node out, and which do.
type choice uint8

const (
	chosen choice = iota
	// untargeted is what no target waits for; with Destroy, every node.
	untargeted
	// excluded is what an exclude matches or an apply withholds, and what waits for that.
	excluded
	// passedOver is what a limit does not choose. It counts as state has it, so what waits for it goes on.
	passedOver
)

func (o Options) filters() bool { return len(o.Targets)+len(o.Excludes) > 0 || o.limits() }

// chooses reports whether the targets and excludes take in an address that was declared in module.
func (o Options) chooses(addr, module address.Address) bool {
	return (len(o.Targets) == 0 || matchesAny(o.Targets, addr, module)) && !matchesAny(o.Excludes, addr, module)
}

// matchesAny reports whether a pattern covers an address that was declared in module. A module covers
// the tasks that it declares on others' machines, whose addresses do not show it.
func matchesAny(patterns []string, addr, module address.Address) bool {
	return addr.MatchesAny(patterns) || module.MatchesAny(patterns)
}

// chooseNodes leaves out what the targets do not wait for, and what waits for something excluded.
func chooseNodes(r *round) {
	s := r.session
	if s.options.Destroy {
		for _, n := range r.nodes {
			if n != nil {
				n.state().choice = untargeted
			}
		}
		return
	}
	if !s.options.filters() && !s.ledger.WithholdsAny() {
		return
	}
	var targets, excludes []dag.Vertex
	for _, n := range r.nodes {
		switch n.(type) {
		case *resourceNode, *taskNode, *moduleNode:
			if isTarget(r, n) {
				targets = append(targets, n.At().Vertex)
			}
			if isExcluded(s, n) {
				excludes = append(excludes, n.At().Vertex)
			}
		}
	}
	wanted, unwanted := r.graph.Upstream(targets, nil), r.graph.Followers().Downstream(excludes)
	for v, n := range r.nodes {
		switch n.(type) {
		case nil, *outputNode, *requirementNode:
			continue // an output is kept up to date unless it reads something that is left out
		}
		switch {
		case unwanted[dag.Vertex(v)]:
			n.state().choice = excluded
			if _, isOpen := s.ledger.Approved(n.key()); isOpen && !s.ledger.WithholdsAny() {
				s.ledger.Explain(n.key(), "it turned out to wait for what --exclude leaves out")
			}
		case len(s.options.Targets) > 0 && !wanted[dag.Vertex(v)]:
			n.state().choice = untargeted
		}
		r.leavesOut = r.leavesOut || !n.state().isChosen()
	}
}

// provisionedByUntargeted returns the resources on which a late module that is no target may declare tasks.
func provisionedByUntargeted(r *round) map[address.Address]bool {
	found := map[address.Address]bool{}
	for _, group := range lateProvisioners(r) {
		if !slices.ContainsFunc(group.modules, func(late *moduleNode) bool { return late.choice == untargeted }) {
			continue
		}
		for _, spec := range group.resources {
			found[address.Address(spec.Address())] = true
		}
	}
	return found
}

// moduleOf returns where a node was declared, if its address may not say.
func moduleOf(n node) address.Address {
	if task, ok := n.(*taskNode); ok {
		return task.module()
	}
	return ""
}

func isExcluded(s *session, n node) bool {
	return s.ledger.IsWithheld(n.key()) || matchesAny(s.options.Excludes, n.At().Address, moduleOf(n))
}

// choiceOfRecorded says whether the flags leave out a task that state has, and the script may not show.
func choiceOfRecorded(r *round, l *record.Life, name string) choice {
	addr, module := l.Address.Task(name), l.Tasks[name].Module
	if matchesAny(r.session.options.Excludes, addr, module) {
		return excluded
	}
	if n := r.find(addr); n != nil {
		return n.state().choice
	}
	if late := r.lateModuleAround(module); late != nil && !late.isChosen() {
		return late.choice
	}
	// The task may have moved into a late module that is no target.
	if r.provisionedByUntargeted[l.Address] {
		return untargeted
	}
	if limit := r.session.limit; limit != nil && !limit.chooses(addr) {
		return passedOver
	}
	return chosen
}

func isTarget(r *round, n node) bool {
	patterns := r.session.options.Targets
	if matchesAny(patterns, n.At().Address, moduleOf(n)) {
		return true
	}
	// A late module's content may wait for less than the module did. What was approved for its sake is still done.
	if _, isOpen := r.session.ledger.Approved(n.key()); isOpen {
		return true
	}
	late, isLate := n.(*moduleNode)
	return isLate && slices.ContainsFunc(patterns, func(pattern string) bool {
		return late.mayHoldMatch(pattern) && !namesNeighbour(r.graph, late, pattern)
	})
}

// namesNeighbour reports whether a pattern names what is declared beside a late block, and only starts like its instances.
func namesNeighbour(g *graph.Graph, late *moduleNode, pattern string) bool {
	for around := range address.Address(pattern).Outward() {
		if around != late.Address && around.IsInside(late.Address) && g.Find(around) != nil {
			return true
		}
	}
	return false
}

// mayHoldMatch reports whether a pattern could match something that the module will declare.
func (n *moduleNode) mayHoldMatch(pattern string) bool {
	return n.Address.MayHoldMatch(pattern) || slices.ContainsFunc(n.Spec.Provisions, func(r *program.Resource) bool {
		resource, _, _ := address.Address(pattern).CutTask()
		return address.Address(r.Address()).Matches(resource.String())
	})
}

// checkPatterns refuses a pattern that matches nothing: a misspelt --exclude would let through the
// very thing that it was to protect. One that a late module may yet match is checked in a later round.
func checkPatterns(s *session, g *graph.Graph) error {
	if !s.options.filters() && len(s.options.Replace) == 0 {
		return nil
	}
	addresses := append(g.Addresses(), s.records.Addresses()...)
	for _, l := range s.records.Filter(nil) {
		for _, task := range l.Tasks {
			if task.Module != "" {
				addresses = append(addresses, task.Module)
			}
		}
	}
	var errs []error
	check := func(flag string, patterns []string) {
		for _, pattern := range patterns {
			mayMatch := func(late *graph.Module) bool { return (&moduleNode{Module: late}).mayHoldMatch(pattern) }
			if address.AnyMatches(addresses, pattern) {
				s.matched[pattern] = true
			} else if !s.matched[pattern] && !slices.ContainsFunc(g.Late, mayMatch) {
				errs = append(errs, address.NoMatch(flag+" "+pattern, pattern, addresses))
			}
		}
	}
	check("--target", s.options.Targets)
	check("--exclude", s.options.Excludes)
	check("--replace", s.options.Replace)
	return errors.Join(errs...)
}
