package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
)

// checkSamples validates what the late modules that are not expanded say that they may declare.
func checkSamples(ctx context.Context, r *round) error {
	var errs []error
	for _, n := range r.late {
		if n.Spec.Samples == nil {
			continue
		}
		for _, sample := range n.Spec.Samples() {
			errs = append(errs, problem.Locate(r.session.checkSample(ctx, sample), n.Address, sample.Pos, sample.ArgumentPos))
		}
	}
	return errors.Join(errs...)
}

func (s *session) checkSample(ctx context.Context, sample *program.Resource) error {
	plugin := s.plugins.Declared(sample.Provider)
	of := provider.ResourceType{Name: sample.Type, Data: sample.Data}
	if _, err := plugin.Schema(ctx, of); err != nil {
		return err
	}
	arguments, _ := sample.Arguments.Constant()
	p, _ := plugin.Unconfigured(ctx) // it gave the schema
	return plugin.Limited(ctx, func() error { return p.Validate(ctx, of, arguments) })
}
