package eval

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// lastResult is the name under which the console keeps the value of the latest expression.
const lastResult = "_"

// Console runs what a user types, after a script and with its names.
type Console struct {
	Program *runtime.Program
	script  *Evaluation
	names   starlark.StringDict
	entries int
}

// OpenConsole evaluates a script.
func OpenConsole(ctx context.Context, script string, options Options) (*Console, error) {
	options.keepsLoads = true
	e, globals, err := RunFrozen(ctx, script, options)
	if err != nil {
		return nil, err
	}
	return &Console{Program: e.Program(), script: e, names: maps.Clone(globals)}, nil
}

// Enter runs statements, and returns the value of the last if that is an expression.
func (c *Console) Enter(ctx context.Context, text string) (answer *runtime.Expr, err error) {
	c.entries++
	e := c.script.Child(ctx)
	e.inConsole = true
	file := &scriptFile{at: source.Location{Path: e.Project.script}, name: fmt.Sprintf("<input %d>", c.entries)}
	hasResult, err := c.compile(file, text)
	if err == nil {
		err = e.Engine.Run(func() error {
			if err := e.execute(file); err != nil || !hasResult {
				return err
			}
			answer, err = e.answerOf(file.globals[lastResult])
			return err
		})
	}
	if err == nil {
		err = refuseDeclarations(&e.Declared)
	}
	if err := e.Finish(err); err != nil {
		return nil, err
	}
	maps.Copy(c.names, file.globals)
	return answer, nil
}

func (c *Console) compile(file *scriptFile, text string) (hasResult bool, err error) {
	p := c.script.Project
	file.text, err = source.DecodeScript(file.name, []byte(text))
	if err != nil {
		return false, err
	}
	p.scripts[file.name] = file
	options := source.FileOptions()
	options.LoadBindsGlobally = true
	tree, err := options.Parse(file.name, file.text, 0)
	if err == nil {
		hasResult = keepResult(tree)
		names := maps.Clone(p.language.names)
		maps.Copy(names, c.names)
		file.unit, err = deferred.Compile(tree, names)
	}
	return hasResult, syntaxErrors(err, file.text)
}

// keepResult turns a last statement that is an expression into an assignment to lastResult.
func keepResult(tree *syntax.File) bool {
	if len(tree.Stmts) == 0 {
		return false
	}
	last := &tree.Stmts[len(tree.Stmts)-1]
	expression, found := (*last).(*syntax.ExprStmt)
	found = found && !isPrint(expression.X)
	if found {
		start := syntax.Start(expression)
		*last = &syntax.AssignStmt{Op: syntax.EQ, OpPos: start, LHS: &syntax.Ident{NamePos: start, Name: lastResult}, RHS: expression.X}
	}
	return found
}

func isPrint(expression syntax.Expr) bool {
	call, isCall := expression.(*syntax.CallExpr)
	if !isCall {
		return false
	}
	name, isName := call.Fn.(*syntax.Ident)
	return isName && name.Name == "print"
}

// answerOf gives a resource as all its attributes. Whatever else is no data stands as its label.
func (e *Evaluation) answerOf(result starlark.Value) (*runtime.Expr, error) {
	if handle, ok := result.(Waitable); ok {
		if resource, isResource := handle.Declaration().(*runtime.Resource); isResource {
			return runtime.Attribute(resource.Pos, resource, program.AllAttributes), nil
		}
	}
	data, err := e.Engine.Transform(result, func(v starlark.Value) (starlark.Value, error) {
		switch v.(type) {
		case *deferred.Value:
			return v, nil
		case deferred.Object, starlark.Callable, *starlarkstruct.Module:
			return starlark.String(v.String()), nil
		}
		return v, nil
	})
	if err != nil {
		return nil, err
	}
	return e.Engine.ToExpr(data)
}

// refuseDeclarations lets only providers and data sources pass, since nothing will apply the rest.
func refuseDeclarations(declared *runtime.Declarations) error {
	isManaged := func(r *runtime.Resource) bool { return !r.Data }
	rules := len(declared.Requirements) + len(declared.Policies) + len(declared.Forgotten)
	if len(declared.Tasks)+len(declared.Outputs)+len(declared.Moves)+rules == 0 && !slices.ContainsFunc(declared.Resources, isManaged) {
		return nil
	}
	return &runtime.Diagnostic{Summary: "this declares something, and the console only reads", Hint: "declare it in the script, and apply that"}
}
