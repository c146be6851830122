package lsp

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// binding is a place where a script gives a name a meaning.
type binding struct {
	name *syntax.Ident
	// scope is the function or comprehension in which the name holds; nil for the whole file.
	scope syntax.Node

	def    *syntax.DefStmt
	value  syntax.Expr // what is assigned, where that is plain
	itemOf syntax.Expr // what a loop takes it from
	// module and original say what a load binds.
	module, original string
}

// maxCuts bounds the attempts to parse a broken script.
const maxCuts = 50

// parseStart parses a script, or if it is broken, as much of its start as is not.
func parseStart(doc *document) *syntax.File {
	text, lines := doc.text, len(doc.lineStarts)
	for range maxCuts {
		_, file, err := starlarkapi.Parse(doc.path, []byte(text))
		if err == nil {
			return file
		}
		lines = max(0, min(lines, runtime.Diagnostics(err)[0].Pos.Line)-1)
		text = doc.text[:doc.lineStarts[lines]]
		if strings.HasSuffix(strings.TrimSpace(text), ":") { // keeps a function whose body is being typed
			text += strings.Repeat(" ", 100) + "pass\n"
		}
	}
	return &syntax.File{}
}

func bindingsOf(doc *document) []binding {
	var all []binding
	var visit func(node, scope syntax.Node)
	visit = func(root, scope syntax.Node) {
		syntax.Walk(root, func(node syntax.Node) bool {
			if node == root && root == scope {
				return true
			}
			all = append(all, bindingsAt(node, scope)...)
			switch node.(type) {
			case *syntax.DefStmt, *syntax.LambdaExpr, *syntax.Comprehension:
				visit(node, node)
				return false
			}
			return true
		})
	}
	visit(parseStart(doc), nil)
	return all
}

func bindingsAt(node, scope syntax.Node) (found []binding) {
	switch node := node.(type) {
	case *syntax.DefStmt:
		return append(targets(node, node.Params...), binding{name: node.Name, scope: scope, def: node})
	case *syntax.LambdaExpr:
		return targets(node, node.Params...)
	case *syntax.ForStmt:
		return loopTargets(scope, node.Vars, node.X)
	case *syntax.ForClause:
		return loopTargets(scope, node.Vars, node.X)
	case *syntax.AssignStmt:
		if name, ok := node.LHS.(*syntax.Ident); ok && node.Op == syntax.EQ {
			return []binding{{name: name, scope: scope, value: node.RHS}}
		}
		return targets(scope, node.LHS)
	case *syntax.LoadStmt:
		for i, name := range node.To {
			found = append(found, binding{name: name, module: node.ModuleName(), original: node.From[i].Name})
		}
	}
	return found
}

func loopTargets(scope syntax.Node, variables, sequence syntax.Expr) []binding {
	found := targets(scope, variables)
	if len(found) == 1 {
		found[0].itemOf = sequence
	} else if call, ok := sequence.(*syntax.CallExpr); ok && len(found) == 2 && len(call.Args) > 0 && slices.Equal(chainOf(call.Fn), []string{"enumerate"}) {
		found[1].itemOf = call.Args[0]
	}
	return found
}

// targets returns the names that parameters, or the left of an assignment, bind.
func targets(scope syntax.Node, expressions ...syntax.Expr) (found []binding) {
	for _, expression := range expressions {
		switch e := expression.(type) {
		case *syntax.Ident:
			found = append(found, binding{name: e, scope: scope})
		case *syntax.BinaryExpr: // name = default
			found = append(found, targets(scope, e.X)...)
		case *syntax.UnaryExpr: // *args
			found = append(found, targets(scope, e.X)...)
		case *syntax.ParenExpr:
			found = append(found, targets(scope, e.X)...)
		case *syntax.TupleExpr:
			found = append(found, targets(scope, e.List...)...)
		case *syntax.ListExpr:
			found = append(found, targets(scope, e.List...)...)
		}
	}
	return found
}

// reach returns where b's scope starts, or -1 for the whole file, and whether it covers offset.
func (b binding) reach(doc *document, offset int) (start int, covers bool) {
	if b.scope == nil {
		return -1, true
	}
	from, to := b.scope.Span()
	start = doc.atSyntax(from)
	if _, isDef := b.scope.(*syntax.DefStmt); !isDef || offset < start {
		return start, start <= offset && offset <= doc.atSyntax(to)
	}
	// A function goes on as far as its indentation does, also where it could not be parsed.
	for line := int(to.Line); line <= int(doc.position(offset).Line); line++ {
		_, text := doc.line(line)
		if code := strings.TrimLeft(text, " \t"); code != "" && code[0] != '#' && len(text)-len(code) < int(from.Col) {
			return start, false
		}
	}
	return start, true
}

// chainOf returns an expression as a cursor's chain, or nil if it is none.
func chainOf(expression syntax.Expr) []string {
	switch e := expression.(type) {
	case *syntax.Ident:
		return []string{e.Name}
	case *syntax.DotExpr:
		if receiver := chainOf(e.X); receiver != nil {
			return append(receiver, e.Name.Name)
		}
	case *syntax.CallExpr:
		if callee := chainOf(e.Fn); callee != nil {
			return append(callee, called)
		}
	case *syntax.IndexExpr:
		if list := chainOf(e.X); list != nil {
			return append(list, indexed)
		}
	case *syntax.Literal:
		if e.Token == syntax.STRING {
			return []string{stringLiteral}
		}
	}
	return nil
}

func stringOf(expression syntax.Expr) string {
	if literal, ok := expression.(*syntax.Literal); ok {
		text, _ := literal.Value.(string)
		return text
	}
	return ""
}
