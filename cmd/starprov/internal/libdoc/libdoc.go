// Package libdoc reads what a Starlark file says of itself and of the names that others may load from it.
package libdoc

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi"
)

// File is a library's documentation.
type File struct {
	Doc string
	// Entries are in the order of the file.
	Entries []Entry
}

// Entry is a top-level name that does not start with an underscore.
type Entry struct {
	Name string
	// Signature is how a function is called. For another value it is only the name.
	Signature string
	Doc       string
}

// Read parses a file, and runs none of it. name is for positions.
func Read(name string, content []byte) (*File, error) {
	text, tree, err := starlarkapi.Parse(name, content)
	if err != nil {
		return nil, err
	}
	r := reader{lines: strings.Split(text, "\n"), functions: map[string]*syntax.DefStmt{}}
	file := &File{Doc: Docstring(tree.Stmts)}
	for _, statement := range tree.Stmts {
		entry := r.entryOf(statement)
		if entry.Name != "" && !strings.HasPrefix(entry.Name, "_") {
			file.Entries = append(slices.DeleteFunc(file.Entries, func(earlier Entry) bool { return earlier.Name == entry.Name }), entry)
		}
	}
	return file, nil
}

// Docstring returns the string that a file's or a function's statements start with, less their indentation.
func Docstring(body []syntax.Stmt) string {
	if len(body) == 0 {
		return ""
	}
	if first, ok := body[0].(*syntax.ExprStmt); ok {
		if literal, ok := first.X.(*syntax.Literal); ok && literal.Token == syntax.STRING {
			indent := strings.Repeat(" ", int(syntax.Start(first).Col)-1)
			return strings.TrimSpace(strings.ReplaceAll(literal.Value.(string), "\n"+indent, "\n"))
		}
	}
	return ""
}

type reader struct {
	lines []string
	// functions holds those that are defined so far, private ones too.
	functions map[string]*syntax.DefStmt
}

func (r *reader) entryOf(statement syntax.Stmt) Entry {
	switch statement := statement.(type) {
	case *syntax.DefStmt:
		r.functions[statement.Name.Name] = statement
		return r.function(statement.Name.Name, statement, 0)
	case *syntax.AssignStmt:
		if target, ok := statement.LHS.(*syntax.Ident); ok && statement.Op == syntax.EQ {
			return r.assigned(target.Name, statement)
		}
	}
	return Entry{}
}

func (r *reader) assigned(name string, assignment *syntax.AssignStmt) Entry {
	if def := r.functions[nameOf(assignment.RHS)]; def != nil {
		return r.function(name, def, 0)
	}
	if call, ok := assignment.RHS.(*syntax.CallExpr); ok && nameOf(call.Fn) == "operation" && len(call.Args) > 0 {
		if def := r.functions[nameOf(call.Args[0])]; def != nil {
			return r.function(name, def, 1) // the runtime gives the host
		}
	}
	var comments []string
	if around := assignment.Comments(); around != nil {
		for _, comment := range around.Before {
			comments = append(comments, strings.TrimSpace(strings.TrimPrefix(comment.Text, "#")))
		}
	}
	return Entry{Name: name, Signature: name, Doc: strings.Join(comments, "\n")}
}

func nameOf(expression syntax.Expr) string {
	if name, ok := expression.(*syntax.Ident); ok {
		return name.Name
	}
	return ""
}

// function describes def under a name, without its first skipped parameters.
func (r *reader) function(name string, def *syntax.DefStmt, skipped int) Entry {
	var parameters []string
	for _, parameter := range def.Params[min(skipped, len(def.Params)):] {
		if star, ok := parameter.(*syntax.UnaryExpr); ok && star.X == nil {
			parameters = append(parameters, "*")
		} else {
			parameters = append(parameters, r.textOf(parameter))
		}
	}
	return Entry{Name: name, Signature: name + "(" + strings.Join(parameters, ", ") + ")", Doc: Docstring(def.Body)}
}

// textOf returns a node as it is written, on one line.
func (r *reader) textOf(node syntax.Node) string {
	from, to := node.Span()
	var parts []string
	for number := from.Line; number <= to.Line && int(number) <= len(r.lines); number++ {
		line := []rune(r.lines[number-1])
		if number == to.Line {
			line = line[:min(int(to.Col)-1, len(line))]
		}
		if number == from.Line {
			line = line[min(int(from.Col)-1, len(line)):]
		}
		parts = append(parts, strings.TrimSpace(string(line)))
	}
	return strings.Join(parts, " ")
}
