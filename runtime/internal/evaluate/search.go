package evaluate

import (
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/program"
)

// Search looks through what Exprs are computed from, and visits each only once however many share it.
// It may be used concurrently.
type Search[T comparable] struct {
	Expansions graph.Expansions
	// Look returns what it finds in x itself, or the zero T. With deeper, x's operands are searched next.
	Look func(x *program.Expr) (found T, deeper bool)

	memo sync.Map // *program.Expr to T
}

// In returns the first thing found in exprs, or the zero T.
func (s *Search[T]) In(exprs ...*program.Expr) T {
	var nothing T
	for _, x := range exprs {
		if _, constant := x.Constant(); constant {
			continue
		}
		if found := s.in(x); found != nothing {
			return found
		}
	}
	return nothing
}

func (s *Search[T]) in(x *program.Expr) T {
	if known, ok := s.memo.Load(x); ok {
		found, _ := known.(T) // nil, if T is an interface
		return found
	}
	var nothing T
	found, deeper := s.Look(x)
	if found == nothing && deeper {
		found = s.In(graph.Operands(x, s.Expansions)...)
	}
	s.memo.Store(x, found)
	return found
}

// At returns the part of x that gives the value at a dotted path, or the nearest part around that.
func At(x *program.Expr, path string) *program.Expr {
	for name := range strings.SplitSeq(path, ".") {
		if _, constant := x.Constant(); constant || program.PartsOf(x).Op != program.OpMap {
			break // the items of a list may be a provider's set, in another order
		}
		x = program.FieldOf(x, name)
	}
	return x
}
