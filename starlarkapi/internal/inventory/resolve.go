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

// maxChain bounds the variables that lead to one value.
const maxChain = 200

// reading is one look at an inventory's variables.
type reading struct {
	engine *deferred.Engine
	// taint is that of what the innermost template has read so far.
	taint taint
	// open lists the templates that are being evaluated, the outermost first.
	open []openTemplate
	// given, if not nil, has the values that the call of jinja names. The host's variables see them too, so
	// what those give holds for this reading alone, and is kept in resolved.
	given    files.Lookup
	resolved resolutions
}

// view is a host as a template sees it.
type view struct {
	*Host
	// inHostvars says that it was reached through hostvars, where it has no connection.
	inHostvars bool
}

// resolutions holds what a host's templates have given.
type resolutions map[resolutionKey]*resolution

type resolutionKey struct {
	node       *node
	inHostvars bool
}

type openTemplate struct {
	host     view
	node     *node
	variable string
}

// resolution is what a template gives for one host.
type resolution struct {
	value starlark.Value
	taint taint
}

// variable finds a host's variable, or returns nil.
func (h *Host) variable(name string) *node { return view{Host: h}.variable(name) }

func (h view) sees(l *layer) bool { return !h.inHostvars || !l.isDefault }

func (h view) variable(name string) *node {
	for _, l := range h.layers {
		if found := l.values[name]; found != nil && h.sees(l) {
			return found
		}
	}
	return nil
}

// lock returns that of a file of the host's that could not be decrypted, or nil. The program is then only checked.
func (h *Host) lock() *lock {
	for _, l := range h.layers {
		if l.lock != nil {
			return l.lock
		}
	}
	return nil
}

// variableNames lists a host's variables, in the order in which they are first set.
func (h *Host) variableNames() []string { return view{Host: h}.variableNames() }

func (h view) variableNames() (names []string) {
	seen := map[string]bool{}
	for _, l := range slices.Backward(h.layers) {
		for _, name := range l.names {
			if !seen[name] && h.sees(l) {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}

// scalar resolves a scalar of a variable. Its error is a *jinja.Error. The value is nil if it is locked.
func (r *reading) scalar(h view, variable string, n *node) (resolution, error) {
	if n.template == nil {
		return resolution{n.constant, n.taint()}, nil
	}
	if len(r.open) == 0 {
		h.inventory.mutex.Lock()
		defer h.inventory.mutex.Unlock()
	}
	key := resolutionKey{n, h.inHostvars}
	resolved := &h.resolved
	if r.given != nil && !h.inHostvars {
		resolved = &r.resolved
	}
	if known := (*resolved)[key]; known != nil {
		return *known, nil
	}
	if err := r.checkNotOpen(h, variable, n); err != nil {
		return resolution{}, err
	}
	outer := r.taint
	r.taint = n.taint()
	r.open = append(r.open, openTemplate{h, n, variable})
	environment := jinja.Environment{Meter: r.engine, Lookup: r.lookupFor(h), Load: files.JinjaLoad(r.engine, h.inventory.dir)}
	value, err := jinja.Evaluate(n.template, environment)
	result := resolution{value, r.taint}
	r.open = r.open[:len(r.open)-1]
	r.taint = outer
	switch fault, failed := errors.AsType[*jinja.Error](err); {
	case result.taint.lock != nil:
		result.value = nil
	case failed:
		return resolution{taint: result.taint}, placed(fault, n, result.taint.isSecret)
	default:
		value.Freeze()
	}
	if *resolved == nil {
		*resolved = resolutions{}
	}
	(*resolved)[key] = &result
	return result, nil
}

func (r *reading) checkNotOpen(h view, variable string, n *node) error {
	first := slices.IndexFunc(r.open, func(open openTemplate) bool { return open.host == h && open.node == n })
	if first < 0 && len(r.open) < maxChain {
		return nil
	}
	problem := deferred.Errorf("the variable %s is reached through more than %d others, which is the limit", variable, maxChain)
	if first >= 0 {
		var chain []string
		for _, open := range r.open[first:] {
			chain = append(chain, open.variable)
		}
		problem = deferred.Errorf("the variable %s of %s refers to itself: %s", variable, h.Name, strings.Join(append(chain, variable), " -> ")).
			Hint("a variable cannot read a weaker value of its own name; give that value another name")
	}
	return &jinja.Error{Place: jinja.Place{File: n.pos.File, Line: n.pos.Line}, Message: problem.Summary, Safe: true, Cause: problem.At(n.pos).Safe()}
}

// placed moves the error of a variable's template to its line in the file, unless it arose in another variable.
func placed(fault *jinja.Error, n *node, isSecret bool) *jinja.Error {
	moved := *fault
	if isSecret && !moved.Safe {
		moved.Message, moved.Hint = "this failed on a secret value", "the reason is hidden, since it may quote the secret"
		moved.Safe = true
		moved.Cause = nil
	}
	if _, hasPlace := errors.AsType[*deferred.Problem](moved.Cause); hasPlace {
		return &moved
	}
	if moved.File == n.pos.File {
		moved.Line += n.pos.Line - 1
	}
	problem := deferred.Errorf("%s", moved.Message).At(runtime.Pos{File: moved.File, Line: moved.Line}).Hint(moved.Hint)
	if moved.Safe {
		problem = problem.Safe()
	}
	moved.Cause = problem
	return &moved
}

// lookupFor gives templates a host's variables, and those that Ansible adds.
func (r *reading) lookupFor(h view) func(string) (starlark.Value, error) {
	return func(name string) (starlark.Value, error) {
		if r.given != nil && !h.inHostvars {
			if value, err := r.given(name); value != nil || err != nil {
				return value, err
			}
		}
		if name == "hostvars" {
			return r.hostvars(h.inventory), nil
		}
		if name == jinja.EnvironmentVariables && h.inventory.environment != nil {
			return r.forTemplate(h, name, h.inventory.environment)
		}
		return r.lookup(h, name)
	}
}

func (r *reading) lookup(h view, name string) (starlark.Value, error) {
	if added := h.added(name); added != nil {
		return added, nil
	}
	if n := h.variable(name); n != nil {
		return r.forTemplate(h, name, n)
	}
	if missing := h.lock(); missing != nil && !jinja.IsGlobal(name) {
		return r.stopAt(missing)
	}
	if n := h.ofConnection(name); n != nil && !h.inHostvars {
		return r.forTemplate(h, name, n)
	}
	return nil, nil
}

func (r *reading) stopAt(missing *lock) (starlark.Value, error) {
	r.taint.add(taint{lock: missing})
	return nil, missing.reason
}

func (r *reading) hostvars(inv *Inventory) starlark.Value {
	return &lazyMapping{
		keys: func() starlark.Iterable { return Strings(inv.Fleet.Hosts) },
		get: func(key starlark.Value) (starlark.Value, error) {
			name, _ := starlark.AsString(key)
			h := view{inv.hostByName[name], true}
			if h.Host == nil {
				return nil, nil
			}
			return &lazyMapping{
				keys: func() starlark.Iterable { return Strings(append(h.variableNames(), addedNames...)) },
				get: func(key starlark.Value) (starlark.Value, error) {
					name, _ := starlark.AsString(key)
					return r.lookup(h, name)
				},
			}, nil
		},
	}
}

// forTemplate gives a value with its secrets in the clear, and notes that they were read. A mapping's
// items are resolved one at a time, so that one may refer to another.
func (r *reading) forTemplate(h view, variable string, n *node) (starlark.Value, error) {
	if n.isPlain() {
		return n.constant, nil
	}
	if err := r.engine.Charge(10); err != nil {
		return nil, err
	}
	switch n.shape {
	case list:
		return n.build(func(item *node) (starlark.Value, error) { return r.forTemplate(h, variable, item) })
	case mapping:
		return &lazyMapping{
			keys: func() starlark.Iterable { return starlark.Tuple(n.keys) },
			get: func(key starlark.Value) (starlark.Value, error) {
				if i := n.find(key); i >= 0 {
					return r.forTemplate(h, variable, n.items[i])
				}
				return nil, nil
			},
		}, nil
	}
	result, err := r.scalar(h, variable, n)
	if result.taint.lock != nil {
		return r.stopAt(result.taint.lock)
	}
	r.taint.add(result.taint)
	return result.value, err
}

// lazyMapping is a dict for templates, whose items are made when they are read.
type lazyMapping struct {
	keys func() starlark.Iterable
	// get returns nil for a key that is not there.
	get func(starlark.Value) (starlark.Value, error)
}

func (m *lazyMapping) String() string             { return "{...}" }
func (m *lazyMapping) Type() string               { return "mapping" }
func (m *lazyMapping) Freeze()                    {}
func (m *lazyMapping) Truth() starlark.Bool       { return true }
func (m *lazyMapping) Hash() (uint32, error)      { return 0, fmt.Errorf("unhashable type: %s", m.Type()) }
func (m *lazyMapping) Iterate() starlark.Iterator { return m.keys().Iterate() }

func (m *lazyMapping) Get(key starlark.Value) (starlark.Value, bool, error) {
	item, err := m.get(key)
	return item, item != nil, err
}

// Items leaves out what cannot be resolved. Templates read a key at a time, and so get its error.
func (m *lazyMapping) Items() (items []starlark.Tuple) {
	for key := range starlark.Elements(m.keys()) {
		if item, found, _ := m.Get(key); found {
			items = append(items, starlark.Tuple{key, item})
		}
	}
	return items
}
