package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Key is equal for steps that do the same in the same place, which run once however many notify them.
// It stays while the content of the step's source changes. A step that is not known yet equals no other.
func (st *Step) Key(secrets *vault.Vault) string {
	what := st.Digest
	if st.Source != "" {
		what = secrets.Digest(value.Map(st.essentials()...))
	}
	if what == "" {
		return fmt.Sprintf("%p", st)
	}
	if st.Machine == "" { // a task's steps with one connection share their endpoint
		return fmt.Sprintf("%s %p", what, st.Endpoint)
	}
	return value.DigestOf(value.List(value.String(what), value.String(st.Machine), value.String(st.Endpoint.Label()))).Short()
}

// SurelyChanges reports whether the step counts as changed whenever its task succeeds.
func (st *Step) SurelyChanges() bool {
	_, isCommand := st.Action.(*execAction)
	mayNot := st.ReadOnly || st.ChangedWhen != nil || st.Creates != "" || st.Unless != "" || st.ContinueOnFailure
	return (isCommand || st.Kind.Restarts) && !mayNot && st.Arguments.IsKnown()
}

// HasSecretResults reports whether what the step prints is secret to the script.
func (st *Step) HasSecretResults() bool { return st.SecretOutput || st.Arguments.HasSecret() }

// commandChanged reports whether a command that has exited changed something. If changed_when
// cannot say, it may have.
func (r *runner) commandChanged(ctx context.Context) (bool, error) {
	if r.step.ChangedWhen == nil {
		return true, nil
	}
	if r.result.Stdout.Overflowed || r.result.Stderr.Overflowed {
		return true, problem.New(diag.Pos{}, "its output is read by changed_when, and is longer than %d MiB", MaxCaptured>>20).
			WithHint("have the command print less, as with `| tail`")
	}
	result := value.Map(
		value.Field{Key: string(program.Stdout), Value: r.result.Stdout.Text()},
		value.Field{Key: string(program.Stderr), Value: r.result.Stderr.Text()},
		value.Field{Key: string(program.ExitCode), Value: value.Int(int64(r.result.ExitCode))},
	)
	if r.step.HasSecretResults() {
		result = result.Secret()
	}
	answer, err := r.step.ChangedWhen(ctx, []value.Value{result})
	if err != nil {
		fault := *diag.Diagnostics(err)[0]
		fault.Summary = "changed_when: " + strings.TrimPrefix(fault.Summary, "changed_when ")
		fault.Notes = slices.DeleteFunc(slices.Clone(fault.Notes), func(note diag.Note) bool { return note.Pos == r.step.Pos })
		fault.Cause = errors.Join(errJudging, fault.Cause)
		return true, &fault
	}
	return answer.AsBool(), nil
}

// errJudging marks a fault in the script's changed_when, which no retry mends.
var errJudging = errors.New("changed_when failed")

// AsData returns the form in which state can keep a notified step, or nil if there is none.
func (st *Step) AsData() *Step {
	kept := *st
	switch {
	case st.Plain != nil:
		kept = *st.Plain
		kept.Endpoint = st.Endpoint
	case st.Operation != nil && st.Operation.Origin == "":
		return nil
	case st.Operation != nil:
		for _, name := range []string{"inputs", "reaches", "reached"} {
			kept.Arguments = value.With(kept.Arguments, name, value.Value{})
		}
	}
	if kept.Tree != nil && kept.checkFitsInState() != nil {
		return nil
	}
	return &kept
}

// Remake returns a step of the operation with that origin, if one of others can reach it, and else nil.
// Its connection is the caller's to set.
func Remake(others []*Step, origin string, arguments value.Value) (*Step, error) {
	for _, other := range others {
		if other.Operation == nil || other.Operation.Remake == nil {
			continue
		}
		operation := other.Operation.Remake(origin)
		if operation == nil {
			continue
		}
		st, err := other.scope.Decode(&program.Step{Pos: other.Pos, Kind: program.Operate, Operation: operation}, arguments, other.Folders)
		if err != nil {
			return nil, err
		}
		st.Reached = other.Reached
		st.Writers = other.Writers
		st.RebootRefusal = other.RebootRefusal
		return st, nil
	}
	return nil, nil
}
