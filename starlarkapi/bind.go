package starlarkapi

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// bind matches the arguments to the parameters, and returns all that is wrong with them.
func (c *Call) bind() error {
	params := c.function.builtin.Params
	c.values = make([]starlark.Value, len(params))
	misplaced := errors.Join(c.bindPositional(), c.bindKeywords())
	problems, failed := misplaced, false
	for i := range params {
		var err error
		if c.values[i] == starlark.None && params[i].Type != TypeAny && !params[i].Required {
			c.values[i] = nil
		}
		if c.values[i] != nil {
			c.values[i], err = c.accept(&params[i], c.values[i])
		} else if params[i].Required && misplaced == nil { // else it is probably the misspelt one
			err = c.errorf(params[i].Name, "%s is missing", params[i].Name).Hint(params[i].Name + ": " + params[i].Doc)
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

func (c *Call) bindPositional() error {
	params := c.function.builtin.Params
	for i, argument := range c.args {
		switch {
		case i < len(params) && params[i].Passing <= Positional:
			c.values[i] = argument
		case i < len(params) && params[i].Passing == Rest:
			c.rest = c.args[i:]
			return nil
		default:
			return c.errorf("", "got %d arguments without a name, and takes at most %d", len(c.args), i).
				Hint("put several items in a list, and give options by name; see `starprov doc " + c.function.builtin.Name + "`")
		}
	}
	return nil
}

func (c *Call) bindKeywords() error {
	params := c.function.builtin.Params
	takesAny := len(params) > 0 && params[len(params)-1].Passing == RestKeywords
	var problems []error
	for _, pair := range c.kwargs {
		name := string(pair[0].(starlark.String))
		i := slices.IndexFunc(params, func(p Param) bool { return p.Name == name && (p.Passing == Either || p.Passing == Keyword) })
		switch {
		case i >= 0 && c.values[i] != nil, i < 0 && slices.ContainsFunc(c.keywords, func(other starlark.Tuple) bool { return other[0] == pair[0] }):
			problems = append(problems, c.errorf(name, "%s is given twice", name).Hint("remove one of them"))
		case i >= 0:
			c.values[i] = pair[1]
		case takesAny:
			c.keywords = append(c.keywords, pair)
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
	for _, param := range c.function.builtin.Params {
		if param.Passing == Positional && param.Name == name {
			return c.errorf(name, "%s cannot be given by name", name).Hint("give the value alone, without `" + name + " =`")
		} else if param.Passing == Either || param.Passing == Keyword {
			names = append(names, param.Name)
		}
	}
	problem := c.errorf(name, "there is no argument %s", name).Hint("it takes " + cmp.Or(strings.Join(names, ", "), "none by name"))
	if deferred.IsStandard(c.pos) { // the function that the script called has passed on what it did not know
		_, callee := c.engine.StandardCall()
		own := deferred.ParametersOf(callee)
		problem.Summary, names = callee.Name()+": there is no argument "+name, append(own, names...)
		problem.Diagnostic.Hint = "it takes " + strings.Join(own, ", ") + ", and the options of " + c.function.name
	}
	if slices.Contains(names, synonyms[name]) {
		name = synonyms[name]
	} else if name == "count" || name == "for_each" {
		return problem.Hint("use a loop")
	}
	return problem.Hint(runtime.DidYouMean(name, names))
}

// accept checks one argument, and returns it as the builtin gets it.
func (c *Call) accept(param *Param, v starlark.Value) (_ starlark.Value, err error) {
	later, isDeferred := v.(*deferred.Value)
	if later == deferred.Failed {
		return nil, deferred.ErrReported
	}
	if isDeferred && param.Immediate {
		if v, err = deferred.Known(v, "the "+param.Name+" of "+c.function.name); err != nil {
			return nil, c.place(param.Name, err)
		}
	}
	if problem := param.check(v); problem != nil {
		return nil, c.errorf(param.Name, "%s %s", param.Name, problem.Summary).Hint(problem.Diagnostic.Hint)
	}
	if _, isPath := v.(deferred.Path); isPath && param.notPath != "" {
		return nil, c.errorf(param.Name, "%s is a path, not the file's content", param.Name).Hint(param.notPath + "; for the path's own text, use str(path)")
	}
	if param.Secret && v != starlark.String("") {
		return c.e.secret(v)
	}
	return v, nil
}

// errorf returns an error of the call, placed at the named argument if that is written out.
func (c *Call) errorf(argument, format string, args ...any) *deferred.Problem {
	problem := deferred.Errorf(c.function.name+": "+format, args...).At(c.posOf(argument))
	problem.Argument = argument
	return problem
}

// place puts an error that has no place yet at the named argument.
func (c *Call) place(argument string, err error) error {
	if problem, ok := errors.AsType[*deferred.Problem](err); ok && problem.Pos.File == "" {
		problem.Pos, problem.Argument = c.posOf(argument), argument
	}
	return err
}

func (c *Call) posOf(argument string) runtime.Pos {
	if c.caller == nil || argument == "" {
		return c.pos
	}
	site := deferred.UnitOf(c.caller).CallAt(c.pos)
	for _, keyword := range site.Keywords {
		if keyword.Name == argument {
			return deferred.PosOf(keyword.NamePos)
		}
	}
	if i := c.index(argument); i >= 0 && i < len(site.Positional) {
		return deferred.PosOf(site.Positional[i])
	}
	return c.pos
}
