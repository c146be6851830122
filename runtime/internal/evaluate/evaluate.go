// Package evaluate computes a program's Exprs and resolves its connections, from whatever is known of
// its resources and tasks.
package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/quiet"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/tunnel"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Facts is where an evaluator learns what Exprs read.
type Facts interface {
	View(ctx context.Context, r *program.Resource) View
	// Results returns nil while a task's results are not known.
	Results(t *program.Task) Results
	// MayRead reports whether a ReadFiles can read its file now, and fails if it must not.
	MayRead(ctx context.Context, x *program.Expr, inputs []value.Value) (bool, error)
}

// Results holds what a task gave.
type Results = map[program.TaskField]value.Value

// View is a resource as its readers see it.
type View struct {
	Attributes value.Value
	Triggers   []trigger.Trigger
	// Life is empty while it is not known which life that will be.
	Life string
	// Addresses lists the hosts and ports that an instance has had in this life, the earliest first. It is
	// empty if it has never moved.
	Addresses []trigger.Trigger
}

// All returns the attributes, with those that the triggers make.
func (v View) All() value.Value {
	all := values.OrEmptyMap(v.Attributes)
	var names []string
	for _, t := range v.Triggers {
		name, _, _ := strings.Cut(t.Path, ".")
		names = append(names, name)
	}
	for _, name := range slices.Compact(names) {
		if attribute, _ := trigger.Attribute(v.Triggers, name); !values.IsEmpty(attribute) {
			all = value.With(all, name, attribute)
		}
	}
	return all
}

// UnknownView is a resource of which nothing is known.
var UnknownView = View{Attributes: value.Unknown()}

// Evaluator computes Exprs on demand, and those that several use only once. It may be used
// concurrently, and must not be asked for an Expr before what that waits for is done.
type Evaluator struct {
	Facts      Facts
	Secrets    *vault.Vault
	Expansions graph.Expansions
	Functions  program.FunctionCaller
	// Tunnels, if nil, leaves the ports of tunnels unknown.
	Tunnels *tunnel.Set
	// TypeOf gives the value of a [program.TypeOf].
	TypeOf func(context.Context, *program.Resource) value.Value
	// IsShared, if not nil, says which Exprs are worth keeping the value of.
	IsShared func(*program.Expr) bool
	// FileReads, if not nil, keeps what was read from files, so that an apply uses what its plan showed.
	FileReads *FileReads
	// Mocked makes an attribute that a view lacks unknown, instead of null.
	Mocked bool
	// Keyless makes an encrypted value whose key is missing unknown, instead of an error.
	Keyless bool
	// Apply is set once changes are being made.
	Apply *program.Apply
	// TakesExamples puts an Example's stand-in in the place of a value that is not known.
	TakesExamples bool

	memo      sync.Map // *program.Expr to func() (value.Value, error)
	hostReads sync.Map // *program.Expr to func() []*program.Resource
}

// FileReads holds the results of ReadFiles. The zero FileReads is empty.
type FileReads struct {
	results sync.Map // fileRead to value.Value
}

type fileRead struct {
	expr   *program.Expr
	inputs value.Digest
}

// Value returns what x is, as far as that is known.
func (e *Evaluator) Value(ctx context.Context, x *program.Expr) (value.Value, error) {
	if v, ok := x.Constant(); ok {
		e.Secrets.Hide(v)
		return v, nil
	}
	op := program.PartsOf(x).Op
	if op == program.OpAttribute || op == program.OpTaskResult || e.IsShared != nil && !e.IsShared(x) {
		return e.compute(ctx, x)
	}
	once, ok := e.memo.Load(x)
	if !ok {
		once, _ = e.memo.LoadOrStore(x, sync.OnceValues(func() (value.Value, error) { return e.compute(ctx, x) }))
	}
	return once.(func() (value.Value, error))()
}

func (e *Evaluator) compute(ctx context.Context, x *program.Expr) (value.Value, error) {
	parts := program.PartsOf(x)
	inputs := make([]value.Value, len(parts.Inputs))
	known := true
	for i, input := range parts.Inputs {
		v, err := e.Value(ctx, input)
		if err != nil {
			return value.Value{}, err
		}
		inputs[i] = v
		known = known && v.IsKnown()
	}
	switch parts.Op {
	case program.OpList:
		return value.List(inputs...), nil
	case program.OpMap:
		return value.MapFrom(parts.Keys, inputs), nil
	case program.OpModuleField:
		return inputs[0], nil
	case program.OpExample:
		if e.TakesExamples && !known {
			return parts.Value.SecretLike(inputs...), nil
		}
		return inputs[0], nil
	case program.OpAttribute:
		return e.attribute(ctx, parts), e.checkOutput(ctx, parts)
	case program.OpTaskResult:
		if own, found := e.ownFacts(ctx, parts.Target.(*program.Task)); found {
			return own, nil
		}
		return e.taskResult(parts)
	case program.OpModuleResult:
		if expansion := e.Expansions[parts.Target.(*program.Module)]; expansion != nil {
			return e.moduleResult(ctx, parts, expansion.Results)
		}
	case program.OpLife:
		return e.life(ctx, x), nil
	case program.OpTunnelPort:
		return e.tunnelPort(ctx, x, inputs)
	case program.OpReadFiles:
		return e.readFiles(ctx, x, inputs)
	case program.OpPartial:
		return e.partial(ctx, parts, inputs)
	case program.OpType:
		return e.TypeOf(ctx, parts.Typed), nil
	case program.OpCall:
		if known {
			return e.call(ctx, parts, inputs)
		}
	}
	return unknown(x, inputs), nil
}

func unknown(x *program.Expr, inputs []value.Value) value.Value {
	return value.UnknownFrom(fmt.Sprintf("%p", x)).SecretLike(inputs...)
}

func (e *Evaluator) readFiles(ctx context.Context, x *program.Expr, inputs []value.Value) (value.Value, error) {
	parts, all := program.PartsOf(x), value.List(inputs...)
	var read fileRead
	if e.FileReads != nil && all.IsKnown() {
		read = fileRead{x, value.DigestOf(all)}
		if known, ok := e.FileReads.results.Load(read); ok {
			return known.(value.Value), nil
		}
	}
	ready, err := e.Facts.MayRead(ctx, x, inputs)
	if err != nil {
		return value.Value{}, problem.Locate(err, "", parts.Pos, nil)
	}
	if !ready || !all.IsKnown() {
		return unknown(x, inputs), nil
	}
	result, err := e.call(ctx, parts, inputs)
	if err == nil && e.FileReads != nil && result.IsKnown() {
		e.FileReads.results.Store(read, result)
	}
	return result, err
}

func (e *Evaluator) call(ctx context.Context, parts *program.Parts, inputs []value.Value) (value.Value, error) {
	result, err := parts.Compute(program.WithFunctions(e.Apply.Attach(ctx), e.Functions), inputs)
	if e.Keyless && errors.Is(err, encrypted.ErrNoKey) {
		return value.Unknown().Secret(), nil
	}
	if err != nil {
		return value.Value{}, problem.Locate(err, "", parts.Pos, nil)
	}
	if result.IsSecret() && !value.List(inputs...).HasSecret() {
		e.Secrets.HideRoot(result)
	}
	addsNoSecret := !result.HasSecret()
	if value.SecrecyOf(result) == value.OfInputs() {
		addsNoSecret = true
		result = value.Unmarked(result).Secret()
	}
	result = e.Secrets.Derive(result, inputs)
	if addsNoSecret {
		e.Secrets.NoteOrigin(result, inputs)
	} else {
		e.Secrets.NoteNewSecret(result)
	}
	e.Secrets.Hide(result)
	if result.IsSecret() {
		e.Secrets.NoteRecipe(result, inputs, func(standIns []value.Value) (value.Value, error) {
			return parts.Compute(quiet.With(context.WithoutCancel(ctx)), standIns)
		})
	}
	return result, nil
}

func (e *Evaluator) attribute(ctx context.Context, parts *program.Parts) value.Value {
	r := parts.Target.(*program.Resource)
	view := e.Facts.View(ctx, r)
	if parts.Name == program.AllAttributes {
		e.Secrets.Hide(view.Attributes)
		return view.All()
	}
	v, found := view.Attributes.Lookup(parts.Name)
	if fromTriggers, ok := trigger.Attribute(view.Triggers, parts.Name); ok && (!found || r.Triggers != nil || r.Provider == nil && !r.Data) {
		v = fromTriggers
	} else if !found && e.Mocked {
		v = value.Unknown()
	}
	if v.Kind() == value.KindUnknown {
		return value.UnknownFrom(r.Address() + "." + parts.Name).SecretLike(v)
	}
	e.Secrets.Hide(v)
	return v
}

func (e *Evaluator) moduleResult(ctx context.Context, parts *program.Parts, results map[string]*program.Expr) (value.Value, error) {
	if result, found := results[parts.Name]; found {
		return e.Value(ctx, result)
	}
	names := slices.Sorted(maps.Keys(results))
	return value.Value{}, problem.New(parts.Pos, "module %s has no attribute %s", parts.Target.Address(), parts.Name).
		WithHint(cmp.Or(diag.DidYouMean(parts.Name, names), "its function returned "+cmp.Or(values.ListPaths(names), "nothing")))
}

// ownFacts returns the attribute that stands for the result of a facts task, if a provider or a mock gives one.
func (e *Evaluator) ownFacts(ctx context.Context, t *program.Task) (value.Value, bool) {
	if t.Name != program.FactsTask || len(t.Steps) != 1 || t.Steps[0].Operation == nil {
		return value.Value{}, false
	}
	attributes := e.Facts.View(ctx, t.Resource).Attributes
	own, found := attributes.Lookup("facts")
	e.Secrets.Hide(own)
	return own, found && attributes.Kind() == value.KindMap
}

func (e *Evaluator) taskResult(parts *program.Parts) (value.Value, error) {
	t := parts.Target.(*program.Task)
	results := e.Facts.Results(t)
	v, kept := results[program.TaskField(parts.Name)]
	switch {
	case results == nil || v.Kind() == value.KindUnknown:
		return value.UnknownFrom(t.Address() + "." + parts.Name), nil
	case !kept && t.Watch != nil:
		return value.Value{}, problem.New(parts.Pos, "%s has no %s: it runs only when what it watches changes, and has not since that is read", t.Address(), parts.Name).
			WithHint("run it with --replace " + t.Address())
	case !kept:
		return value.Value{}, problem.New(parts.Pos, "%s ran before anything read its %s, so that was not kept", t.Address(), parts.Name).
			WithHint("run it again with --replace " + t.Address())
	case v.IsNull() && parts.Name != string(program.Returned):
		return value.Value{}, problem.New(parts.Pos, "%s has no %s: its last command was skipped or did not finish, or it has none", t.Address(), parts.Name).
			WithHint("end the task with a command that always runs, and prints what is needed")
	}
	e.Secrets.Hide(v)
	return v, nil
}
