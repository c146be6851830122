package operations

import (
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// code is what a function's text says, without comments and layout.
type code struct {
	digest   string
	mentions []mention
}

// mention is a local file that a function names. A part of the name that it computes is a "*".
type mention struct {
	pattern string
	// beside says that it starts at the folder of the function's file, and not of the main script.
	beside bool
}

// parsed holds the functions of the files that one evaluation has needed, by where they start.
type parsed struct{ functions map[runtime.Pos]syntax.Node }

// codeOf returns the code of the function that starts at pos. It parses the file anew, since the tree
// that was compiled has been rewritten.
func codeOf(e *eval.Evaluation, pos runtime.Pos) (code, error) {
	known := eval.Local[parsed](e)
	if known.functions[pos] == nil {
		if err := known.add(pos.File, e.Project.TextOf(pos.File)); err != nil {
			return code{}, err
		}
	}
	function := known.functions[pos]
	if function == nil {
		return code{}, deferred.Errorf("the function at %s is not in this script", pos)
	}
	hash := sha256.New()
	writeTree(hash, function)
	return code{fmt.Sprintf("%x", hash.Sum(nil)), mentionsIn(function)}, nil
}

func (p *parsed) add(name, text string) error {
	file, err := source.FileOptions().Parse(name, text, 0)
	if err != nil {
		return err
	}
	if p.functions == nil {
		p.functions = map[runtime.Pos]syntax.Node{}
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.DefStmt, *syntax.LambdaExpr:
			p.functions[deferred.PosOf(syntax.Start(n))] = n
		}
		return true
	})
	return nil
}

// writeTree writes a syntax tree without what the formatter may change, and without docstrings.
func writeTree(out io.Writer, root syntax.Node) {
	var closers []string
	syntax.Walk(root, func(n syntax.Node) bool {
		if n == nil {
			fmt.Fprint(out, closers[len(closers)-1])
			closers = closers[:len(closers)-1]
			return true
		}
		if statement, ok := n.(*syntax.ExprStmt); ok {
			if _, isDocstring := statement.X.(*syntax.Literal); isDocstring {
				return false
			}
		}
		if _, ok := n.(*syntax.ParenExpr); ok {
			closers = append(closers, "")
			return true
		}
		fmt.Fprintf(out, "(%s %s", strings.TrimPrefix(fmt.Sprintf("%T", n), "*syntax."), particulars(n))
		closers = append(closers, ")")
		return true
	})
}

// particulars returns what tells a node from others of its type with the same children.
func particulars(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Ident:
		return n.Name
	case *syntax.Literal:
		return fmt.Sprintf("%s %q", n.Token, fmt.Sprint(n.Value))
	case *syntax.AssignStmt:
		return n.Op.String()
	case *syntax.BinaryExpr:
		return n.Op.String()
	case *syntax.UnaryExpr:
		return n.Op.String()
	case *syntax.BranchStmt:
		return n.Token.String()
	case *syntax.IfStmt:
		return fmt.Sprint(len(n.False))
	case *syntax.SliceExpr:
		return fmt.Sprint(n.Lo != nil, n.Hi != nil)
	case *syntax.Comprehension:
		return fmt.Sprint(n.Curly)
	}
	return ""
}

// sourceArguments gives the argument of each builtin that names a local file.
var sourceArguments = map[string]string{
	"path": "relative", "read_file": "path", "file_sha256": "path", "template": "path", "jinja": "path", "glob": "pattern",
	string(runtime.File): "source", string(runtime.RemoteExec): "script", string(runtime.LocalExec): "script",
}

// sourcePlaces gives its place among the arguments without a name, if it can be one of those.
var sourcePlaces = map[string]int{"path": 0, "read_file": 0, "file_sha256": 0, "template": 0, "jinja": 0, "glob": 0, string(runtime.File): 1}

func mentionsIn(function syntax.Node) (mentions []mention) {
	syntax.Walk(function, func(n syntax.Node) bool {
		call, isCall := n.(*syntax.CallExpr)
		if !isCall {
			return true
		}
		callee, isNamed := call.Fn.(*syntax.Ident)
		if !isNamed {
			return true
		}
		for _, pattern := range patternsOf(sourceArgument(callee.Name, call.Args)) {
			// One that starts with what is computed may lead anywhere, unless it is beside the file.
			if strings.Trim(pattern, "*/") != "" && (callee.Name == "path" || callee.Name == "glob" || !strings.HasPrefix(pattern, "*")) {
				mentions = append(mentions, mention{pattern, callee.Name == "path"})
			}
		}
		return callee.Name != string(runtime.Download) // it writes its path
	})
	return mentions
}

func sourceArgument(callee string, arguments []syntax.Expr) syntax.Expr {
	for i, argument := range arguments {
		keyword, isBinary := argument.(*syntax.BinaryExpr)
		if isBinary && keyword.Op == syntax.EQ {
			if keyword.X.(*syntax.Ident).Name == sourceArguments[callee] {
				return keyword.Y
			}
		} else if place, ok := sourcePlaces[callee]; ok && place == i {
			return argument
		}
	}
	return nil
}

var (
	placeholder = regexp.MustCompile(`%[a-z]|\{\w*\}`)
	stars       = regexp.MustCompile(`\*+`)
)

// patternsOf returns the texts that x may give, with "*" for what only a run can tell.
func patternsOf(x syntax.Expr) []string {
	const mostPatterns = 64
	var patterns []string
	switch x := x.(type) {
	case *syntax.Literal:
		if text, ok := x.Value.(string); ok {
			return []string{text}
		}
	case *syntax.ParenExpr:
		return patternsOf(x.X)
	case *syntax.CondExpr:
		patterns = slices.Concat(patternsOf(x.True), patternsOf(x.False))
	case *syntax.CallExpr:
		if method, ok := x.Fn.(*syntax.DotExpr); ok && method.Name.Name == "format" {
			patterns = withStars(patternsOf(method.X))
		}
	case *syntax.BinaryExpr:
		switch x.Op {
		case syntax.PERCENT:
			patterns = withStars(patternsOf(x.X))
		case syntax.PLUS:
			patterns = joinPatterns(patternsOf(x.X), patternsOf(x.Y))
		}
	}
	if len(patterns) == 0 || len(patterns) > mostPatterns {
		return []string{"*"}
	}
	return patterns
}

func withStars(formats []string) []string {
	for i, format := range formats {
		formats[i] = stars.ReplaceAllString(placeholder.ReplaceAllString(format, "*"), "*")
	}
	return formats
}

func joinPatterns(starts, ends []string) (joined []string) {
	for _, start := range starts {
		for _, end := range ends {
			joined = append(joined, stars.ReplaceAllString(start+end, "*"))
		}
	}
	return joined
}
