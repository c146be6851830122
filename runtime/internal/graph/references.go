package graph

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/program"
)

// maxReferences bounds the list of one Expr, so that many readers of many resources stay cheap.
const maxReferences = 32

// References finds the resources that an object may refer to: those whose attributes go into it, and
// those that it or its provider names in depends_on. It is less than the object waits for, as a task's
// result refers to nothing, and nor does the rest of a module that it reads. It must not be used concurrently.
type References struct {
	graph *Graph
	memo  map[*program.Expr]referenceList
}

type referenceList struct {
	addresses []address.Address
	// open says that there may be others.
	open bool
}

func (l *referenceList) add(more referenceList) {
	l.addresses = address.SortedSet(slices.Concat(l.addresses, more.addresses))
	if l.open || more.open || len(l.addresses) > maxReferences {
		*l = referenceList{open: true}
	}
}

// NewReferences returns the references in g.
func NewReferences(g *Graph) *References {
	return &References{g, map[*program.Expr]referenceList{}}
}

// Of returns what n may refer to. ok is false if that may be anything that it waits for.
func (r *References) Of(n *Resource) (addresses []address.Address, ok bool) {
	list := r.ofResource(n.Spec)
	return list.addresses, !list.open
}

func (r *References) ofResource(spec *program.Resource) referenceList {
	list := r.ofAll([]*program.Expr{spec.Arguments, spec.Triggers, spec.Identity, spec.Lifecycle.ImportID, spec.After}, spec.DependsOn)
	if IsInstance(spec) {
		_, identity := IdentityArguments(spec.Connection)
		list.add(r.ofAll(identity, nil))
	}
	if spec.Provider != nil {
		list.add(r.ofAll([]*program.Expr{spec.Provider.Config}, spec.Provider.DependsOn))
	}
	for m := spec.Module; m != nil; m = m.Parent {
		list.add(r.ofAll([]*program.Expr{m.Inputs}, m.DependsOn))
	}
	return list
}

func (r *References) ofAll(exprs []*program.Expr, dependsOn []program.Declaration) (list referenceList) {
	for _, x := range exprs {
		list.add(r.ofExpr(x))
	}
	for _, declaration := range dependsOn {
		switch target := declaration.(type) {
		case *program.Resource:
			list.add(r.ofTarget(target))
		case *program.Module:
			list.add(referenceList{open: true})
		}
	}
	return list
}

func (r *References) ofTarget(target *program.Resource) referenceList {
	if target.Data {
		return r.ofResource(target)
	}
	return referenceList{addresses: []address.Address{r.graph.Resource(target).Address}}
}

func (r *References) ofExpr(x *program.Expr) referenceList {
	if _, constant := x.Constant(); constant {
		return referenceList{}
	}
	list, known := r.memo[x]
	if known {
		return list
	}
	list = r.ofAll(Operands(x, r.graph.expansions), nil)
	if parts := program.PartsOf(x); parts.Op == program.OpPartial {
		list.add(r.ofAll(nil, parts.DependsOn))
	}
	switch target := program.PartsOf(x).Target.(type) {
	case *program.Resource:
		list.add(r.ofTarget(target))
	case *program.Module:
		// What a late module was given may be in its results as constants.
		list.add(r.ofExpr(target.Inputs))
	}
	r.memo[x] = list
	return list
}
