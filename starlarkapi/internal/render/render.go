// Package render runs Go templates on a script's data, within its limits.
package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/starprov/starprov/runtime"
)

// Meter keeps a template within limits.
type Meter interface {
	// Charge counts steps of work.
	Charge(steps int) error
	// Reserve checks that a string of size bytes may be made.
	Reserve(size int) error
}

// Template is a parsed template. It is safe for concurrent use.
type Template struct {
	parsed *template.Template
	text   string
}

// maxNesting bounds blocks and parentheses, which the parser takes by recursion.
const maxNesting = 1000

// Parse parses a template.
func Parse(text string) (*Template, error) {
	if nesting(text) > maxNesting {
		return nil, fmt.Errorf("blocks are nested more than %d deep, which is the limit", maxNesting)
	}
	parsed, err := template.New("").Option("missingkey=error").Funcs(functions(nil)).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range parsed.Templates() {
		addTicks(defined.Root)
	}
	return &Template{parsed, text}, nil
}

func nesting(text string) (deepest int) {
	depth := 0
	for action := range strings.SplitSeq(text, "{{") {
		word := strings.TrimLeft(action, "- \t\n")
		if strings.HasPrefix(word, "end") {
			depth--
		} else if slices.ContainsFunc([]string{"if", "range", "with", "block", "define"}, func(block string) bool { return strings.HasPrefix(word, block) }) {
			depth++
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// addTicks starts each block with an empty text, so that the writer hears of loops that write nothing.
func addTicks(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if branch := branchOf(node); branch != nil {
			addTicks(branch.List)
			addTicks(branch.ElseList)
		}
	}
	list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText, Pos: list.Pos}))
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	}
	return nil
}

// Missing returns a value that the template is certain to read and that is not among names, with its line.
func (t *Template) Missing(names []string) (name string, line int) {
	for _, node := range t.parsed.Root.Nodes {
		var pipe *parse.PipeNode
		if action, ok := node.(*parse.ActionNode); ok {
			pipe = action.Pipe
		} else if branch := branchOf(node); branch != nil {
			pipe = branch.Pipe
		} else {
			continue
		}
		for _, command := range pipe.Cmds {
			if first := command.Args[0].String(); first == "and" || first == "or" {
				continue
			}
			for _, argument := range command.Args {
				if field, ok := argument.(*parse.FieldNode); ok && !slices.Contains(names, field.Ident[0]) {
					return field.Ident[0], 1 + strings.Count(t.text[:field.Pos], "\n")
				}
			}
		}
	}
	return "", 0
}

// Execute renders the template on a map.
func (t *Template) Execute(values runtime.Value, meter Meter) (string, error) {
	own, err := t.parsed.Clone()
	if err != nil {
		return "", err
	}
	out := &writer{meter: meter}
	err = own.Option("missingkey=error").Funcs(functions(meter)).Execute(out, plain(values))
	return out.text.String(), err
}

type writer struct {
	text  strings.Builder
	meter Meter
}

const (
	stepsPerWrite = 10
	// piece is how much is written between two checks of the whole size.
	piece = 1 << 20
)

func (w *writer) Write(text []byte) (int, error) {
	err := w.meter.Charge(stepsPerWrite)
	if before := w.text.Len(); before/piece != (before+len(text))/piece {
		err = errors.Join(err, w.meter.Reserve(before+len(text)))
	}
	if err != nil {
		return 0, err
	}
	return w.text.Write(text)
}

// plain converts to the values that text/template works on.
func plain(v runtime.Value) any {
	switch v.Kind() {
	case runtime.KindBool:
		return v.AsBool()
	case runtime.KindInt:
		if v.AsInt().IsInt64() {
			return int(v.AsInt().Int64())
		}
		return v.AsInt()
	case runtime.KindFloat:
		return v.AsFloat()
	case runtime.KindList:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = plain(v.Index(i))
		}
		return items
	case runtime.KindMap:
		fields := make(map[string]any, v.Len())
		for key, value := range v.Fields() {
			fields[key] = plain(value)
		}
		return fields
	case runtime.KindNull:
		return none(nil)
	}
	return v.AsString()
}

// none is None: false, without items, empty when written and null in JSON.
type none []any

func (none) String() string { return "" }
