// Package rules judges what a script demands of its plans: requirements, policies, and what is only to be forgotten.
package rules

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Check reports whether a requirement's condition is known, and returns its failure if that is false.
func Check(ctx context.Context, values *evaluate.Evaluator, r *program.Requirement) (isKnown bool, err error) {
	condition, err := values.Value(ctx, r.Condition)
	switch {
	case err != nil || !condition.IsKnown():
		return false, err
	case condition.Kind() != value.KindBool:
		return false, problem.New(r.Pos, "the condition of a requirement must be a bool, not a %s", condition.Kind()).
			WithHint(`compare it, as in name != ""`)
	case condition.AsBool():
		return true, nil
	}
	message, err := values.Value(ctx, r.Message)
	failure := problem.New(r.Pos, "a requirement does not hold")
	switch {
	case message.HasSecret():
		failure.Hint = "its message is hidden, since it is made from a secret"
	case r.OnlyWarns:
		failure.Summary = message.AsString()
	case message.AsString() != "":
		failure.Summary += ": " + message.AsString()
	}
	return true, errors.Join(failure, err)
}

// Unreadable returns the error for a requirement that guards a destroy, and whose data cannot be read.
func Unreadable(r *program.Requirement) error {
	return problem.New(r.Pos, "this requirement cannot be checked, so nothing is destroyed").
		WithHint("`starprov plan` says why what it reads cannot be read; to destroy without it, remove it")
}

// NewManagedReads returns a search for what a resource or a task gives, be it through a data source.
func NewManagedReads(expansions graph.Expansions) *evaluate.Search[bool] {
	search := &evaluate.Search[bool]{Expansions: expansions}
	search.Look = func(x *program.Expr) (found, deeper bool) {
		parts := program.PartsOf(x)
		switch target := parts.Target.(type) {
		case *program.Resource:
			found = !target.Data || len(target.DependsOn) > 0 || search.In(target.Arguments)
			return found || target.Provider != nil && search.In(target.Provider.Config), false
		case *program.Task:
			return true, false
		case *program.Module:
			return parts.Op == program.OpModuleResult && (expansions[target] == nil || search.In(target.Inputs)), true
		}
		return parts.Op == program.OpReadFiles && len(parts.DependsOn) > 0, true
	}
	return search
}
