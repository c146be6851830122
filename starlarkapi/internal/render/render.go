// Package render runs Go templates on a script's data, within its limits.
package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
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

// Blocks and calls of templates are parsed and run by recursion.
const (
	maxNesting   = 500
	maxCallDepth = 100
)

// These texts stand around each call of a template. The writer knows them by their addresses.
var callMark, returnMark = []byte{0}, []byte{0}

// Parse parses a template.
func Parse(text string) (*Template, error) {
	tooDeep := fmt.Errorf("blocks are nested more than %d deep, which is the limit", maxNesting)
	if nesting(text) > maxNesting {
		return nil, tooDeep
	}
	parsed, err := template.New("").Option("missingkey=error").Funcs(functions(nil)).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range parsed.Templates() {
		if addMarks(defined.Root) > maxNesting {
			return nil, tooDeep
		}
	}
	return &Template{parsed, text}, nil
}

// nesting estimates the depth of blocks before they are parsed.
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

// addMarks lets the writer hear of calls, and of loops that write nothing, for which each block starts
// with an empty text. It returns the depth of blocks.
func addMarks(list *parse.ListNode) (depth int) {
	if list == nil {
		return 0
	}
	mark := func(text []byte) parse.Node {
		return &parse.TextNode{NodeType: parse.NodeText, Pos: list.Pos, Text: text}
	}
	nodes := []parse.Node{mark(nil)}
	for _, node := range list.Nodes {
		if branch := branchOf(node); branch != nil {
			depth = max(depth, 1+addMarks(branch.List), 1+addMarks(branch.ElseList))
		}
		switch node.Type() {
		case parse.NodeTemplate:
			nodes = append(nodes, mark(callMark), node, mark(returnMark))
		case parse.NodeAction: // it may only assign
			nodes = append(nodes, node, mark(nil))
		default:
			nodes = append(nodes, node)
		}
	}
	list.Nodes = nodes
	return depth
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

// Foreign returns one of names that is written as ${name} in a template without any {{...}}.
func (t *Template) Foreign(names []string) (name string, line int) {
	if strings.Contains(t.text, "{{") {
		return "", 0
	}
	for _, name := range names {
		if before, _, found := strings.Cut(t.text, "${"+name+"}"); found {
			return name, 1 + strings.Count(before, "\n")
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
	calls int
}

const (
	stepsPerWrite = 10
	// piece is how much is written between two checks of the whole size.
	piece = 1 << 20
)

func (w *writer) Write(text []byte) (int, error) {
	err := w.meter.Charge(stepsPerWrite)
	switch {
	case len(text) == 0:
		return 0, err
	case &text[0] == &callMark[0]:
		w.calls++
		if w.calls > maxCallDepth {
			err = fmt.Errorf("templates call each other more than %d deep, which is the limit", maxCallDepth)
		}
		return 1, err
	case &text[0] == &returnMark[0]:
		w.calls--
		return 1, err
	}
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
		return json.Number(v.AsInt().String())
	case runtime.KindFloat:
		return number(v.AsFloat())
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

// number is a float that is written without an exponent however large it is, as a configuration file wants it.
type number float64

func (n number) String() string {
	if size := math.Abs(float64(n)); size >= 1 && size < 1e21 {
		return strconv.FormatFloat(float64(n), 'f', -1, 64)
	}
	return fmt.Sprint(float64(n))
}

// none is None: false, without items, empty when written and null in JSON.
type none []any

func (none) String() string { return "" }
