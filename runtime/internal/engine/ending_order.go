package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// ordering adds to a planned round the waits that its script does not declare.
type ordering struct {
	round *round
	// values is the plan's evaluator, which says what is still unknown.
	values *evaluate.Evaluator
	// producers holds, for an Expr, a vertex after which it is known; or dag.None if it is already.
	producers map[*program.Expr]dag.Vertex
}

func newOrdering(w *walk) *ordering {
	return &ordering{w.round, w.values, map[*program.Expr]dag.Vertex{}}
}

// waitNode stands for a decision that only the next round can make, such as whether a life is replaced.
// Whatever waits for it is postponed. It waits for the work that the decision needs, so a failure of
// that work holds its waiters back, and waiting in a circle shows as a cycle.
type waitNode struct {
	graph.Place
	nodeState
	// owner is the work whose failure in an earlier round is its own, if any.
	owner ledger.Key
}

func (n *waitNode) key() ledger.Key { return ledger.Key{} }

func (n *waitNode) visit(_ context.Context, w *walk, m *mark) error {
	m.failure, _ = w.session.ledger.Ended(n.owner)
	return errPostponed
}

func (o *ordering) addWait(owner ledger.Key, causes ...dag.Vertex) dag.Vertex {
	v := o.round.add(&waitNode{owner: owner})
	for _, cause := range causes {
		if cause != dag.None {
			o.round.graph.After(v, cause)
		}
	}
	return v
}

// knownAfter returns a vertex that waits for just the work that makes x known, or dag.None. That is
// less than x's users wait for, which includes all the tasks of what it reads.
func (o *ordering) knownAfter(ctx context.Context, x *program.Expr) dag.Vertex {
	if _, constant := x.Constant(); constant {
		return dag.None
	}
	v, found := o.producers[x]
	if !found {
		v = o.findProducers(ctx, x)
		o.producers[x] = v
	}
	return v
}

func (o *ordering) findProducers(ctx context.Context, x *program.Expr) dag.Vertex {
	g, parts := o.round.graph, program.PartsOf(x)
	producer := dag.None
	switch target := parts.Target.(type) {
	case *program.Resource:
		producer = g.Resource(target).Vertex
	case *program.Task:
		producer = g.Task(target).Vertex
	case *program.Module:
		if late, ok := o.round.nodeAt(g.Module(target).Vertex).(*moduleNode); ok {
			return o.expansionOf(ctx, late)
		}
	default:
		if parts.Op == program.OpReadFiles {
			producer = g.FileReadJoin(x)
		}
	}
	if producer != dag.None {
		if v, err := o.values.Value(ctx, x); err == nil && v.IsKnown() {
			return dag.None
		}
		return producer
	}
	for _, operand := range graph.Operands(x, o.round.session.expansions) {
		if from := o.knownAfter(ctx, operand); from != dag.None {
			if producer == dag.None {
				producer = g.Add()
			}
			g.After(producer, from)
		}
	}
	return producer
}

func (o *ordering) expansionOf(ctx context.Context, n *moduleNode) dag.Vertex {
	if n.expansion == dag.None {
		cause := n.Vertex
		if n.isChosen() && !n.heldBack {
			cause = o.knownAfter(ctx, n.Spec.Inputs)
		}
		n.expansion = o.addWait(n.key(), cause)
	}
	return n.expansion
}

// decidedAfter returns what must be done before a later round can decide on a life for n's sake.
func (o *ordering) decidedAfter(ctx context.Context, n node) []dag.Vertex {
	switch n := n.(type) {
	case *moduleNode:
		return []dag.Vertex{o.expansionOf(ctx, n)}
	case *resourceNode:
		if by := n.planned.deferredBy; by != nil && by != node(n) {
			return o.decidedAfter(ctx, by)
		}
		var causes []dag.Vertex
		for _, x := range n.planned.forcing {
			causes = append(causes, o.knownAfter(ctx, x))
		}
		if slices.ContainsFunc(causes, func(v dag.Vertex) bool { return v != dag.None }) {
			return causes
		}
	}
	var causes []dag.Vertex
	for _, edge := range o.round.graph.Waits(n.At().Vertex) {
		causes = append(causes, edge.From)
	}
	return causes
}

// failedEndings holds back the successors of the lives whose destroy steps an earlier round gave up.
func (o *ordering) failedEndings() {
	r := o.round
	s := r.session
	if !s.hasActed {
		return
	}
	candidates := firstRuns(r)
	for _, l := range s.records.Filter((*record.Life).HasDestroySteps) {
		if failure, _ := s.ledger.Ended(lifeKey(l)); failure != nil && (r.declared(l.Address) == nil || l != s.records.Current(l.Address)) {
			failed := o.addWait(lifeKey(l))
			for _, task := range successorsOf(r, l, candidates) {
				r.graph.After(task.Vertex, failed)
			}
		}
	}
}

// endings puts the round's endings into the graph.
func (o *ordering) endings(ctx context.Context) {
	r := o.round
	if len(r.endings) == 0 {
		return
	}
	records, holds := r.session.records, holdsOf(r)
	in := removal.Input{Records: removal.Records{Needs: records.NeedsOf, Waits: records.WaitsOf, Holds: holds}}
	resources := map[*resourceNode]*removal.Resource{}
	for _, n := range r.resources {
		if n.planned != nil && !n.Spec.Data || n.heldBack {
			resources[n] = describeResource(n, records.Current(n.Address))
			in.Resources = append(in.Resources, *resources[n])
		}
	}
	in.Undecided = o.undecided(ctx)
	for _, e := range r.endings {
		if e.undecidedBy == nil {
			e.order = o.place(e, resources[r.declared(e.Address)], holds)
			in.Lives = append(in.Lives, e.order)
		}
	}
	if slices.ContainsFunc(r.endings, func(e *ending) bool { return len(e.tasks) > 0 && r.declared(e.Address) == nil }) {
		for _, task := range firstRuns(r) {
			in.Newcomers = append(in.Newcomers, removal.Newcomer{Vertex: task.Vertex, Places: placesOf(task.planned.steps)})
		}
	}
	in.Prunings = prunings(r)
	removal.Order(&r.graph.Graph, in)
}

func describeResource(n *resourceNode, l *record.Life) *removal.Resource {
	described := &removal.Resource{
		Address: n.Address,
		Vertex:  n.Vertex,
		Created: n.will(plan.Create),
		// What is not decided yet may be updated.
		Updated: n.changesObject() && n.will(plan.Update, plan.Deferred) || n.heldBack,
	}
	for _, task := range n.tasks {
		if task.isChosen() {
			described.Tasks = append(described.Tasks, task.Vertex)
		}
	}
	if l != nil {
		described.Needs, described.Uses = l.Needs, l.Uses
	}
	return described
}

// undecided adds a vertex for each life that a later round may end, and that others may have to outlast.
func (o *ordering) undecided(ctx context.Context) (list []removal.Undecided) {
	r := o.round
	s := r.session
	needsOf := func(l *record.Life) []address.Address {
		if l.HasDestroySteps() {
			return s.records.WaitsOf(l.Address)
		}
		return l.Needs
	}
	for _, e := range r.endings {
		if e.undecidedBy == nil {
			continue
		}
		wait := o.addWait(e.undecidedBy.key(), o.decidedAfter(ctx, e.undecidedBy)...)
		if e.successor == nil {
			r.graph.After(r.add(e), wait)
		}
		undecided := removal.Undecided{Vertex: wait, Needs: needsOf(e.life)}
		if r.declared(e.Address) == nil {
			undecided.Places = destroyPlaces(s, e.tasks...)
		}
		if !isBare(e.life) {
			list = append(list, undecided)
		}
	}
	for _, n := range r.resources {
		if n.will(plan.Deferred) && n.planned.life != nil && !isBare(n.planned.life) {
			list = append(list, removal.Undecided{Vertex: o.addWait(n.key(), o.decidedAfter(ctx, n)...), Needs: needsOf(n.planned.life)})
		}
	}
	return list
}

// place gives an ending its vertices.
func (o *ordering) place(e *ending, declared *removal.Resource, holds func(address.Address) []address.Address) *removal.Life {
	r, l := o.round, e.life
	order := &removal.Life{
		Address: l.Address,
		ID:      l.Life,
		Fate:    e.fate,
		Real:    isReal(l) && !e.isForgotten,
		Dropped: r.declared(l.Address) == nil,
		Needs:   l.Needs,
		Uses:    l.Uses,
		Holds:   l.Needs,
	}
	if e.successor != nil {
		order.Holds = holds(l.Address)
	}
	if e.fate != removal.Deleted {
		order.Successor = declared
	}
	if e.fate == removal.DeletedFirst {
		order.Confirm = r.add(&confirmNode{Place: e.Place, ending: e})
	}
	for i, task := range e.tasks {
		rec := l.Tasks[task.Name]
		own := removal.Steps{
			Vertex: r.add(&destroyStepsNode{Place: e.Place, ending: e, index: i}),
			Depth:  rec.Depth,
			Places: destroyPlaces(r.session, task),
		}
		for _, machine := range r.session.records.MachinesOfTask(rec) {
			if !machine.Gone {
				own.Machines = append(own.Machines, machine.Life)
			}
		}
		if e.fate == removal.DeletedLast || e.fate == removal.Superseded {
			if successor := undoneBy(r, l, task); successor != nil {
				own.Before = []dag.Vertex{successor.Vertex}
			}
		}
		order.Steps = append(order.Steps, own)
	}
	if e.fate == removal.Overwritten {
		order.End = r.graph.Add()
	} else {
		order.End = r.add(e)
	}
	return order
}

// holdsOf returns the function that says which resources an object may refer to. A record lists all that
// it waited for, depends_on included. If the script still has those same waits, it tells which are references.
func holdsOf(r *round) func(address.Address) []address.Address {
	records, references := r.session.records, graph.NewReferences(r.graph)
	return func(item address.Address) []address.Address {
		needs, n := records.NeedsOf(item), r.declared(item)
		if n == nil || n.planned == nil || n.postponed || len(needs) == 0 {
			return needs
		}
		r.listWaits()
		if held, ok := references.Of(n.Resource); ok && slices.Equal(needs, n.needs) {
			return held
		}
		return needs
	}
}
