package declare

import (
	"context"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func policyBuiltin() eval.Builtin {
	return eval.Builtin{
		Name: "policy", Run: declarePolicy, Yields: true,
		Doc: "Calls a function for each change of every plan. `fail(...)` in it refuses the plan. " +
			"If it depends on a value that is not known yet, it is called again just before the change is made.\n\n" +
			"A change has `address`, `type`, `provider`, `action`, `uncertain`, `before`, `after`, `changed`, `forces_replace`, `moved_from`, `import_id`, " +
			"`removals`, `steps`, and the function `known(value)`. A step has `kind`, `operation`, `host`, `when`, `text`, `content` and `arguments`.",
		Params: []param.Param{
			{Name: "fn", Type: param.Function, Required: true, Doc: "Takes a change, and returns nothing. It can declare nothing, read no file, and use no deferred or secret value but those in the change."},
		},
		Example: "def keep_databases(change):\n" +
			"    if change.type == \"aws_db_instance\" and change.action in (\"delete\", \"replace\"):\n" +
			"        fail(\"a database is never deleted by a script\")\n\n" +
			"policy(keep_databases)",
	}
}

func declarePolicy(c *eval.Call) (starlark.Value, error) {
	if c.Eval.Late {
		return nil, c.Errorf("", "a late module cannot declare a policy").Hint("declare it outside, where it judges the module's changes too")
	}
	fn := c.Argument("fn").(starlark.Callable)
	if own, isOwn := fn.(*starlark.Function); isOwn && !takesOneValue(own) {
		return nil, c.Errorf("fn", "a policy is called with one value, which %s cannot take", fn.Name()).Hint("write def " + fn.Name() + "(change):")
	}
	inquire, err := c.Engine.Inquirer("policy", fn)
	if err != nil {
		return nil, c.Place("fn", err)
	}
	judge := func(ctx context.Context, change runtime.Value) (runtime.Verdict, error) {
		inquiry, err := inquire(ctx, func(inquiry *deferred.Inquiry) error { return callPolicy(inquiry, fn, change) })
		if err != nil {
			return runtime.Verdict{}, err
		}
		return runtime.Verdict{Refusal: inquiry.Failure, Needs: inquiry.Needed}, nil
	}
	c.Eval.Declared.Policies = append(c.Eval.Declared.Policies, &runtime.Policy{Pos: c.Pos, Name: fn.Name(), Judge: judge})
	return starlark.None, nil
}

func callPolicy(inquiry *deferred.Inquiry, fn starlark.Callable, change runtime.Value) error {
	fields := fieldsOf(inquiry, "change", change)
	var steps []starlark.Value
	for step := range change.Get("steps").Items() {
		path := fmt.Sprintf("change.steps[%d]", len(steps))
		steps = append(steps, starlarkstruct.FromStringDict(starlarkstruct.Default, fieldsOf(inquiry, path, step)))
	}
	fields["steps"] = starlark.NewList(steps)
	fields["known"] = starlark.NewBuiltin("known", isKnown)
	result, err := starlark.Call(inquiry.Engine.Thread, fn, starlark.Tuple{starlarkstruct.FromStringDict(starlarkstruct.Default, fields)}, nil)
	if err == nil && result != starlark.None {
		return deferred.Errorf("it returned a value, which would refuse nothing; to refuse a change, call fail(...)")
	}
	return err
}

func fieldsOf(inquiry *deferred.Inquiry, path string, v runtime.Value) starlark.StringDict {
	fields := starlark.StringDict{}
	for name, field := range v.Fields() {
		fields[name] = inquiry.Convert(path+"."+name, field)
	}
	return fields
}

func isKnown(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var v starlark.Value
	if err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 1, &v); err != nil {
		return nil, err
	}
	hasUnknown, _, err := deferred.EngineOf(thread).Holds(v)
	return starlark.Bool(!hasUnknown), err
}
