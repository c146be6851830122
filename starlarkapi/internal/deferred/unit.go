package deferred

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/rewrite"
)

const unitKey = "$unit"

// maxWord is the length up to which a string may be the name of a method.
const maxWord = 32

// Unit is a compiled file.
type Unit struct {
	starlark.NoneType // it is kept among its own predeclared names, where its functions find it

	program     *starlark.Program
	predeclared starlark.StringDict
	calls       map[rewrite.Place]rewrite.CallSite
	uses        map[rewrite.Place]*uses
	mentioned   map[string]bool
	// Imports holds the names that the file takes from each module that it loads.
	Imports map[string][]*syntax.Ident
	// Undefined holds an error for each use of a name that nothing defines. It evaluates to [Failed].
	Undefined []*runtime.Diagnostic
}

// uses lists a function's parameters, and the names that it and the functions in it read from outside.
type uses struct {
	// inDefaults holds the names in its default arguments. Those are read where it is defined, not when it runs.
	inDefaults                       map[*syntax.Ident]bool
	name                             string
	parameters, globals, predeclared []string
	// words holds their short strings. The rewriting has made the names of attributes such.
	words map[string]bool
}

// Compile rewrites and compiles a file, which sees builtins beside Starlark's own.
func Compile(file *syntax.File, builtins starlark.StringDict) (*Unit, error) {
	u := &Unit{predeclared: maps.Clone(universe()), uses: map[rewrite.Place]*uses{}, mentioned: map[string]bool{}, Imports: map[string][]*syntax.Ident{}}
	maps.Copy(u.predeclared, builtins)
	var err error
	u.calls, err = rewrite.File(file)
	if err != nil {
		return nil, err
	}
	u.program, err = starlark.FileProgram(file, func(name string) bool { return name != "None" && name != "True" && name != "False" })
	if err != nil {
		return nil, err
	}
	u.index(file)
	u.predeclared[unitKey] = u
	return u, nil
}

// index finds the undefined names, and what each function uses.
func (u *Unit) index(file *syntax.File) {
	var undefined []*syntax.Ident
	defined := map[string]bool{"None": true, "True": true, "False": true}
	var open []*uses // the functions around the node
	var path []bool  // for each node above, whether it is a function
	syntax.Walk(file, func(n syntax.Node) bool {
		if n == nil {
			if path[len(path)-1] {
				open = open[:len(open)-1]
			}
			path = path[:len(path)-1]
			return true
		}
		before := len(open)
		switch n := n.(type) {
		case *syntax.DefStmt, *syntax.LambdaExpr:
			open = append(open, signatureOf(n))
			u.uses[rewrite.PlaceOf(syntax.Start(n))] = open[before]
		case *syntax.Literal:
			if word, ok := n.Value.(string); ok && len(word) <= maxWord {
				for _, function := range open {
					function.words[word] = true
				}
			}
		case *syntax.LoadStmt:
			u.Imports[n.ModuleName()] = append(u.Imports[n.ModuleName()], n.From...)
		case *syntax.Ident:
			binding, ok := n.Binding.(*resolve.Binding)
			switch {
			case !ok && n.Name == WatchKeyword:
				for _, function := range open {
					function.words[n.Name] = true
				}
			case !ok || strings.HasPrefix(n.Name, "$"):
			case binding.Scope == resolve.Predeclared && !u.predeclared.Has(n.Name):
				undefined = append(undefined, n)
			default:
				defined[n.Name] = true
				u.mentioned[n.Name] = u.mentioned[n.Name] || binding.Scope == resolve.Predeclared
				for _, function := range open {
					function.add(n, binding)
				}
			}
		}
		path = append(path, len(open) > before)
		return true
	})
	u.reportUndefined(undefined, defined)
}

func signatureOf(function syntax.Node) *uses {
	u := &uses{name: "lambda", words: map[string]bool{}}
	var parameters []syntax.Expr
	switch function := function.(type) {
	case *syntax.DefStmt:
		u.name = function.Name.Name
		parameters = function.Params
	case *syntax.LambdaExpr:
		parameters = function.Params
	}
	for _, parameter := range parameters {
		if withDefault, ok := parameter.(*syntax.BinaryExpr); ok {
			parameter = withDefault.X
			u.noteDefault(withDefault.Y)
		}
		if name, ok := parameter.(*syntax.Ident); ok {
			u.parameters = append(u.parameters, name.Name)
		}
	}
	return u
}

func (u *uses) noteDefault(value syntax.Expr) {
	if u.inDefaults == nil {
		u.inDefaults = map[*syntax.Ident]bool{}
	}
	syntax.Walk(value, func(n syntax.Node) bool {
		if name, ok := n.(*syntax.Ident); ok {
			u.inDefaults[name] = true
		}
		return true
	})
}

func (u *uses) add(name *syntax.Ident, binding *resolve.Binding) {
	if u.inDefaults[name] {
		return
	}
	if binding.Scope == resolve.Global && binding.First != name && !slices.Contains(u.globals, name.Name) {
		u.globals = append(u.globals, name.Name)
	} else if binding.Scope == resolve.Predeclared && !slices.Contains(u.predeclared, name.Name) {
		u.predeclared = append(u.predeclared, name.Name)
	}
}

// otherLanguages answers the names that people bring from Python, JSON and Terraform.
var otherLanguages = map[string]string{
	"null": "write None", "nil": "write None", "true": "write True", "false": "write False",
	"open": "use read_file(path)", "isinstance": `use type(x) == "string"`, "sum": "add the items in a loop",
	"os":   "a script cannot read its environment; use var(name), which STARPROV_VAR_name sets",
	"plan": "only files named *_test.star have plan()", "assert": "only files named *_test.star have assert; use fail(message)",

	"json.dumps": "use json.encode(value)", "json.loads": "use json.decode(text)", "yaml.dump": "use yaml.encode(value)", "yaml.safe_load": "use yaml.decode(text)",
	"toml.dumps": "use toml.encode(value)", "toml.loads": "use toml.decode(text)", "gzip.compress": "use gzip.encode(text)", "gzip.decompress": "use gzip.decode(text)",
	"re.compile": "pass the pattern itself to re.search and the others", "re.IGNORECASE": `start the pattern with (?i)`, "re.MULTILINE": `start the pattern with (?m)`,
	"list.group": "a match is a list: write match[1]", "list.groups": "a match is a list: write match[1:]",
}

const maxUndefined = 100

func (u *Unit) reportUndefined(undefined []*syntax.Ident, defined map[string]bool) {
	if len(undefined) == 0 {
		return
	}
	candidates := slices.AppendSeq(slices.Collect(maps.Keys(defined)), maps.Keys(u.predeclared))
	candidates = slices.DeleteFunc(candidates, func(name string) bool { return strings.HasPrefix(name, "$") })
	for _, name := range undefined {
		u.predeclared[name.Name] = Failed
		if len(u.Undefined) == maxUndefined {
			continue
		}
		hint := otherLanguages[name.Name]
		if defined[name.Name] {
			hint = "it is defined further down, or in another function; define it before this line"
		}
		u.Undefined = append(u.Undefined, &Errorf("undefined: %s", name.Name).At(PosOf(name.NamePos)).
			Hint("define it first, or load it from another file").Hint(runtime.DidYouMean(name.Name, candidates)).Hint(hint).Diagnostic)
	}
}

// UnitOf returns the file that defines function.
func UnitOf(function *starlark.Function) *Unit {
	return function.Module().Predeclared()[unitKey].(*Unit)
}

func (u *Unit) usesOf(function *starlark.Function) *uses {
	return u.uses[rewrite.PlaceOf(function.Position())]
}

// ParametersOf returns the names under which function takes arguments.
func ParametersOf(function *starlark.Function) []string {
	return slices.Clone(UnitOf(function).usesOf(function).parameters)
}

// CallAt says where the arguments of the call at pos were written.
func (u *Unit) CallAt(pos runtime.Pos) rewrite.CallSite {
	return u.calls[rewrite.Place{Line: int32(pos.Line), Column: int32(pos.Column)}]
}

// Execute runs the file on e's thread, and returns its globals.
func (u *Unit) Execute(e *Engine) (starlark.StringDict, error) {
	if e.units == nil {
		e.units = map[string]*Unit{}
	}
	e.units[u.program.Filename()] = u
	globals, err := u.program.Init(e.Thread, u.predeclared)
	maps.DeleteFunc(globals, func(name string, _ starlark.Value) bool { return strings.HasPrefix(name, "$") })
	return globals, err
}

// SyntaxErrors turns an error of parsing or compiling into diagnostics.
func SyntaxErrors(err error) (diagnostics []*runtime.Diagnostic) {
	if problem, ok := errors.AsType[syntax.Error](err); ok {
		return []*runtime.Diagnostic{{Pos: PosOf(problem.Pos), Summary: problem.Msg}}
	}
	problems, ok := errors.AsType[resolve.ErrorList](err)
	if !ok {
		return runtime.Diagnostics(err)
	}
	for _, problem := range problems {
		diagnostics = append(diagnostics, &runtime.Diagnostic{Pos: PosOf(problem.Pos), Summary: problem.Msg})
	}
	return diagnostics
}

// Definitions returns where the file defines functions of a name, in order.
func (u *Unit) Definitions(name string) (places []runtime.Pos) {
	for place, function := range u.uses {
		if function.name == name {
			places = append(places, runtime.Pos{File: u.program.Filename(), Line: int(place.Line), Column: int(place.Column)})
		}
	}
	slices.SortFunc(places, func(a, b runtime.Pos) int { return a.Line - b.Line })
	return places
}

// Mentions reports whether the file names a predeclared value anywhere.
func (u *Unit) Mentions(name string) bool { return u.mentioned[name] }
