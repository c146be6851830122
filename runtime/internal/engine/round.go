package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/rules"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// round is one graph, which is walked once to plan and once more to act. Work that cannot be decided
// until other work is done is postponed to the next round.
type round struct {
	session *session
	graph   *graph.Graph
	// nodes holds the work at each vertex. A join has none, and may lie past its end.
	nodes     []node
	resources []*resourceNode
	outputs   []*outputNode
	late      []*moduleNode
	endings   []*ending
	removed   rules.Removed
	// createFirst holds the resources that are created first because one that waits for them is.
	createFirst map[address.Address]bool
	// isFollowUp is set on every round of an apply but the first.
	isFollowUp bool
	// leavesOut says that a flag has left out some node or life.
	leavesOut bool
	// provisionedByUntargeted is what the function of that name gives, once the nodes are chosen.
	provisionedByUntargeted map[address.Address]bool
	// lacks lists why a limit holds chosen work back.
	lacks []*lack

	// ownership is nil unless some task has prune, or had.
	ownership *ownership

	stateReader *stateReader
	claims      claims
	depths      map[*graph.Task]int
	members     map[*program.Rollout][]*taskNode
	openTurns   map[address.Address]record.Turn
	// hasWaits says that the resources' needs and uses are listed.
	hasWaits bool
}

// node is the work at a vertex.
type node interface {
	At() *graph.Place
	state() *nodeState
	// key names the work in the ledger. It is zero for work that is only a part of other work.
	key() ledger.Key
	// visit works out what the node needs, given what is known now, and does that if w is acting.
	visit(ctx context.Context, w *walk, m *mark) error
}

// nodeState is what a round has found of a node.
type nodeState struct {
	choice choice
	// postponed is set where the node waits for a later round.
	postponed bool
	// heldBack is set where it was not planned, since what it waits for failed in an earlier round.
	heldBack bool
	// wrote says whether the node has done work, and whether that was local and so may have written files.
	wrote localfs.Writers
	// change is what the plan says of the node; nil is nothing to do.
	change *plan.Change
	// endsTurn is the rollout's turn that ends with the node, if any.
	endsTurn *turnNode
}

func (s *nodeState) state() *nodeState { return s }

func (s *nodeState) isChosen() bool { return s.choice == chosen }

// will reports whether the plan has one of actions for the node.
func (s *nodeState) will(actions ...plan.Action) bool {
	return s.change != nil && slices.Contains(actions, s.change.Action)
}

func (s *session) newRound(ctx context.Context) (*round, error) {
	g, err := graph.Build(s.program, s.expansions, s.stepKinds)
	if err != nil {
		return nil, err
	}
	r := &round{session: s, graph: g, isFollowUp: s.hasActed, stateReader: newStateReader(s), depths: g.DestroyDepths()}
	r.addNodes()
	s.tunnels.Machines = r.machinesOn
	r.removed, err = rules.FindRemoved(g, s.records)
	if err != nil {
		return nil, err
	}
	if err := applyMoves(s, g, r.removed); err != nil {
		return nil, err
	}
	s.limit, err = findLimit(s, g)
	err = errors.Join(err, checkPatterns(s, g))
	if !s.hasActed {
		err = errors.Join(err, r.recoverUnanswered(ctx))
	}
	if err != nil {
		return nil, err
	}
	chooseNodes(r)
	r.provisionedByUntargeted = provisionedByUntargeted(r)
	applyLimit(r)
	return r, nil
}

func (r *round) addNodes() {
	g := r.graph
	r.nodes = make([]node, g.Len())
	for _, p := range g.Providers {
		r.nodes[p.Vertex] = &providerNode{Provider: p}
	}
	r.resources = make([]*resourceNode, 0, len(g.Resources))
	for _, resource := range g.Resources {
		n := &resourceNode{Resource: resource, view: evaluate.UnknownView}
		if resource.Provider != nil {
			n.provider = r.nodes[resource.Provider.Vertex].(*providerNode)
		}
		for _, task := range resource.Tasks {
			own := &taskNode{Task: task, resource: n}
			n.tasks = append(n.tasks, own)
			r.nodes[task.Vertex] = own
		}
		r.nodes[n.Vertex] = n
		r.resources = append(r.resources, n)
	}
	for _, module := range g.Late {
		n := &moduleNode{Module: module, expansion: dag.None}
		r.nodes[n.Vertex] = n
		r.late = append(r.late, n)
	}
	for _, output := range g.Outputs {
		n := &outputNode{Output: output}
		r.nodes[n.Vertex] = n
		r.outputs = append(r.outputs, n)
	}
	for _, requirement := range g.Requirements {
		r.nodes[requirement.Vertex] = &requirementNode{Requirement: requirement}
	}
}

// add gives a node that no script declares a vertex.
func (r *round) add(n node) dag.Vertex {
	v := r.graph.Add()
	n.At().Vertex = v
	r.nodes = append(r.nodes, make([]node, int(v)-len(r.nodes))...)
	r.nodes = append(r.nodes, n)
	return v
}

func (r *round) nodeAt(v dag.Vertex) node {
	if v < 0 || int(v) >= len(r.nodes) {
		return nil
	}
	return r.nodes[v]
}

// find returns the node with that address, or nil.
func (r *round) find(addr address.Address) node {
	if n := r.graph.Find(addr); n != nil {
		return r.nodeAt(n.At().Vertex)
	}
	return nil
}

// declared returns the resource with that address, or nil.
func (r *round) declared(addr address.Address) *resourceNode {
	n, _ := r.find(addr).(*resourceNode)
	return n
}

func (r *round) resource(spec *program.Resource) *resourceNode {
	if n := r.graph.Resource(spec); n != nil {
		return r.nodes[n.Vertex].(*resourceNode)
	}
	return nil
}

func (r *round) task(spec *program.Task) *taskNode {
	if n := r.graph.Task(spec); n != nil {
		return r.nodes[n.Vertex].(*taskNode)
	}
	return nil
}

// lateModuleAround returns the late module, not expanded, that addr is or is in; or nil.
func (r *round) lateModuleAround(addr address.Address) *moduleNode {
	if n := r.graph.LateModuleAround(addr); n != nil {
		return r.nodes[n.Vertex].(*moduleNode)
	}
	return nil
}

// listWaits works out what each resource's record will say that it waits for.
func (r *round) listWaits() {
	if r.hasWaits {
		return
	}
	r.hasWaits = true
	lister := graph.NewWaitLister(r.graph, r.session.records.ShareWaits)
	for _, n := range r.resources {
		if !n.Spec.Data && (n.isChosen() || n.hasChosenTask()) && !n.postponed {
			n.needs = lister.Needs(n.Resource)
			n.uses = lister.Uses(n.Resource)
		}
	}
}
