package testlib

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// mocks answers a simulation from a test's argument, while the test's thread waits.
type mocks struct {
	call    *eval.Call
	entries []starlark.Tuple // a glob, and attributes or a function

	mutex sync.Mutex
	err   error
	// called lists the providers' functions that the plan has called.
	called []string
}

func readMocks(c *eval.Call) (*mocks, error) {
	entries, err := c.NamedValues("mocks")
	return &mocks{call: c, entries: entries}, err
}

func (m *mocks) attributes(resource *runtime.Resource) runtime.Value {
	return m.find(resource.Address(), declare.AttributesOf(resource))
}

func (m *mocks) results(task *runtime.Task) runtime.Value {
	return m.find(task.Address(), declare.TaskAttributes())
}

func mockMatches(pattern, address string) bool {
	return strings.Contains(pattern, ":") == strings.Contains(address, ":") && runtime.MatchAddress(pattern, address)
}

// find merges the mocks that match address; the last wins. names lists its attributes, if they are known.
func (m *mocks) find(address string, names []string) runtime.Value {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var merged []runtime.Field
	for _, entry := range m.entries {
		pattern := string(entry[0].(starlark.String))
		if !mockMatches(pattern, address) {
			continue
		}
		values, err := m.evaluate(entry[1], address)
		for name, value := range values.Fields() {
			if names != nil && !slices.Contains(names, name) && !strings.ContainsAny(pattern, "*?[") {
				err = m.call.Errorf("mocks", "%s has no attribute %s", address, name).Hint("it has " + strings.Join(names, ", ")).Hint(runtime.DidYouMean(name, names))
			}
			merged = append(slices.DeleteFunc(merged, func(field runtime.Field) bool { return field.Key == name }), runtime.Field{Key: name, Value: value})
		}
		m.err = cmp.Or(m.err, err)
	}
	return runtime.Map(merged...)
}

func (m *mocks) evaluate(mock starlark.Value, address string) (value runtime.Value, err error) {
	engine := m.call.Engine
	if function, ok := mock.(*starlark.Function); ok {
		mock, err = starlark.Call(engine.Thread, function, starlark.Tuple{starlark.String(address)}, nil)
		if err != nil {
			return value, err
		}
	}
	if _, ok := eval.FieldsOf(mock); !ok {
		return value, m.call.Errorf("mocks", "the mock of %s is %s", address, param.DescribeKind(deferred.TypeOf(mock))).Hint(`write a dict, such as {"id": "i-123"}`)
	}
	return m.valueOf(mock)
}

// valueOf converts a copy, so that the test's own value is not frozen.
func (m *mocks) valueOf(mock starlark.Value) (runtime.Value, error) {
	mock, err := m.call.Engine.Copy(mock)
	if err != nil {
		return runtime.Value{}, err
	}
	return m.call.Engine.ToValue(mock)
}

func (m *mocks) checkAllUsed(addresses []string) error {
	addresses = slices.Concat(addresses, m.called)
	for _, entry := range m.entries {
		pattern := string(entry[0].(starlark.String))
		if !slices.ContainsFunc(addresses, func(address string) bool { return mockMatches(pattern, address) }) {
			return m.call.Errorf("mocks", "the mock %q matches nothing", pattern).Hint(addressHint(pattern, addresses))
		}
	}
	return nil
}

func addressHint(wrong string, addresses []string) string {
	const most = 10
	listed := strings.Join(addresses[:min(len(addresses), most)], ", ")
	if len(addresses) > most {
		listed += ", ..."
	}
	return cmp.Or(runtime.DidYouMean(wrong, addresses), "the plan has "+cmp.Or(listed, "none"))
}
