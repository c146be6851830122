package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/overlimit"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const (
	// maxNesting bounds how deep late modules may declare late modules.
	maxNesting = 100
	// passesBeforeGuessing is the length of a chain of late modules from which the rest of it is guessed.
	passesBeforeGuessing = 2
)

// moduleNode is a late module that is not expanded.
type moduleNode struct {
	*graph.Module
	nodeState
	// inputs is set once they are known.
	inputs *value.Value
	// expansion, unless it is dag.None, is a vertex that puts off whatever waits for it until the module is expanded.
	expansion dag.Vertex
}

func (n *moduleNode) key() ledger.Key { return ledger.Key{Address: n.Address} }

func (n *moduleNode) visit(ctx context.Context, w *walk, m *mark) error {
	m.postponeFrom(n)
	n.change = &plan.Change{Address: n.Address.String(), Action: plan.Deferred, Pos: n.Pos, Reason: "its inputs are not known until apply"}
	if strings.HasSuffix(n.Spec.Name, program.SpreadSuffix) {
		n.change.Reason = "its count or for_each is not known until apply"
	}
	inputs, err := w.values.Value(ctx, n.Spec.Inputs)
	if err == nil && inputs.IsKnown() {
		n.inputs = &inputs
	} else {
		w.session.guard.ShowUnnamed()
	}
	return err
}

func expandReady(ctx context.Context, r *round) (expanded bool, err error) {
	for _, n := range r.late {
		if n.inputs != nil {
			failure := r.session.expand(ctx, n.Spec, *n.inputs)
			expanded = expanded || failure == nil
			err = errors.Join(err, failure)
			if errors.Is(failure, overlimit.Err) {
				return false, err
			}
		}
	}
	return expanded, err
}

// expand calls a late module's function.
func (s *session) expand(ctx context.Context, m *program.Module, inputs value.Value) error {
	addr := graph.ModuleAddress(m)
	if len(slices.Collect(addr.Outward())) > maxNesting {
		return problem.New(m.Pos, "late modules are nested more than %d deep", maxNesting)
	}
	expansion, err := m.Expand(ctx, inputs)
	if err != nil {
		return problem.Locate(err, addr, m.Pos, nil)
	}
	for _, secret := range expansion.Secrets {
		s.secrets.HideRoot(secret)
	}
	maps.Copy(s.presenter.Sources, expansion.Sources)
	s.folders = s.folders.WithNearby(expansion.NearbyPaths)
	files := localFiles{session: s, mode: s.mode, wrote: localfs.LocalWork}
	for name := range expansion.Sources {
		if err := files.useFile(ctx, name); err != nil {
			return problem.Locate(err, addr, m.Pos, nil)
		}
	}
	s.expansions[m] = expansion
	return nil
}

// expandFromState expands, in one pass, each late module whose inputs state has. keep is given each
// expansion with its inputs, and takes it back by returning false. skip may be nil.
func (s *session) expandFromState(ctx context.Context, skip map[*program.Module]bool, keep func(*program.Module, value.Value) bool) error {
	observed := newStateReader(s)
	var errs []error
	var visit func(modules []*program.Module)
	visit = func(modules []*program.Module) {
		for _, m := range modules {
			if m.Expand != nil && s.expansions[m] == nil && !skip[m] && ctx.Err() == nil {
				inputs, err := observed.values.Value(ctx, m.Inputs)
				if err != nil || !inputs.IsKnown() {
					continue
				}
				err = s.expand(ctx, m, inputs)
				errs = append(errs, err)
				if err == nil && !keep(m, inputs) {
					delete(s.expansions, m)
				}
			}
			if expansion := s.expansions[m]; expansion != nil {
				visit(expansion.Modules)
			}
		}
	}
	visit(s.program.Modules)
	return errors.Join(errs...)
}

// observedRound returns the graph with the late modules that state has the inputs for. Beside the
// error of a module's function it returns the round without that module.
func (s *session) observedRound(ctx context.Context) (*round, error) {
	var expandErr error
	// What a module moves may be another's input, so it goes on until nothing more is expanded.
	for {
		r, err := s.newRound(ctx)
		if err != nil || len(r.late) == 0 {
			return r, err
		}
		before := len(s.expansions)
		expandErr = s.expandFromState(ctx, nil, func(*program.Module, value.Value) bool { return true })
		if len(s.expansions) == before {
			return r, expandErr
		}
	}
}

// guesses keeps a plan linear in a chain of late modules, each of which needs the one before. One pass
// over the graph for each would be quadratic, so they are expanded with their inputs as state has
// them, and the next pass checks that those are the inputs.
type guesses struct {
	session *session
	list    []guess
	// wrong holds the modules that are not to be guessed again.
	wrong map[*program.Module]bool
}

type guess struct {
	module *program.Module
	inputs value.Value
}

func newGuesses(s *session) *guesses { return &guesses{session: s, wrong: map[*program.Module]bool{}} }

func (g *guesses) add(ctx context.Context) {
	// An error may come of inputs that are out of date. If not, the plan meets it again.
	_ = g.session.expandFromState(ctx, g.wrong, func(m *program.Module, inputs value.Value) bool {
		if len(g.session.expansions[m].Moves) > 0 {
			g.wrong[m] = true // a move cannot be taken back
			return false
		}
		g.list = append(g.list, guess{m, inputs})
		return true
	})
}

// dropWrong takes back the first guess that a walk does not bear out and those after it, if there is one.
func (g *guesses) dropWrong(ctx context.Context, w *walk) bool {
	first := len(g.list)
	for i, guessed := range g.list {
		inputs, err := w.values.Value(ctx, guessed.module.Inputs)
		if err != nil || !inputs.IsKnown() || !guessed.matches(inputs) {
			g.wrong[guessed.module] = true
			first = min(first, i)
		}
	}
	return g.dropFrom(first)
}

func (g guess) matches(inputs value.Value) bool {
	return value.DigestOf(inputs) == value.DigestOf(g.inputs) && inputs.HasSecret() == g.inputs.HasSecret() &&
		slices.Equal(value.AppendJSON(nil, inputs), value.AppendJSON(nil, g.inputs)) // the order of keys counts too
}

// giveUp takes back every guess, if there is one.
func (g *guesses) giveUp() bool {
	for _, guessed := range g.list {
		g.wrong[guessed.module] = true
	}
	return g.dropFrom(0)
}

func (g *guesses) dropFrom(first int) bool {
	dropped := g.list[first:]
	for _, guessed := range dropped {
		delete(g.session.expansions, guessed.module)
	}
	g.list = g.list[:first]
	return len(dropped) > 0
}

// warnOfUnexpanded names the late modules that a check or a simulation could not look into.
func warnOfUnexpanded(r *round) {
	var blocks []*moduleNode
	for _, n := range r.late {
		switch {
		case n.Spec.Samples != nil && r.session.mode == checking:
		case strings.HasSuffix(n.Spec.Name, program.SpreadSuffix):
			blocks = append(blocks, n)
		default:
			r.session.warn(n.At(), "the late module "+n.Address.String()+" is skipped, since its inputs are not known until apply",
				"to have it looked into, give each deferred input a stand-in: example(value, stand_in)")
		}
	}
	if len(blocks) == 0 {
		return
	}
	summary := blocks[0].Address.String() + " is skipped, since its count or for_each is not known yet"
	if len(blocks) > 1 {
		summary += fmt.Sprintf("; so are %d more", len(blocks)-1)
	}
	r.session.warn(blocks[0].At(), summary, "mock what it reads")
}
