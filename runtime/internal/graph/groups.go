package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// component is a part of the graph whose vertices would wait for each other, because reading a
// resource waits for its tasks. With tasks of several resources in it, it is a group.
type component struct {
	waves [][]*Task
	// done is the vertex after which all of it is done.
	done    dag.Vertex
	isGroup bool
}

// grouper breaks a graph's cycles.
type grouper struct {
	graph *Graph
	// numbers gives each vertex's place in components, which is 0 for one on no cycle.
	numbers    []int32
	components []component
}

// formGroups lets the soft edges on cycles give way, and makes the tasks concerned run in waves.
// Afterwards every edge is hard.
func formGroups(g *Graph) error {
	numbers, count := g.Components()
	p := &grouper{g, numbers, make([]component, count+1)}
	for v := range dag.Vertex(len(numbers)) {
		p.hardenWaits(v)
	}
	if count == 0 {
		return nil
	}
	order := g.Order(nil)
	if len(order) < g.Len() {
		return cycleErrors(g)
	}
	p.findWaves(order)
	for i := range p.components[1:] {
		p.addBarriers(&p.components[i+1])
	}
	for v := range dag.Vertex(len(numbers)) {
		p.waitForComponents(v)
	}
	return nil
}

func (p *grouper) hardenWaits(v dag.Vertex) {
	if !slices.ContainsFunc(p.graph.Waits(v), func(edge dag.Edge) bool { return edge.Soft }) {
		return
	}
	edges := slices.Clone(p.graph.Waits(v))
	for i, edge := range edges {
		edges[i].Soft = false
		if edge.Soft && p.numbers[v] != 0 && p.numbers[v] == p.numbers[edge.From] {
			edges[i].From = p.lastOutside(edge.From)
		}
	}
	p.graph.SetWaits(v, edges)
}

// lastOutside steps back from a task to the last of its resource's tasks that is not in its component,
// or else to the resource.
func (p *grouper) lastOutside(v dag.Vertex) dag.Vertex {
	for inside := p.numbers[v]; p.numbers[v] == inside; {
		task, ok := p.graph.nodes[v].(*Task)
		if !ok {
			break
		}
		v = task.previous()
	}
	return v
}

// findWaves puts each task of a component in the first wave that its hard edges allow.
func (p *grouper) findWaves(order []dag.Vertex) {
	wavesBefore := make([]int, len(p.numbers))
	for _, v := range order {
		if p.numbers[v] == 0 {
			continue
		}
		for _, edge := range p.graph.Waits(v) {
			if p.numbers[edge.From] == p.numbers[v] {
				wavesBefore[v] = max(wavesBefore[v], wavesBefore[edge.From])
			}
		}
		if task, ok := p.graph.nodes[v].(*Task); ok {
			c := &p.components[p.numbers[v]]
			if wavesBefore[v] == len(c.waves) {
				c.waves = append(c.waves, nil)
			}
			c.waves[wavesBefore[v]] = append(c.waves[wavesBefore[v]], task)
			c.isGroup = c.isGroup || task.Resource != c.waves[0][0].Resource
			wavesBefore[v]++
		}
	}
}

func (p *grouper) addBarriers(c *component) {
	g := p.graph
	if !c.isGroup {
		c.done = c.waves[len(c.waves)-1][0].Vertex
		return
	}
	c.done = g.join()
	for _, task := range slices.Concat(c.waves...) {
		if before := task.previous(); p.numbers[before] != p.numbers[task.Vertex] {
			g.After(c.done, before)
		}
	}
	label := g.label(waitLabel{reason: "it is in an earlier wave of its group"})
	for _, wave := range c.waves {
		slices.SortFunc(wave, func(a, b *Task) int { return cmp.Compare(a.Vertex, b.Vertex) })
		next := g.join()
		for _, task := range wave {
			g.Wait(task.Vertex, dag.Edge{From: c.done, Label: label})
			g.After(next, task.Vertex)
		}
		c.done = next
	}
	g.Groups = append(g.Groups, c.waves)
}

// waitForComponents makes what is outside a group wait for the whole of it.
func (p *grouper) waitForComponents(v dag.Vertex) {
	var added []int32
	for _, edge := range p.graph.Waits(v) {
		if int(edge.From) >= len(p.numbers) {
			continue
		}
		number := p.numbers[edge.From]
		if number == 0 || number == p.numbers[v] || slices.Contains(added, number) {
			continue
		}
		_, isTask := p.graph.nodes[edge.From].(*Task)
		if p.components[number].isGroup || !isTask {
			added = append(added, number)
			p.graph.Wait(v, dag.Edge{From: p.components[number].done, Label: edge.Label})
		}
	}
}

func cycleErrors(g *Graph) error {
	var errs []error
	for _, cycle := range g.Cycles() {
		notes := describeCycle(g, cycle)
		errs = append(errs, &diag.Diagnostic{
			Pos:     notes[0].Pos,
			Summary: "these wait for each other, so none can start",
			Notes:   notes,
			Hint:    "remove one of these waits, or move the step that needs it into a later task",
		})
	}
	return errors.Join(errs...)
}

// describeCycle gives a note for each declaration on a cycle, looking through joins.
func describeCycle(g *Graph, cycle []dag.Link) []diag.Note {
	first := max(0, slices.IndexFunc(cycle, func(link dag.Link) bool { return g.nodes[link.To] != nil }))
	var notes []diag.Note
	var waiter *Place
	var label int32
	for _, link := range slices.Concat(cycle[first:], cycle[:first]) {
		if n := g.nodes[link.To]; n != nil {
			waiter, label = n.At(), 0
		}
		label = cmp.Or(label, link.Label)
		if n := g.nodes[link.From]; n != nil {
			note := diag.Note{Pos: cmp.Or(g.labels[label].pos, waiter.Pos), Text: fmt.Sprintf("%s waits for %s", waiter.Address, n.At().Address)}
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
