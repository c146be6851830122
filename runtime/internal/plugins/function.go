package plugins

import (
	"context"
	"fmt"

	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// CallFunction is a [program.FunctionCaller].
func (s *Set) CallFunction(ctx context.Context, of *program.ProviderConfig, name string, arguments []value.Value) (value.Value, error) {
	p, err := s.Declared(of).Unconfigured(ctx)
	if err != nil {
		return value.Value{}, err
	}
	functions, hasFunctions := p.(provider.FunctionProvider)
	if !hasFunctions {
		return value.Value{}, fmt.Errorf("%s has no functions", of.Source)
	}
	return functions.CallFunction(ctx, name, arguments)
}
