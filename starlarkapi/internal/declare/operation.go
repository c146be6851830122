package declare

import (
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// OperationParams describes the options of an operation's step.
func OperationParams() []param.Param {
	return stepParams("",
		sudoParam(),
		param.Option("env", param.Environment, "Environment variables for its commands."),
		param.Option("cwd", param.String, "The folder that its commands run in, and its relative paths start at."),
		param.Option("secret", param.Bool, "Makes its output and its result secret.").WithDefault("False"),
	)
}

// OperationStep returns the step of an operation. c holds its options, and more its other arguments.
func OperationStep(c *eval.Call, operation *runtime.Operation, more map[string]*runtime.Expr) (starlark.Value, error) {
	handle, err := newStep(func(*eval.Call) error { return nil })(c)
	if err != nil {
		return nil, err
	}
	step := StepOf(handle)
	keys := slices.Clone(ArgumentNames(step))
	var values []*runtime.Expr
	for _, key := range keys {
		values = append(values, program.FieldOf(step.Arguments, key))
	}
	for _, key := range slices.Sorted(maps.Keys(more)) {
		keys, values = append(keys, key), append(values, more[key])
	}
	step.Arguments, step.Operation = runtime.MapOf(keys, values), operation
	return &stepHandle{Handle: eval.NewHandle("step", operation.Name+"(...)"), step: step}, nil
}

// ArgumentNames lists the arguments that a step was given. The caller must not change the list.
func ArgumentNames(step *runtime.Step) []string {
	constant, isConstant := step.Arguments.Constant()
	if !isConstant {
		return program.PartsOf(step.Arguments).Keys
	}
	var names []string
	for name := range constant.Fields() {
		names = append(names, name)
	}
	return names
}

// StepOf returns the step that v stands for, or nil.
func StepOf(v starlark.Value) *runtime.Step {
	if handle, ok := v.(*stepHandle); ok {
		return handle.step
	}
	return nil
}

// IsSound reports whether v is a step whose call had no error.
func IsSound(v starlark.Value) bool {
	handle, ok := v.(*stepHandle)
	return ok && !handle.standIn
}

// StandInStep returns what takes the place of a step whose call was wrong.
func StandInStep(pos runtime.Pos) starlark.Value { return standInForRemote(pos) }
