package starlarkapi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Builtin describes a function of the language. Arguments are checked against the description, and
// help, editors and the reference page are made from it.
type Builtin struct {
	// Name is "file", or "cidr.host" for a member of a module.
	Name string
	// Group is the heading that it is listed under.
	Group string
	// Doc is Markdown. Its first sentence is a summary.
	Doc     string
	Params  []Param
	Returns string
	// Attributes describes the attributes of the result.
	Attributes []Param
	Example    string
	// Method says that the part of Name before the dot stands for a value, as in "resource.provision".
	Method bool
	// TestOnly says that only files named *_test.star have it.
	TestOnly bool
	// Run is called with arguments that fit Params. It must have no effect but on the Call.
	Run func(*Call) (starlark.Value, error)

	// pure says that Run needs no evaluation, so that a deferred function may call it.
	pure bool
	// standIn, if not nil, gives the result of a call whose error has been reported.
	standIn func(runtime.Pos) starlark.Value
	// value, if not nil, is what Name stands for, instead of a function.
	value starlark.Value
}

// Param describes a parameter or an attribute.
type Param struct {
	Name     string
	Type     Type
	Passing  Passing
	Required bool
	// Default is as a script would write it, and only for help.
	Default string
	Doc     string
	// Choices, if not empty, lists the strings that are allowed.
	Choices []string
	// Secret makes the argument a secret.
	Secret bool
	// Immediate refuses an argument that is deferred or secret.
	Immediate bool

	// notPath, if not empty, refuses a path where a file's content is meant, and says what to write.
	notPath string
}

// Passing says how an argument is given.
type Passing uint8

// The ways to give an argument.
const (
	Either       Passing = iota // by position or by name
	Positional                  // by position only
	Keyword                     // by name only
	Rest                        // takes the other positional arguments, as *args does
	RestKeywords                // takes the other named arguments, as **kwargs does
)

// Builtins describes the language's own functions, in the order of the reference page.
func Builtins() []Builtin {
	var all []Builtin
	for _, group := range []struct {
		name     string
		builtins []Builtin
	}{
		{"Resources", slices.Concat(resourceBuiltins(), providerBuiltins(), moduleBuiltins())},
		{"Tasks and steps", slices.Concat(taskBuiltins(), stepBuiltins())},
		{"Connections", connectionBuiltins()},
		{"Inputs, outputs and state", slices.Concat(variableBuiltins(), valueBuiltins(), stateBuiltins())},
		{"Files", slices.Concat(fileBuiltins(), templateBuiltins())},
		{"Helpers", slices.Concat(encodingBuiltins(), cidrBuiltins(), helperBuiltins())},
		{"Tests", testBuiltins()},
	} {
		for _, builtin := range group.builtins {
			builtin.Group = group.name
			all = append(all, builtin)
		}
	}
	return all
}

// language is the builtins of one project, as Starlark values.
type language struct {
	all      []Builtin
	names    starlark.StringDict
	testOnly starlark.StringDict
	methods  map[string]*Builtin
}

func newLanguage(extra []Builtin) (*language, error) {
	l := &language{all: append(Builtins(), extra...), names: starlark.StringDict{}, testOnly: starlark.StringDict{}, methods: map[string]*Builtin{}}
	for i := range l.all {
		if err := l.add(&l.all[i]); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *language) add(builtin *Builtin) error {
	names, name, value := l.names, builtin.Name, builtin.value
	switch {
	case value == nil && builtin.Run == nil:
		return fmt.Errorf("the builtin %s has no Run", name)
	case builtin.Method:
		l.methods[name] = builtin
		return nil
	case builtin.TestOnly:
		names = l.testOnly
	}
	if moduleName, member, ok := strings.Cut(name, "."); ok {
		if !names.Has(moduleName) {
			names[moduleName] = &starlarkstruct.Module{Name: moduleName, Members: starlark.StringDict{}}
		}
		module, ok := names[moduleName].(*starlarkstruct.Module)
		if !ok {
			return fmt.Errorf("the builtin %s cannot be added: %s is no module", name, moduleName)
		}
		names, name = module.Members, member
	}
	if names.Has(name) {
		return fmt.Errorf("there is a builtin %s already", builtin.Name)
	}
	if names[name] = value; value == nil {
		names[name] = &function{builtin: builtin, name: builtin.Name}
	}
	return nil
}

func (l *language) predeclared(forTest bool) starlark.StringDict {
	if !forTest {
		return l.names
	}
	names := maps.Clone(l.names)
	maps.Copy(names, l.testOnly)
	return names
}

// function is a Builtin as a Starlark value.
type function struct {
	builtin  *Builtin
	name     string
	receiver starlark.Value // of a method
}

func (f *function) Name() string          { return f.name }
func (f *function) String() string        { return "<built-in function " + f.name + ">" }
func (f *function) Type() string          { return "builtin_function_or_method" }
func (f *function) Freeze()               {}
func (f *function) Truth() starlark.Bool  { return true }
func (f *function) Hash() (uint32, error) { return starlark.String(f.name).Hash() }
func (f *function) HasEffect() bool       { return !f.builtin.pure }

func (f *function) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	engine := deferred.EngineOf(thread)
	result, err := engine.Survive(f.call(engine, args, kwargs))
	if result == starlark.Value(deferred.Failed) && f.builtin.standIn != nil {
		result = f.builtin.standIn(engine.Pos())
	}
	return result, err
}

func (f *function) call(engine *deferred.Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	c := &Call{function: f, engine: engine, e: evaluationOf(engine.Thread), args: args, kwargs: kwargs}
	if c.e == nil && !f.builtin.pure {
		return nil, deferred.Errorf("a function that runs later cannot call %s", f.name).Safe()
	}
	if f.name == "state" {
		c.e.stateCalled = true
	}
	c.caller, c.pos = engine.Caller()
	if err := c.bind(); err != nil {
		return nil, err
	}
	return engine.Guarded(func() (starlark.Value, error) { return f.builtin.Run(c) })
}

// helper completes the description of a pure function that looks at all of its arguments. If any
// part of them is deferred, run is called later. result is the type of its result, if that is certain.
func helper(builtin Builtin, result string, run func(*Call) (starlark.Value, error)) Builtin {
	known := builtin
	known.pure, known.Run = true, run
	op := deferred.Operation{Name: builtin.Name, Result: result, Run: (&function{builtin: &known, name: builtin.Name}).call}
	builtin.pure, builtin.Run = true, func(c *Call) (starlark.Value, error) { return c.engine.Apply(op, c.args, c.kwargs) }
	return builtin
}
