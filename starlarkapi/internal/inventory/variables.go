package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/files"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
)

// Variables is a host's variables as a script sees them: a dict that cannot be changed, whose items
// are resolved when they are read. It is a [files.HostVariables].
type Variables struct {
	host   *Host
	engine *deferred.Engine // that asked for them
	whole  *starlark.Dict   // once all have been resolved
}

var _ files.HostVariables = (*Variables)(nil)

// Variables returns the host's variables.
func (h *Host) Variables(engine *deferred.Engine) *Variables {
	return &Variables{host: h, engine: engine}
}

// read returns a variable's value, or nil if the host has none of that name.
func (h *Host) read(engine *deferred.Engine, name string) (starlark.Value, error) {
	n := h.variable(name)
	switch {
	case n == nil:
		return nil, nil
	case n.isPlain():
		return n.constant, nil
	}
	value, err := (&reading{engine: engine}).forScript(h, name, n)
	if fault, ok := errors.AsType[*jinja.Error](err); ok {
		problem, _ := errors.AsType[*deferred.Problem](fault.Cause)
		own := *problem
		own.Notes = slices.Clip(own.Notes)
		return nil, own.Hint(h.MissingHint(fault.Variable)).Note(engine.Pos(), "while reading "+name+" of "+h.Name)
	}
	return value, err
}

// forScript gives a frozen value in which each secret is a deferred value of its own.
func (r *reading) forScript(h *Host, variable string, n *node) (starlark.Value, error) {
	if n.isPlain() {
		return n.constant, nil
	}
	if err := r.engine.Charge(10); err != nil {
		return nil, err
	}
	if n.shape != scalar {
		value, err := n.build(func(item *node) (starlark.Value, error) { return r.forScript(h, variable, item) })
		if err == nil {
			value.Freeze()
		}
		return value, err
	}
	result, err := r.scalar(view{Host: h}, variable, n)
	if err != nil {
		return nil, err
	}
	return result.taint.mark(r.engine, result.value)
}

// MissingHint implements [files.HostVariables].
func (v *Variables) MissingHint(name string) string { return v.host.MissingHint(name) }

// MissingHint says what to do about a variable that the host lacks. It is empty if name is.
func (h *Host) MissingHint(name string) string {
	if name == "" {
		return ""
	}
	if isOfPlay(name) {
		return "there is no play; name a group, as in groups.web, or pass " + name + " to jinja"
	}
	if near := runtime.DidYouMean(name, append(h.variableNames(), addedNames...)); near != "" {
		return near
	}
	if strings.HasPrefix(name, "ansible_") {
		return "the inventory does not set it for " + h.Name + "; if it is one of Ansible's facts, pass it to jinja, as in ansible_facts = host.facts"
	}
	return "set it for " + h.Name + " in the inventory, or in group_vars or host_vars; a role's defaults are read with inventory(defaults = ...)"
}

// Identity implements [files.HostVariables].
func (v *Variables) Identity() string { return fmt.Sprintf("%p", v.host) }

// Render implements [files.HostVariables].
func (v *Variables) Render(engine *deferred.Engine, given files.Lookup, render func(files.Lookup) (string, error)) (starlark.Value, error) {
	r := &reading{engine: engine, given: given}
	text, err := render(r.lookupFor(view{Host: v.host}))
	switch {
	case err == nil || r.taint.lock != nil:
		return r.taint.mark(engine, starlark.String(text))
	case r.taint.isSecret:
		return nil, deferred.Redacted(err, "jinja")
	}
	return nil, err
}

// Resolve implements [deferred.LazyDict].
func (v *Variables) Resolve() (*starlark.Dict, error) {
	if v.whole != nil {
		return v.whole, nil
	}
	names := v.host.variableNames()
	whole := starlark.NewDict(len(names))
	for _, name := range names {
		value, err := v.host.read(v.engine, name)
		if err != nil {
			return nil, err
		}
		_ = whole.SetKey(starlark.String(name), value) // the keys are strings
	}
	whole.Freeze()
	v.whole = whole
	return whole, nil
}

// Fields implements [deferred.Object].
func (v *Variables) Fields() ([]string, bool) {
	return append(v.host.variableNames(), "get", "items", "keys", "values"), true
}

// Field implements [deferred.Object]. As for a dict, the methods come first.
func (v *Variables) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	switch name {
	case "get":
		return starlark.NewBuiltin(name, v.get), nil
	case "keys":
		return starlark.NewBuiltin(name, v.keys), nil
	case "items", "values":
		whole, err := v.Resolve()
		if err != nil {
			return nil, err
		}
		return engine.Attribute(whole, name)
	}
	return v.Item(engine, name)
}

// Item implements [deferred.IndexedObject].
func (v *Variables) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	value, err := v.host.read(engine, name)
	if value != nil || err != nil {
		return value, err
	}
	if missing := v.host.lock(); missing != nil {
		return missing.value, nil
	}
	return nil, deferred.Errorf("%s has no variable %s", v.host.Name, name).Hint(v.host.MissingHint(name))
}

func (v *Variables) get(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var name string
	var fallback starlark.Value = starlark.None
	if err := starlark.UnpackPositionalArgs("get", args, kwargs, 1, &name, &fallback); err != nil {
		return nil, err
	}
	engine := deferred.EngineOf(thread)
	value, err := v.host.read(engine, name)
	if value == nil {
		value = fallback
	}
	return engine.ReportAndGoOn(value, err)
}

func (v *Variables) keys(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	names := slices.Collect(Strings(v.host.variableNames()).Elements())
	return starlark.NewList(names), starlark.UnpackPositionalArgs("keys", args, kwargs, 0)
}

// Has implements [deferred.LazyDict].
func (v *Variables) Has(key starlark.Value) (bool, error) {
	name, isName := key.(starlark.String)
	return isName && v.host.variable(string(name)) != nil, nil
}

// Get implements [starlark.Mapping].
func (v *Variables) Get(key starlark.Value) (starlark.Value, bool, error) {
	if v.whole != nil {
		return v.whole.Get(key)
	}
	name, _ := starlark.AsString(key)
	value, err := v.host.read(v.engine, name)
	return value, value != nil, err
}

// Items implements [starlark.IterableMapping].
func (v *Variables) Items() []starlark.Tuple { return deferred.MustResolve(v).Items() }

// Iterate implements [starlark.Iterable].
func (v *Variables) Iterate() starlark.Iterator { return Strings(v.host.variableNames()).Iterate() }

// Len implements [starlark.Sequence].
func (v *Variables) Len() int { return len(v.host.variableNames()) }

func (v *Variables) String() string {
	whole, err := v.Resolve()
	if err != nil {
		return v.host.Name + ".vars"
	}
	return whole.String()
}

// Type implements [starlark.Value]. Scripts see "dict", which the interpreter would take for its own.
func (v *Variables) Type() string { return "variables" }

// Freeze implements [starlark.Value].
func (v *Variables) Freeze() {}

// Truth implements [starlark.Value].
func (v *Variables) Truth() starlark.Bool { return v.Len() > 0 }

// Hash implements [starlark.Value], by refusing.
func (v *Variables) Hash() (uint32, error) { return 0, errors.New("unhashable type: dict") }
