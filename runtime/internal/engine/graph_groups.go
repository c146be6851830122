package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/plan"
)

// knot is a part of the graph whose vertices would wait for each other, because reading a resource
// waits for its tasks. With tasks of several resources in it, it is a group.
type knot struct {
	waves [][]*taskNode
	// done is the vertex after which all of it is done.
	done    dag.Vertex
	isGroup bool
}

// formGroups lets the soft edges on cycles give way, and makes the tasks concerned run in waves.
// Afterwards every edge is hard.
func (g *graph) formGroups() error {
	component, count := g.Components()
	for v := range dag.Vertex(len(component)) {
		g.hardenWaits(v, component)
	}
	if count == 0 {
		return nil
	}
	order := g.Order(nil)
	if len(order) < g.Len() {
		return g.cycleErrors()
	}
	knots := g.findWaves(order, component, count)
	for i := range knots[1:] {
		g.addBarriers(&knots[i+1], component)
	}
	for v := range dag.Vertex(len(component)) {
		g.waitForKnots(v, component, knots)
	}
	return nil
}

func (g *graph) hardenWaits(v dag.Vertex, component []int32) {
	if !slices.ContainsFunc(g.Waits(v), func(edge dag.Edge) bool { return edge.Soft }) {
		return
	}
	edges := slices.Clone(g.Waits(v))
	for i, edge := range edges {
		if edges[i].Soft = false; edge.Soft && component[v] != 0 && component[v] == component[edge.From] {
			edges[i].From = g.lastOutside(edge.From, component)
		}
	}
	g.SetWaits(v, edges)
}

// lastOutside steps back from a task to the last of its resource's tasks that is not in its knot, or
// else to the resource.
func (g *graph) lastOutside(v dag.Vertex, component []int32) dag.Vertex {
	for inside := component[v]; component[v] == inside; {
		task, ok := g.nodes[v].(*taskNode)
		if !ok {
			break
		}
		v = task.previous()
	}
	return v
}

// findWaves puts each task of a knot in the first wave that its hard edges allow.
func (g *graph) findWaves(order []dag.Vertex, component []int32, count int32) []knot {
	knots := make([]knot, count+1)
	wavesBefore := make([]int, len(component))
	for _, v := range order {
		if component[v] == 0 {
			continue
		}
		for _, edge := range g.Waits(v) {
			if component[edge.From] == component[v] {
				wavesBefore[v] = max(wavesBefore[v], wavesBefore[edge.From])
			}
		}
		if task, ok := g.nodes[v].(*taskNode); ok {
			k := &knots[component[v]]
			if wavesBefore[v] == len(k.waves) {
				k.waves = append(k.waves, nil)
			}
			k.waves[wavesBefore[v]] = append(k.waves[wavesBefore[v]], task)
			k.isGroup = k.isGroup || task.resource != k.waves[0][0].resource
			wavesBefore[v]++
		}
	}
	return knots
}

func (g *graph) addBarriers(k *knot, component []int32) {
	if !k.isGroup {
		k.done = k.waves[len(k.waves)-1][0].vertex
		return
	}
	k.done = g.join()
	for _, task := range slices.Concat(k.waves...) {
		if before := task.previous(); component[before] != component[task.vertex] {
			g.After(k.done, before)
		}
	}
	label := g.label(waitLabel{reason: "it is in an earlier wave of its group"})
	for _, wave := range k.waves {
		slices.SortFunc(wave, func(a, b *taskNode) int { return cmp.Compare(a.vertex, b.vertex) })
		next := g.join()
		for _, task := range wave {
			g.Wait(task.vertex, dag.Edge{From: k.done, Label: label})
			g.After(next, task.vertex)
		}
		k.done = next
	}
	g.groups = append(g.groups, k.waves)
}

// waitForKnots makes what is outside a group wait for the whole of it.
func (g *graph) waitForKnots(v dag.Vertex, component []int32, knots []knot) {
	var added []int32
	for _, edge := range g.Waits(v) {
		if int(edge.From) >= len(component) {
			continue
		}
		number := component[edge.From]
		_, isTask := g.nodes[edge.From].(*taskNode)
		if number != 0 && number != component[v] && (knots[number].isGroup || !isTask) && !slices.Contains(added, number) {
			added = append(added, number)
			g.Wait(v, dag.Edge{From: knots[number].done, Label: edge.Label})
		}
	}
}

func (g *graph) cycleErrors() error {
	var errs []error
	for _, cycle := range g.Cycles() {
		problem := &diag.Diagnostic{
			Summary: "these wait for each other, so none can start",
			Notes:   g.describeCycle(cycle),
			Hint:    "remove one of these waits, or move the step that needs it into a later task",
		}
		problem.Pos = problem.Notes[0].Pos
		errs = append(errs, problem)
	}
	return errors.Join(errs...)
}

// describeCycle gives a note for each declaration on a cycle, looking through joins.
func (g *graph) describeCycle(cycle []dag.Link) []diag.Note {
	first := max(0, slices.IndexFunc(cycle, func(link dag.Link) bool { return g.nodes[link.To] != nil }))
	var notes []diag.Note
	var waiter *nodeBase
	var label int32
	for _, link := range slices.Concat(cycle[first:], cycle[:first]) {
		if n := g.nodes[link.To]; n != nil {
			waiter, label = n.base(), 0
		}
		label = cmp.Or(label, link.Label)
		if n := g.nodes[link.From]; n != nil {
			note := diag.Note{Pos: cmp.Or(g.labels[label].pos, waiter.pos), Text: waiter.address.String() + " waits for " + n.base().address.String()}
			if label != 0 {
				note.Text += ": " + g.labels[label].String()
			}
			notes = append(notes, note)
		}
	}
	if notes == nil {
		return []diag.Note{{Pos: g.labels[label].pos, Text: "a module waits for itself"}}
	}
	return notes
}

func describeGroup(waves [][]*taskNode) plan.Group {
	group := plan.Group{Waves: make([][]string, len(waves))}
	for i, wave := range waves {
		for _, task := range wave {
			group.Waves[i] = append(group.Waves[i], task.address.String())
		}
	}
	return group
}
