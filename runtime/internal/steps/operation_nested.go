package steps

import (
	"context"

	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// hostPaths gives the argument of each kind of step that is a path on the machine.
var hostPaths = map[program.StepKind]string{program.File: "destination", program.Download: "source", program.WaitFor: "path"}

// Nested returns a step that the operation st has handed its host, ready to run. It has st's machine,
// and st's sudo, env, cwd and secret unless it says otherwise.
func (st *Step) Nested(ctx context.Context, declared *program.Step) (*Step, error) {
	arguments, err := st.scope.compute(ctx, declared.Arguments, map[*program.Expr]value.Value{})
	if err != nil {
		return nil, err
	}
	nested, err := st.scope.Decode(declared, st.passOn(declared, arguments), st.Folders)
	if err != nil {
		return nil, err
	}
	if nested.Kind.Restarts && st.RebootRefusal != nil {
		return nil, st.RebootRefusal
	}
	nested.SecretOutput = nested.SecretOutput || st.SecretOutput
	nested.RebootRefusal = st.RebootRefusal
	nested.Writers = st.Writers
	nested.Machine = OwnMachine
	if !nested.Kind.Local {
		nested.Endpoint, nested.Machine = st.Endpoint, st.Machine
	}
	if err := st.findSourcesOf(ctx, nested); err != nil {
		return nil, err
	}
	if declared.Reactions != nil {
		nested.ChangedWhen = declared.Reactions.ChangedWhen
	}
	nested.Keeper, nested.Outer = st.Keeper, st
	nested.Notify, err = st.AllNested(ctx, declared.Notified())
	for _, notified := range nested.Notify {
		notified.Keeper = nil // it runs only now and then, so its silence would say nothing
	}
	return nested, err
}

// AllNested is [Step.Nested] for a list.
func (st *Step) AllNested(ctx context.Context, declared []*program.Step) ([]*Step, error) {
	var list []*Step
	for _, one := range declared {
		nested, err := st.Nested(ctx, one)
		if err != nil {
			return nil, err
		}
		list = append(list, nested)
	}
	return list, nil
}

// passOn returns the arguments of a nested step with the operation's options.
func (st *Step) passOn(declared *program.Step, arguments value.Value) value.Value {
	if declared.Operation == nil && st.scope.Kinds.Traits(declared.Kind).Local {
		return arguments
	}
	if sudo := st.Arguments.Get("sudo"); arguments.Get("sudo").IsNull() && !sudo.IsNull() {
		arguments = value.With(arguments, "sudo", sudo)
	}
	pathArgument := hostPaths[declared.Kind]
	if declared.Kind == program.RemoteExec || declared.Kind == program.AnsibleModule || declared.Operation != nil {
		pathArgument = "cwd"
		env := values.OrEmptyMap(st.Arguments.Get("env"))
		for name, v := range arguments.Get("env").Fields() {
			env = value.With(env, name, v)
		}
		arguments = value.With(arguments, "env", env)
	}
	cwd, given := st.Arguments.Get("cwd"), arguments.Get(pathArgument)
	switch {
	case cwd.IsNull():
	case given.AsString() != "":
		arguments = value.With(arguments, pathArgument, value.String(st.fromWorkingFolder(given.AsString())).SecretLike(given, cwd))
	case pathArgument == "cwd":
		arguments = value.With(arguments, "cwd", cwd)
	}
	if declared.Operation != nil && declared.Operation.Plain != nil {
		arguments = value.With(arguments, "plain", st.passOn(declared.Operation.Plain, arguments.Get("plain")))
	}
	return arguments
}

// findSourcesOf hashes the local files of a nested step, which the operation's fingerprint must cover.
func (st *Step) findSourcesOf(ctx context.Context, nested *Step) error {
	if nested.Source != "" && !st.reaches(nested.Source) {
		return problem.New(nested.Pos, "the operation uses %s, which the plan could not tell from its code", st.Folders.Portable(nested.Source)).
			WithHint(`write the name out, at least in part, as in path("conf/%s.ini" % name), or pass path(...) as an argument`)
	}
	if err := nested.FindSource(ctx, st.scope.Files.Scan); err != nil {
		return err
	}
	if err := nested.FindReached(ctx, st.scope.Files.Recent); err != nil {
		return err
	}
	nested.Fingerprint(st.scope.Secrets)
	return nil
}
