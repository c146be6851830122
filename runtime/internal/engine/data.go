package engine

import (
	"cmp"
	"context"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/stacks"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// dataRead identifies a data source's reading, which is made once in a run.
type dataRead struct {
	resource  *program.Resource
	arguments value.Digest
}

// decideData reads a data source while planning, unless there is a cause to wait.
func (r resourceDecider) decideData(ctx context.Context) error {
	w, n, d := r.walk, r.node, r.decision
	if w.mode == acting {
		d.action = plan.Read
		return nil
	}
	if !w.isSettled(n, r.mark) || !d.arguments.IsKnown() || d.provider == nil {
		if r.mark.postponed {
			r.putOff()
			return nil
		}
		d.reason = w.causes.toWait(r.mark, cmp.Or(n.Spec.ReadAfter, n.Spec.Arguments), n.Spec.DependsOn, n.Spec.Module)
		if d.reason == "" && !d.arguments.IsKnown() {
			d.reason = "its arguments are not known until apply"
		}
	}
	if d.reason != "" {
		d.action = plan.Read
		return nil
	}
	var err error
	d.view.Attributes, err = w.session.readData(ctx, n.Spec, d.provider, d.arguments)
	return err
}

// readAnew reads a data source whose plan put that off.
func (s *session) readAnew(ctx context.Context, r *program.Resource, d *resourceDecision) (value.Value, error) {
	s.dataReads.Delete(dataRead{r, value.DigestOf(d.arguments)})
	return s.readData(ctx, r, d.provider, d.arguments)
}

func (s *session) readData(ctx context.Context, r *program.Resource, bound *plugins.Bound, arguments value.Value) (value.Value, error) {
	key := dataRead{r, value.DigestOf(arguments)}
	if known, ok := s.dataReads.Load(key); ok {
		return known.(value.Value), nil
	}
	attributes, err := s.askForData(ctx, r, bound, arguments)
	if err != nil && r.OnlyWarns && ctx.Err() == nil {
		s.report.Warn(problem.Locate(err, address.Address(r.Address()), r.Pos, r.ArgumentPos))
		attributes, err = value.Unknown(), nil
	}
	if err != nil {
		return value.Unknown(), err
	}
	s.dataReads.Store(key, attributes)
	return attributes, nil
}

func (s *session) askForData(ctx context.Context, r *program.Resource, bound *plugins.Bound, arguments value.Value) (attributes value.Value, err error) {
	if program.ReadsOutputs(r) {
		return stacks.Outputs(ctx, s.options.OpenState, arguments, s.secrets)
	}
	err = bound.Call(ctx, func(p provider.Provider) (err error) {
		reader, ok := p.(provider.DataProvider)
		if !ok {
			return problem.New(r.Pos, "provider %s has no data sources", bound.Declaration.Source)
		}
		attributes, err = reader.ReadData(ctx, r.Type, arguments)
		return err
	})
	return attributes, err
}
