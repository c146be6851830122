package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// resourceInputs evaluates and checks what the script says of a resource.
func resourceInputs(ctx context.Context, w *walk, n *resourceNode, m *mark) (*resourceDecision, error) {
	d := &resourceDecision{provider: plugins.Builtin, view: evaluate.UnknownView}
	if n.provider != nil {
		d.provider = n.provider.bound
	}
	arguments, argumentsErr := w.values.Value(ctx, n.Spec.Arguments)
	triggers, triggersErr := evaluateTriggers(ctx, w, n.Spec.Triggers, m)
	if err := errors.Join(argumentsErr, triggersErr); err != nil {
		return nil, err
	}
	d.arguments, d.triggers = values.OrEmptyMap(arguments), triggers
	if graph.IsInstance(n.Spec) {
		identity, err := identityTriggers(ctx, w.session, w.values, n.Spec)
		if err != nil {
			return nil, err
		}
		d.triggers = slices.Concat(identity, triggers)
	}
	if err := validate(ctx, w, n, d); err != nil {
		return nil, err
	}
	var err error
	d.claims, err = claimsOf(ctx, w, n, d)
	return d, err
}

func evaluateTriggers(ctx context.Context, w *walk, x *program.Expr, m *mark) ([]trigger.Trigger, error) {
	all, err := w.values.Value(ctx, x)
	switch {
	case err != nil || all.IsNull():
		return nil, err
	case all.Kind() == value.KindUnknown:
		return []trigger.Trigger{{Path: trigger.Name, Value: all}}, nil
	case all.Kind() != value.KindMap:
		return nil, problem.New(diag.Pos{}, "triggers must be a dict, not a %s", all.Kind()).WithHint(`write triggers = {"name": value}`)
	}
	triggers := make([]trigger.Trigger, 0, all.Len())
	for key, given := range all.Fields() {
		v, err := w.filesAt(m).withContent(ctx, given)
		if err != nil {
			return nil, err
		}
		triggers = append(triggers, w.session.lives.Triggers.New(trigger.Name+"."+key, v))
	}
	return triggers, nil
}

// triggerExprs returns the Exprs of the triggers that change. instance is their resource, or nil for a task's.
func triggerExprs(changes []plan.AttributeChange, triggers *program.Expr, instance *program.Resource) []*program.Expr {
	var exprs []*program.Expr
	for _, change := range changes {
		key, hasKey := strings.CutPrefix(change.Path, trigger.Name+".")
		switch {
		case hasKey && triggers != nil && program.PartsOf(triggers).Op == program.OpMap:
			exprs = append(exprs, program.FieldOf(triggers, key))
		case hasKey || change.Path == trigger.Name:
			exprs = append(exprs, triggers)
		case change.Path == record.IdentityPath:
			exprs = append(exprs, instance.Identity)
		default:
			exprs = append(exprs, program.FieldOf(program.MapOf(graph.IdentityArguments(instance.Connection)), change.Path))
		}
	}
	return exprs
}

// validate checks a resource against its schema, which it puts into d.
func validate(ctx context.Context, w *walk, n *resourceNode, d *resourceDecision) error {
	plugin := plugins.Builtin.Plugin
	if program.ReadsOutputs(n.Spec) {
		d.schema = &provider.Schema{}
		return nil
	}
	if n.provider != nil && w.mode == simulating {
		d.schema = &provider.Schema{WritesFiles: true}
		return nil
	}
	if n.provider != nil {
		plugin = n.provider.plugin(w.session)
	}
	of := provider.ResourceType{Name: n.Spec.Type, Data: n.Spec.Data}
	schema, err := plugin.Schema(ctx, of)
	if err != nil {
		return err
	}
	d.schema = schema
	if w.mode == acting && n.planned.arguments.IsKnown() {
		return nil
	}
	var errs []error
	for _, read := range n.AttributeReads {
		if read.Name != program.AllAttributes && !slices.Contains(schema.Attributes, read.Name) && (read.Name != trigger.Name || n.Spec.Triggers == nil) {
			hint := cmp.Or(diag.DidYouMean(read.Name, schema.Attributes), "it has "+strings.Join(schema.Attributes, ", "))
			errs = append(errs, problem.New(read.Pos, "%s has no attribute %s", n.Spec.Type, read.Name).WithHint(hint))
		}
	}
	p, _ := plugin.Unconfigured(ctx) // it gave the schema
	errs = append(errs, plugin.Limited(ctx, func() error { return p.Validate(ctx, of, d.arguments) }))
	return errors.Join(errs...)
}
