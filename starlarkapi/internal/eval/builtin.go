package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// Builtin is a function of the language. Package starlarkapi describes the fields up to Run.
type Builtin struct {
	Name       string
	Group      string
	Doc        string
	Params     []param.Param
	Returns    string
	Attributes []param.Param
	Example    string
	Method     bool
	TestOnly   bool
	Run        func(*Call) (starlark.Value, error)

	// Pure says that Run needs no evaluation, so that a deferred function may call it.
	Pure bool
	// StandIn, if not nil, gives the result of a call whose error has been reported.
	StandIn func(runtime.Pos) starlark.Value
	// Value, if not nil, is what Name stands for, instead of a function.
	Value starlark.Value
	// Yields marks a name that came after the first release. A program that adds the same name keeps it,
	// and then only the built-in library sees this builtin.
	Yields bool
	// SpreadsLazily says that a deferred.LazyDict after ** arrives as it is, under deferred.LazyKeyword.
	SpreadsLazily bool
}

// ExampleInTask makes an Example of a step, by putting it in a task. Alone, it would be an error.
func ExampleInTask(step string) string {
	return "loopback.instance(\"web\").provision(\"setup\", [\n    " + step + ",\n])"
}

// Family is a set of builtins that belong together. It holds no state: see [Local].
type Family interface {
	// Group is the heading that help and the reference list the builtins under.
	Group() string
	Builtins() []Builtin
}

// Join returns the builtins of the families, in order, each with its Group.
func Join(families ...Family) []Builtin {
	var all []Builtin
	for _, family := range families {
		for _, builtin := range family.Builtins() {
			builtin.Group = family.Group()
			all = append(all, builtin)
		}
	}
	return all
}

// language is the builtins of one project, as Starlark values.
type language struct {
	names    starlark.StringDict
	testOnly starlark.StringDict
	methods  map[string]*Builtin
	// yielded holds the language's own builtins whose names a program has taken.
	yielded starlark.StringDict
}

func newLanguage(builtins []Builtin) (*language, error) {
	l := &language{names: starlark.StringDict{}, testOnly: starlark.StringDict{}, methods: map[string]*Builtin{}}
	l.yielded = starlark.StringDict{}
	for i := range builtins {
		name := builtins[i].Name
		takesName := func(other Builtin) bool {
			return other.Name == name || !other.Method && (isMember(other.Name, name) || isMember(name, other.Name))
		}
		if builtins[i].Yields && slices.ContainsFunc(builtins[i+1:], takesName) {
			l.keepForLibrary(builtins, i)
			continue
		}
		if err := l.add(&builtins[i]); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func isMember(name, module string) bool {
	rest, found := strings.CutPrefix(name, module)
	return found && strings.HasPrefix(rest, ".")
}

// keepForLibrary lets the built-in library see the builtin at index, with the rest of its module if it has one.
func (l *language) keepForLibrary(builtins []Builtin, index int) {
	name, _, inModule := strings.Cut(builtins[index].Name, ".")
	if !inModule {
		l.yielded[name] = &function{builtin: &builtins[index], name: name}
		return
	}
	module := &starlarkstruct.Module{Name: name, Members: starlark.StringDict{}}
	for i, builtin := range builtins {
		// The language's own builtins come first.
		if member, found := strings.CutPrefix(builtin.Name, name+"."); found && !module.Members.Has(member) {
			module.Members[member] = &function{builtin: &builtins[i], name: builtin.Name}
		}
	}
	l.yielded[name] = module
}

func (l *language) add(builtin *Builtin) error {
	names, name, value := l.names, builtin.Name, builtin.Value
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
		names = module.Members
		name = member
	}
	if names.Has(name) {
		return fmt.Errorf("there is a builtin %s already", builtin.Name)
	}
	names[name] = value
	if value == nil {
		names[name] = &function{builtin: builtin, name: builtin.Name}
	}
	return nil
}

// predeclared returns the names that a file sees.
func (l *language) predeclared(file string) starlark.StringDict {
	var more starlark.StringDict
	if source.IsTestFile(file) {
		more = l.testOnly
	} else if deferred.IsStandard(runtime.Pos{File: file}) {
		more = l.yielded
	}
	if len(more) == 0 {
		return l.names
	}
	names := maps.Clone(l.names)
	maps.Copy(names, more)
	return names
}

// Method returns the builtin with the full name given, such as "resource.provision", as a method of
// receiver. Its errors call it shownName.
func (p *Project) Method(fullName, shownName string, receiver starlark.Value) starlark.Value {
	return &function{builtin: p.language.methods[fullName], name: shownName, receiver: receiver}
}

// function is a Builtin as a Starlark value.
type function struct {
	builtin  *Builtin
	name     string
	receiver starlark.Value // of a method
}

// Receiver returns what a method is bound to, or nil.
func (f *function) Receiver() starlark.Value { return f.receiver }

func (f *function) Name() string          { return f.name }
func (f *function) String() string        { return "<built-in function " + f.name + ">" }
func (f *function) Type() string          { return "builtin_function_or_method" }
func (f *function) Freeze()               {}
func (f *function) Truth() starlark.Bool  { return true }
func (f *function) Hash() (uint32, error) { return starlark.String(f.name).Hash() }
func (f *function) HasEffect() bool       { return !f.builtin.Pure }

// SpreadsLazily implements [deferred.LazySpreader].
func (f *function) SpreadsLazily() bool { return f.builtin.SpreadsLazily }

func (f *function) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	engine := deferred.EngineOf(thread)
	result, err := engine.ReportAndGoOn(f.call(engine, args, kwargs))
	if result == starlark.Value(deferred.Failed) && f.builtin.StandIn != nil {
		result = f.builtin.StandIn(engine.Pos())
	}
	return result, err
}

func (f *function) call(engine *deferred.Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	c := &Call{Builtin: f.builtin, Name: f.name, Receiver: f.receiver, Engine: engine, Eval: Of(engine.Thread), Args: args, Kwargs: kwargs}
	if c.Eval == nil && !f.builtin.Pure {
		return nil, deferred.Errorf("a function that runs later cannot call %s", f.name).Safe()
	}
	if c.Eval != nil && c.Eval.inOperation && !MayCallInOperation(f) {
		return nil, deferred.Errorf("an operation cannot call %s", f.name).Safe()
	}
	if c.Eval != nil && c.Eval.inConsole && param.HasWord("var state", f.name) {
		return nil, deferred.Errorf("the console cannot call %s", f.name).Hint("call it in the script, and use the name that it is given there")
	}
	if f.name == "state" {
		c.Eval.stateCalled = true
	}
	c.caller, c.Pos = engine.Caller()
	if err := c.bind(); err != nil {
		return nil, err
	}
	return engine.Guarded(func() (starlark.Value, error) { return f.builtin.Run(c) })
}

// Helper completes the description of a pure function that looks at all of its arguments. If any
// part of them is deferred, run is called later. result is the type of its result, if that is certain.
func Helper(builtin Builtin, result string, run func(*Call) (starlark.Value, error)) Builtin {
	known := builtin
	known.Pure = true
	known.Run = run
	op := deferred.Operation{Name: builtin.Name, Result: result, Run: (&function{builtin: &known, name: builtin.Name}).call}
	builtin.Pure = true
	builtin.Run = func(c *Call) (starlark.Value, error) {
		return c.Engine.ApplyBound(op, c.Args, c.Kwargs, func() (starlark.Value, error) { return run(c) })
	}
	return builtin
}
