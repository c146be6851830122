package deferred

import (
	"context"
	"errors"
	goruntime "runtime"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/value"
)

// Function does an operation on known arguments.
type Function func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error)

// Operation is a pure function that can be done now or later.
type Operation struct {
	// Name tells it from every other operation, and names it in errors.
	Name string
	// Result is the type of its result, if that is certain.
	Result string
	// Shares says that the result may hold parts of the arguments. If it is deferred they are
	// frozen, since the result could not follow their changes.
	Shares bool
	// Secret makes its deferred result secret.
	Secret bool
	// OfInputs says that it is so only because of the secrets among its operands.
	OfInputs bool
	Run      Function
}

// Apply runs an operation that looks at all of its arguments, or defers it if any part of them is
// deferred. It gets strings in place of paths.
func (e *Engine) Apply(op Operation, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	return e.ApplyBound(op, args, kwargs, func() (starlark.Value, error) { return op.Run(e, args, kwargs) })
}

// ApplyBound is [Engine.Apply] for a caller that has read the arguments already. If they can be used as
// they are, it calls run instead of op.Run.
func (e *Engine) ApplyBound(op Operation, args starlark.Tuple, kwargs []starlark.Tuple, run func() (starlark.Value, error)) (starlark.Value, error) {
	all, keywords := pack(args, kwargs)
	found, err := e.measure(all)
	switch {
	case err != nil:
		return nil, err
	case found.flags&hasHole != 0:
		later := op
		later.Run = func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			return e.Apply(op, args, kwargs)
		}
		return e.Defer(later, args, kwargs)
	case found.flags&hasPath != 0:
		plain, err := e.withoutPaths(all)
		if err != nil {
			return nil, err
		}
		args, kwargs = unpack(plain.(starlark.Tuple), keywords)
		return e.reserveResult(op.Run(e, args, kwargs))
	}
	return e.reserveResult(run())
}

func (e *Engine) reserveResult(result starlark.Value, err error) (starlark.Value, error) {
	if text, ok := result.(starlark.String); ok && err == nil {
		err = e.Reserve(len(text))
	}
	return result, err
}

// Defer returns the Value that an operation will give, on arguments of which some part is deferred.
// The same operation on equal arguments gives the same Value.
func (e *Engine) Defer(op Operation, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	all, keywords := pack(args, kwargs)
	if _, err := e.measure(all); err != nil {
		return nil, err
	}
	operands := &node{shape: tupleShape, digest: digestOfText(op.Name).with(digest{uint64(len(args))})}
	for _, keyword := range keywords {
		operands.digest = operands.digest.with(digestOfLeaf(keyword))
	}
	for _, operand := range all {
		item, err := e.snapshotSurveyed(operand)
		if err != nil {
			return nil, err
		}
		operands.add(item)
	}
	if operands.flags&hasFailure != 0 {
		return Failed, nil
	}
	if err := e.hold(op, operands, all); err != nil {
		return nil, err
	}
	if first := e.interned(operands.digest); first != nil {
		return first, nil
	}
	e.calls++
	v, err := e.newCall(&call{op, operands, keywords, e.Pos(), e, e.calls})
	if err != nil {
		return nil, err
	}
	return e.intern(operands.digest, v), nil
}

// hold checks that op may be deferred, and freezes what could change before it runs: all that a function
// among the operands can reach, and the containers that the result may share.
func (e *Engine) hold(op Operation, operands *node, originals starlark.Tuple) error {
	switch {
	case e.computing && operands.cause != nil && operands.cause.needed != nil:
		return operands.cause.needed()
	case e.computing:
		return Errorf("a function that runs later cannot use a deferred value of its own").Safe().Hint(passHint)
	case operands.chain >= MaxChain:
		return Limitf("this value is the result of more than %d deferred operations in a row, which is the limit", MaxChain).
			Hint(`collect the parts in a list, and use "".join(parts) or compute(fn, parts)`)
	case op.Shares && operands.flags&hasObject != 0:
		return operands.cause.cannotWait("a choice among resources, steps or the like")
	}
	if err := e.captureAll(operands, true); err != nil || !op.Shares {
		return err
	}
	for i, original := range originals {
		if slices.ContainsFunc(operands.items[i].items, func(item *node) bool { return item.shape != leaf }) {
			for _, item := range entries(original) {
				item.Freeze()
			}
		}
	}
	return nil
}

// call is a deferred operation with its operands.
type call struct {
	op       Operation
	operands *node
	keywords []starlark.Value
	pos      runtime.Pos
	maker    *Engine
	number   int // among the maker's calls
}

func (e *Engine) newCall(c *call) (*Value, error) {
	var inputs []*runtime.Expr
	for _, operand := range c.operands.items {
		operand.prepare()
		if operand.flags&hasHole != 0 {
			inputs = append(inputs, operand.input)
		}
	}
	flags := c.operands.flags & hasSecret
	if c.op.Secret {
		flags = hasSecret
	}
	var known starlark.Value
	if c.operands.flags&hasUnknown == 0 {
		now := c.engine(e.ctx, flags != 0)
		err := now.Run(func() (err error) {
			known, err = c.run(now, make([]runtime.Value, len(inputs)), fillWithKnown)
			if err != nil {
				return err
			}
			return now.Freeze(known)
		})
		err = errors.Join(err, e.Charge(int(now.Thread.Steps)))
		if err != nil {
			return nil, err
		}
		if now.madeSecret {
			flags = hasSecret
		}
	}
	v := newValue(runtime.Call(c.pos, c.compute, inputs...), c.operands.cause.reads, c.op.Result, known, flags)
	v.node.chain = c.operands.chain + 1
	v.needed = c.operands.cause.needed
	return v, e.Charge(itemSize)
}

func (c *call) engine(ctx context.Context, onSecrets bool) *Engine {
	e := NewEngine(ctx, nil)
	e.Thread.Name = c.op.Name
	e.Print = c.maker.Print
	e.computing = true
	e.onSecrets = onSecrets
	return e
}

func (c *call) run(e *Engine, inputs []runtime.Value, with filler) (starlark.Value, error) {
	all := make(starlark.Tuple, len(c.operands.items))
	for i, operand := range c.operands.items {
		all[i] = operand.value
		if operand.flags&hasHole != 0 {
			all[i] = operand.fill(inputs[0], with)
			inputs = inputs[1:]
		}
	}
	args, kwargs := unpack(all, c.keywords)
	return c.op.Run(e, args, kwargs)
}

// computeSlots bounds the computations that run at once, since each may allocate much before it is counted.
var computeSlots = make(chan struct{}, 4)

// compute is the call's runtime.Func.
func (c *call) compute(ctx context.Context, inputs []runtime.Value) (value runtime.Value, err error) {
	select {
	case computeSlots <- struct{}{}:
		defer func() { <-computeSlots }()
	case <-ctx.Done():
		return runtime.Value{}, ctx.Err()
	}
	e := c.engine(ctx, c.op.Secret || slices.ContainsFunc(inputs, runtime.Value.HasSecret))
	err = e.Run(func() error {
		result, err := c.run(e, inputs, fillWithResult)
		if err != nil {
			return err
		}
		var size int
		value, size, err = e.toSizedValue(result)
		if err != nil {
			return err
		}
		return c.keep(size)
	})
	if err != nil && ctx.Err() == nil {
		diagnostic := runtime.Diagnostics(err)[0]
		if diagnostic.Pos.File == "" || IsStandard(diagnostic.Pos) {
			diagnostic.Pos = c.pos
		} else if diagnostic.Pos != c.pos {
			diagnostic.Notes = append(diagnostic.Notes, runtime.Note{Pos: c.pos, Text: "deferred here"})
		}
		return runtime.Value{}, diagnostic
	}
	return c.marked(value, e), err
}

// marked makes a result secret if the operation or its run on e calls for that.
func (c *call) marked(result runtime.Value, e *Engine) runtime.Value {
	switch {
	case c.op.OfInputs:
		return value.Marked(result, value.OfInputs())
	case c.op.Secret || e.madeSecret:
		return result.Secret()
	}
	return result
}

// keep counts a result, which the runtime holds until the run ends.
func (c *call) keep(size int) error {
	const smallestCounted = 1 << 10
	if size < smallestCounted || c.maker.Results.Set(c.maker.Scope, c.number, size) <= MaxResults {
		return nil
	}
	c.maker.Results.Set(c.maker.Scope, c.number, 0)
	goruntime.GC() // other computations follow, and the heap has no room left for their garbage
	return Limitf("the script's deferred values together take more than %d MiB, which is the limit", MaxResults>>20).
		Hint(`make a large value once and share it; instead of adding to a string in a loop, use "".join(parts)`)
}

// deferOn defers an operator, which has no keywords.
func (e *Engine) deferOn(name, result string, shares bool, run func(*Engine, starlark.Tuple) (starlark.Value, error), operands ...starlark.Value) (starlark.Value, error) {
	return e.Defer(Operation{Name: name, Result: result, Shares: shares, Run: positional(run)}, operands, nil)
}

func positional(run func(*Engine, starlark.Tuple) (starlark.Value, error)) Function {
	return func(e *Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) { return run(e, args) }
}

func isDeferred(v starlark.Value) bool {
	_, ok := v.(*Value)
	return ok
}
