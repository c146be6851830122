package testlib

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// function answers a call of a provider's function from the mock of its name, such as "aws.functions.arn_parse".
func (m *mocks) function(of *runtime.ProviderConfig, name string, arguments []runtime.Value) runtime.Value {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	name = strings.ToLower(path.Base(of.Source)) + ".functions." + name
	if !slices.Contains(m.called, name) {
		m.called = append(m.called, name)
	}
	for _, entry := range m.entries {
		if entry[0] == starlark.String(name) {
			result, err := m.resultOf(entry[1], arguments)
			m.err = cmp.Or(m.err, err)
			return result
		}
	}
	return runtime.Unknown()
}

func (m *mocks) resultOf(mock starlark.Value, arguments []runtime.Value) (_ runtime.Value, err error) {
	if function, ok := mock.(*starlark.Function); ok {
		var given starlark.Tuple
		for _, argument := range arguments {
			given = append(given, deferred.FromValue(argument))
		}
		mock, err = starlark.Call(m.call.Engine.Thread, function, given, nil)
		if err != nil {
			return runtime.Unknown(), err
		}
	}
	return m.valueOf(mock)
}
