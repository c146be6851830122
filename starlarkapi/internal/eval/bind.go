package eval

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// usualParams is how many parameters are matched without taking memory from the heap.
const usualParams = 32

// bind matches the arguments to the parameters, and returns all that is wrong with them.
func (c *Call) bind() error {
	params := c.Builtin.Params
	values := make([]starlark.Value, usualParams)
	if len(params) > usualParams {
		values = make([]starlark.Value, len(params))
	}
	misplaced := errors.Join(c.bindPositional(values), c.bindKeywords(values))
	c.bound = make([]boundArgument, 0, min(len(params), len(c.Args)+len(c.Kwargs)))
	problems, failed := misplaced, false
	for i := range params {
		var err error
		if values[i] == starlark.None && params[i].Type != param.Any && !params[i].Required {
			values[i] = nil
		}
		if values[i] != nil {
			values[i], err = c.accept(&params[i], values[i])
		} else if params[i].Required && misplaced == nil { // else it is probably the misspelt one
			err = c.Errorf(params[i].Name, "%s is missing", params[i].Name).Hint(params[i].Name + ": " + params[i].Doc)
		}
		if values[i] != nil || params[i].Passing == param.Rest || params[i].Passing == param.RestKeywords {
			c.bound = append(c.bound, boundArgument{&params[i], values[i]})
		}
		if errors.Is(err, deferred.ErrReported) {
			failed = true
		} else if err != nil {
			problems = errors.Join(problems, err)
		}
	}
	if problems != nil || !failed {
		return problems
	}
	return deferred.ErrReported
}

// BindInner checks named values against the parameters of builtin, as if they were the arguments of a
// call of name at pos, and returns that call.
func (c *Call) BindInner(builtin *Builtin, name string, pos runtime.Pos, kwargs []starlark.Tuple) (*Call, error) {
	inner := &Call{Builtin: builtin, Name: name, Engine: c.Engine, Eval: c.Eval, Pos: pos, Kwargs: kwargs}
	if pos == c.Pos && len(c.Builtin.Params) == 0 {
		inner.caller = c.caller // its keywords are written in the call itself
	}
	return inner, inner.bind()
}

func (c *Call) bindPositional(values []starlark.Value) error {
	params := c.Builtin.Params
	for i, argument := range c.Args {
		switch {
		case i < len(params) && params[i].Passing <= param.Positional:
			values[i] = argument
		case i < len(params) && params[i].Passing == param.Rest:
			c.Rest = c.Args[i:]
			return nil
		default:
			return c.Errorf("", "got %d arguments without a name, and takes at most %d", len(c.Args), i).
				Hint("put several items in a list, and give options by name; see `starprov doc " + c.Builtin.Name + "`")
		}
	}
	return nil
}

func (c *Call) bindKeywords(values []starlark.Value) error {
	params := c.Builtin.Params
	takesAny := len(params) > 0 && params[len(params)-1].Passing == param.RestKeywords
	var problems []error
	for _, pair := range c.Kwargs {
		name := string(pair[0].(starlark.String))
		i := slices.IndexFunc(params, func(p param.Param) bool {
			return p.Name == name && (p.Passing == param.Either || p.Passing == param.Keyword)
		})
		switch {
		case i >= 0 && values[i] != nil, i < 0 && slices.ContainsFunc(c.Keywords, func(other starlark.Tuple) bool { return other[0] == pair[0] }):
			problems = append(problems, c.Errorf(name, "%s is given twice", name).Hint("remove one of them"))
		case i >= 0:
			values[i] = pair[1]
		case takesAny:
			c.Keywords = append(c.Keywords, pair)
		default:
			problems = append(problems, c.unknownKeyword(name))
		}
	}
	return errors.Join(problems...)
}

// synonyms gives our names for arguments that other tools call otherwise.
var synonyms = map[string]string{
	"inline": "commands", "command": "commands", "cmd": "commands", "environment": "env", "working_dir": "cwd", "chdir": "cwd",
	"become": "sudo", "src": "source", "dest": "destination", "username": "user", "bastion_host": "jump", "description": "help",
	"sensitive": "secret", "provisioner": "provision", "key_file": "private_key_file", "triggers_replace": "triggers",
}

func (c *Call) unknownKeyword(name string) error {
	var names []string
	for _, parameter := range c.Builtin.Params {
		if parameter.Passing == param.Positional && parameter.Name == name {
			return c.Errorf(name, "%s cannot be given by name", name).Hint("give the value alone, without `" + name + " =`")
		} else if parameter.Passing == param.Either || parameter.Passing == param.Keyword {
			names = append(names, parameter.Name)
		}
	}
	problem := c.Errorf(name, "there is no argument %s", name).Hint("it takes " + cmp.Or(strings.Join(names, ", "), "none by name"))
	if deferred.IsStandard(c.Pos) { // the function that the script called has passed on what it did not know
		_, callee := c.Engine.StandardCall()
		own := deferred.ParametersOf(callee)
		problem.Summary = callee.Name() + ": there is no argument " + name
		names = append(own, names...)
		problem.Diagnostic.Hint = "it takes " + strings.Join(own, ", ") + ", and the options of " + c.Name
	}
	if slices.Contains(names, synonyms[name]) {
		name = synonyms[name]
	} else if name == "count" || name == "for_each" {
		return problem.Hint("use a loop")
	}
	return problem.Hint(runtime.DidYouMean(name, names))
}

// accept checks one argument, and returns it as the builtin gets it.
func (c *Call) accept(parameter *param.Param, v starlark.Value) (_ starlark.Value, err error) {
	v, err = deferred.Resolved(v)
	if err != nil {
		return nil, err
	}
	later, isDeferred := v.(*deferred.Value)
	if later == deferred.Failed {
		return nil, deferred.ErrReported
	}
	if isDeferred && parameter.Immediate {
		v, err = deferred.Known(v, "the "+parameter.Name+" of "+c.Name)
		if err != nil {
			return nil, c.Place(parameter.Name, err)
		}
	}
	if problem := parameter.Check(v); problem != nil {
		return nil, c.Errorf(parameter.Name, "%s %s", parameter.Name, problem.Summary).Hint(problem.Diagnostic.Hint)
	}
	if _, isPath := v.(deferred.Path); isPath && parameter.NotPath != "" {
		return nil, c.Errorf(parameter.Name, "%s is a path, not the file's content", parameter.Name).Hint(parameter.NotPath + "; for the path's own text, use str(path)")
	}
	if parameter.Secret && v != starlark.String("") {
		return c.Eval.Secret(v)
	}
	return v, nil
}

// Errorf returns an error of the call, placed at the named argument if that is written out.
func (c *Call) Errorf(argument, format string, args ...any) *deferred.Problem {
	problem := deferred.Errorf(c.Name+": "+format, args...).At(c.PosOf(argument))
	problem.Argument = argument
	return problem
}

// Place puts an error that has no place yet at the named argument.
func (c *Call) Place(argument string, err error) error {
	if problem, ok := errors.AsType[*deferred.Problem](err); ok && problem.Pos.File == "" {
		problem.Pos = c.PosOf(argument)
		problem.Argument = argument
	}
	return err
}

// PosOf returns where the named argument is written, or else where the call is.
func (c *Call) PosOf(argument string) runtime.Pos {
	if c.caller == nil || argument == "" {
		return c.Pos
	}
	site := deferred.UnitOf(c.caller).CallAt(c.Pos)
	for _, keyword := range site.Keywords {
		if keyword.Name == argument {
			return deferred.PosOf(keyword.NamePos)
		}
	}
	if i := c.index(argument); i >= 0 && i < len(site.Positional) {
		return deferred.PosOf(site.Positional[i])
	}
	return c.Pos
}
