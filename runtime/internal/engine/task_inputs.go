package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
)

// evaluateInputs puts the task's triggers and steps into the decision.
func (t taskDecider) evaluateInputs(ctx context.Context, onlyDestroySteps bool) error {
	s, n, d := t.walk.session, t.node, t.decision
	var errs []error
	if !onlyDestroySteps {
		triggers, err := evaluateTriggers(ctx, t.walk, n.Spec.Triggers, t.mark)
		d.triggers = triggers
		errs = append(errs, err)
	}
	all := n.Spec.AllSteps()
	firstWriter := slices.IndexFunc(all, s.writesFiles)
	ownEnd := len(n.Spec.Steps)
	rescueEnd := ownEnd + len(n.Spec.Rescue)
	alwaysEnd := rescueEnd + len(n.Spec.Always)
	evaluated := make([]*steps.Step, len(all))
	routes := map[*program.Connection]evaluate.Route{}
	for i, declared := range all {
		if onlyDestroySteps && !declared.OnDestroy {
			continue
		}
		st, route, err := t.evaluateStep(ctx, declared, routes)
		if err == nil {
			// Destroy steps are recorded once all the others have run.
			st.Built = firstWriter >= 0 && (firstWriter < i || declared.OnDestroy || i >= ownEnd && slices.ContainsFunc(all[i+1:], s.writesFiles))
			_, isLiteral := program.FieldOf(declared.Arguments, st.Kind.SourceArgument).Constant()
			err = t.walk.filesAt(t.mark).completeStep(ctx, st, isLiteral)
		}
		evaluated[i] = st
		switch {
		case err != nil:
			errs = append(errs, err)
		case declared.OnDestroy:
			d.destroySteps = append(d.destroySteps, st)
		case i >= alwaysEnd:
			d.notified = append(d.notified, st)
		case i >= rescueEnd:
			d.always = append(d.always, st)
		case i >= ownEnd:
			d.rescue = append(d.rescue, st)
		default:
			d.steps = append(d.steps, st)
			d.machines = append(d.machines, route.Resources)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if len(d.notified) > 0 {
		linkNotified(all, evaluated, alwaysEnd)
	}
	return nil
}

// linkNotified gives each step those that it notifies, which are the ones from firstNotified on.
func linkNotified(declared []*program.Step, evaluated []*steps.Step, firstNotified int) {
	notified := map[*program.Step]*steps.Step{}
	for i := firstNotified; i < len(declared); i++ {
		notified[declared[i]] = evaluated[i]
	}
	for i, st := range evaluated {
		for _, spec := range declared[i].Notified() {
			st.Notify = append(st.Notify, notified[spec])
		}
	}
}

// evaluateStep evaluates a step and its connection. routes holds the task's connections so far.
func (t taskDecider) evaluateStep(ctx context.Context, declared *program.Step, routes map[*program.Connection]evaluate.Route) (*steps.Step, evaluate.Route, error) {
	s := t.walk.session
	arguments, err := t.walk.values.Value(ctx, declared.Arguments)
	if ports := t.walk.round.graph.TunnelsIn(declared.Arguments); len(ports) > 0 && err == nil {
		err = t.walk.values.CheckTunnels(ctx, ports, arguments)
		arguments = s.tunnels.Labelled(arguments)
		s.secrets.Hide(arguments)
	}
	if err != nil {
		return nil, evaluate.Route{}, err
	}
	st, err := s.stepScope.Decode(declared, arguments, s.folders)
	if err != nil {
		return nil, evaluate.Route{}, err
	}
	kind := st.Kind
	route := evaluate.Route{Machine: steps.OwnMachine}
	if !kind.Local {
		route, err = t.route(ctx, declared, routes)
	}
	if err == nil && kind.Restarts {
		err = t.checkReboot(ctx, st, route)
	}
	if err == nil && st.Operation != nil {
		st.RebootRefusal = t.checkReboot(ctx, st, route)
	}
	if declared.Reactions != nil {
		st.ChangedWhen = declared.Reactions.ChangedWhen
	}
	st.Endpoint, st.Machine = route.Endpoint, route.Machine
	return st, route, err
}

func (t taskDecider) route(ctx context.Context, declared *program.Step, routes map[*program.Connection]evaluate.Route) (evaluate.Route, error) {
	s, own := t.walk.session, t.node.resource.Spec
	connection := t.node.Connection(declared, s.stepKinds)
	if connection == nil {
		return evaluate.Route{}, problem.New(declared.Pos, "%s needs a connection, and a %s has none of its own", declared.Kind, own.Type).
			WithHint("give the resource, the task or the step connection = ssh(...) or winrm(...)")
	}
	if route, known := routes[connection]; known {
		return route, nil
	}
	route, err := t.walk.values.Resolve(ctx, connection, own)
	if err != nil {
		return route, err
	}
	routes[connection] = route
	return route, s.pool.Check(route.Endpoint)
}

func (t taskDecider) checkReboot(ctx context.Context, st *steps.Step, route evaluate.Route) error {
	const hint = "use reboot() on a machine of its own, declared with instance(...)"
	s := t.walk.session
	if to := route.Endpoint; to != nil && connect.KindOf(to.Kind).NoReboot != "" {
		return problem.New(st.Pos, "%s(...) cannot reboot: %s", program.ConnectionName(to.Kind), connect.KindOf(to.Kind).NoReboot).WithHint(hint)
	}
	for _, machine := range route.Resources {
		n := t.walk.round.resource(machine)
		if n.provider == nil || !s.plugins.IsOwn(n.provider.Key) {
			continue
		}
		p, _ := n.provider.plugin(s).Unconfigured(ctx) // its resource reports a failure
		if host, ok := p.(provider.MachineProvider); ok && !host.CanReboot() {
			return problem.New(st.Pos, "a %s cannot reboot: that would restart this machine", machine.Type).WithHint(hint)
		}
	}
	return nil
}
