package tfplugin

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime"
)

// Factory returns a factory of providers.
func Factory(Options) runtime.ProviderFactory {
	return func(context.Context, runtime.ProviderRequest) (runtime.Provider, error) {
		return nil, errors.New("provider binaries cannot be run yet")
	}
}
