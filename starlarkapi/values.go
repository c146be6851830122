package starlarkapi

import (
	"errors"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/redact"
)

func valueBuiltins() []Builtin {
	return []Builtin{{
		Name: "output", Run: declareOutput,
		Doc: "Keeps a value in state, where `starprov output` reads it.",
		Params: []Param{
			{Name: "name", Type: TypeString, Required: true, Immediate: true, Doc: "The output's name, which no other may have."},
			{Name: "value", Required: true, Doc: "Any data, deferred or not."},
		},
		Example: `output("address", loopback.instance("web").private_ip)`,
	}, {
		Name: "secret", Returns: "the same value, as a secret", Run: func(c *Call) (starlark.Value, error) { return c.e.secret(c.Argument("value")) },
		Doc:     "Makes a value secret. It stays so through every operation, and is masked wherever it would be shown.",
		Params:  []Param{{Name: "value", Required: true, Doc: "Any data, deferred or not."}},
		Example: `file(".pgpass", content = "*:*:*:app:%s\n" % secret("hunter2"))`,
	}, {
		Name: "compute", Returns: "the result of `fn`, deferred if any of the values is", Run: compute, pure: true,
		Doc: "Calls a function once values are known, so that it can branch and loop on them. The function gets copies, and can use no other deferred value, declare nothing and read no file.",
		Params: []Param{
			{Name: "fn", Type: TypeFunction, Passing: Positional, Required: true, Doc: "Returns data."},
			{Name: "values", Passing: Rest, Doc: "The arguments of `fn`."},
			{Name: "named", Passing: RestKeywords, Doc: "More arguments of `fn`."},
		},
		Example: "web = loopback.instance(\"web\")\n" + `output("zone", compute(lambda ip: "local" if ip.startswith("127.") else "remote", web.private_ip))`,
	}}
}

func declareOutput(c *Call) (starlark.Value, error) {
	if err := c.notEmpty("name"); err != nil {
		return nil, err
	}
	value, err := c.Expr("value")
	if err != nil {
		return nil, err
	}
	c.e.declared.Outputs = append(c.e.declared.Outputs, &runtime.Output{Pos: c.pos, Name: c.text("name"), Value: value})
	return starlark.None, c.e.claim("the output "+c.text("name"), c.pos)
}

func compute(c *Call) (starlark.Value, error) {
	isDeferred, hasHandle, err := c.engine.Holds(starlark.Tuple{c.rest, dictOf(c.keywords)})
	switch {
	case err != nil:
		return nil, err
	case !isDeferred && deferred.IsStandard(c.pos):
		return checkInStandard(c)
	case !isDeferred:
		return callWithCopies(c.engine, c.args, c.kwargs)
	case hasHandle:
		return nil, c.errorf("", "a function that runs later cannot take a resource, a task or the like").Hint("pass the attributes that it needs")
	}
	if err := checkArity(c); err != nil {
		return nil, err
	}
	return c.engine.Defer(deferred.Operation{Name: "compute", Run: callWithCopies}, c.args, c.kwargs)
}

// checkInStandard is compute as the built-in library uses it, to check an argument. A fail(...) there is
// a faulty call like any other, after which evaluation goes on.
func checkInStandard(c *Call) (starlark.Value, error) {
	result, err := callWithCopies(c.engine, c.args, c.kwargs)
	if problem, ok := errors.AsType[*deferred.Problem](err); ok {
		return nil, &deferred.Problem{Diagnostic: problem.Diagnostic}
	} else if errors.Is(err, deferred.ErrReported) {
		return nil, deferred.ErrReported
	}
	return result, err
}

// checkArity finds the commonest wrong call now, rather than in the middle of an apply.
func checkArity(c *Call) error {
	fn, ok := c.Argument("fn").(*starlark.Function)
	if !ok || fn.HasVarargs() || fn.HasKwargs() {
		return nil
	}
	required, given := 0, len(c.rest)+len(c.keywords)
	for i := range fn.NumParams() {
		if fn.ParamDefault(i) == nil {
			required++
		}
	}
	if given < required || given > fn.NumParams() {
		return c.errorf("", "the function has %d parameters, and is given %d values", fn.NumParams(), given).Hint("give one value for each parameter")
	}
	return nil
}

// callWithCopies calls args[0] with the other arguments.
func callWithCopies(engine *deferred.Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	copies, err := engine.Copy(starlark.Tuple{args[1:], dictOf(kwargs)})
	if err != nil {
		return nil, err
	}
	pair := copies.(starlark.Tuple)
	return starlark.Call(engine.Thread, args[0], pair[0].(starlark.Tuple), pair[1].(*starlark.Dict).Items())
}

// secret returns v as a secret. None has nothing to hide, and stays an argument that is left out.
func (e *evaluation) secret(v starlark.Value) (starlark.Value, error) {
	isDeferred, _, err := e.engine.Holds(v)
	if err != nil || v == starlark.None {
		return v, err
	}
	if isDeferred {
		if later, ok := v.(*deferred.Value); ok && later.IsSecret() {
			return v, nil
		}
		if _, err := e.engine.ToExpr(v); err != nil {
			return nil, err
		}
		return e.engine.Defer(deferred.Operation{Name: "secret", Result: deferred.TypeOf(v), Secret: true, Run: firstArgument}, starlark.Tuple{v}, nil)
	}
	if v, err = e.engine.Copy(v); err != nil {
		return nil, err
	}
	value, err := e.engine.ToValue(v)
	if err != nil {
		return nil, err
	}
	return deferred.Intern(e.engine, e.project, "secret "+v.Type()+v.String(), func() *deferred.Value { return e.addSecret(value.Secret()) }), nil
}

func firstArgument(_ *deferred.Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	return args[0], nil
}

// addSecret declares a constant that is marked as secret.
func (e *evaluation) addSecret(value runtime.Value) *deferred.Value {
	e.declared.Secrets = append(e.declared.Secrets, value)
	e.secrets.add(value)
	return deferred.NewSecret(value)
}

// noteSecret has v masked from now on, if it is a known secret.
func (e *evaluation) noteSecret(v starlark.Value) (starlark.Value, error) {
	if later, ok := v.(*deferred.Value); ok && later.IsSecret() {
		value, _ := later.Expr().Constant()
		e.secrets.add(value)
	}
	return v, nil
}

// secretTexts hides secrets that the script also holds as plain strings.
type secretTexts struct {
	mutex    sync.Mutex
	texts    []string
	replacer *strings.Replacer // nil when out of date
}

func (s *secretTexts) add(value runtime.Value) {
	for item := range value.Items() {
		s.add(item)
	}
	if text := value.AsString(); text != "" {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.texts, s.replacer = append(s.texts, text), nil
	}
}

func (s *secretTexts) mask(text string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.texts) == 0 {
		return text
	}
	if s.replacer == nil {
		s.replacer = redact.Texts(s.texts)
	}
	return s.replacer.Replace(text)
}
