package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime"
)

// waitsShown bounds the list of a task that reads a thousand machines.
const waitsShown = 20

// Why explains each address that matches pattern: what it waits for, and what the plan does to it.
// recorded lists what state holds, and is needed for what late modules declare.
func Why(w io.Writer, pattern string, graph *runtime.Graph, plan *runtime.Plan, recorded []string) error {
	changes := map[string][]*runtime.Change{}
	kinds := map[string]string{}
	outputs := map[string]runtime.AttributeChange{}
	var addresses []string
	for _, node := range graph.Nodes {
		if _, listed := changes[node.Address]; !listed && node.Kind != joinKind {
			addresses = append(addresses, node.Address)
			changes[node.Address] = nil
			kinds[node.Address] = node.Kind
		}
	}
	// What is no longer declared, or is declared by a late module, is in the plan alone.
	inGraph := len(addresses)
	for _, change := range plan.Changes {
		if _, listed := changes[change.Address]; !listed {
			addresses = append(addresses, change.Address)
		}
		changes[change.Address] = append(changes[change.Address], change)
	}
	for _, address := range recorded {
		if _, listed := changes[address]; !listed {
			addresses = append(addresses, address)
			changes[address] = nil
		}
	}
	for _, output := range plan.Outputs {
		address := "output." + output.Path
		outputs[address] = output
		if kinds[address] == "" {
			addresses = append(addresses, address)
		}
	}
	out := newLineWriter(w)
	layout := newLayout(false)
	matched := 0
	for i, address := range addresses {
		if !runtime.MatchAddress(pattern, address) {
			continue
		}
		matched++
		if matched > 1 {
			out.WriteByte('\n')
		}
		switch output, changed := outputs[address]; {
		case changed:
			layout.add(0, '~', address+" changes")
			out.write(layout.output(output, nil)...)
		case len(changes[address]) > 0:
		case kinds[address] == "module" || kinds[address] == "provider": // state does not hold these
			out.write(layout.line(0, ' ', address+" is a "+kinds[address]))
		default:
			out.write(layout.line(0, '=', address+" is up to date"))
		}
		for _, change := range changes[address] {
			out.write(layout.heading(change))
			out.write(layout.body(change)...)
		}
		if i < inGraph {
			out.write(layout.waits(graph, address)...)
		}
	}
	if matched == 0 {
		return NoMatch("in the script or its state", pattern, addresses)
	}
	return out.Flush()
}

// NoMatch is the error for a pattern that matches none of the addresses that there are.
func NoMatch(where, pattern string, addresses []string) error {
	return &runtime.Diagnostic{
		Summary: fmt.Sprintf("nothing %s matches %q", where, pattern),
		Hint:    cmp.Or(hint.WholeAddress(pattern, addresses), runtime.DidYouMean(pattern, addresses)),
	}
}

func (l *layout) waits(graph *runtime.Graph, address string) []line {
	waits := graph.WaitsFor(address)
	if len(waits) == 0 {
		l.add(0, ' ', "  It waits for nothing.")
	} else {
		l.add(0, ' ', "  It waits for:")
	}
	for _, wait := range waits[:min(len(waits), waitsShown)] {
		text := wait.Address + ": " + wait.Reason
		if wait.Pos.File != "" {
			text += " (" + wait.Pos.String() + ")"
		}
		l.add(1, ' ', text)
	}
	if len(waits) > waitsShown {
		l.add(1, ' ', fmt.Sprintf("... and %d more; `starprov graph` shows all", len(waits)-waitsShown))
	}
	for _, group := range graph.Groups {
		for i, wave := range group.Waves {
			if slices.Contains(wave, address) {
				l.add(0, ' ', fmt.Sprintf("  It is in wave %d of %d of a group: %s", i+1, len(group.Waves), ListNames(wave, namesShown)))
			}
		}
	}
	return l.take()
}
