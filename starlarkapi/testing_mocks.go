package starlarkapi

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// mocks answers a simulation from a test's argument, while the test's thread waits.
type mocks struct {
	call    *Call
	entries []starlark.Tuple // a glob, and attributes or a function

	mutex sync.Mutex
	err   error
}

func (c *Call) readMocks() (*mocks, error) {
	entries, err := c.namedValues("mocks")
	return &mocks{call: c, entries: entries}, err
}

func (m *mocks) attributes(resource *runtime.Resource) runtime.Value {
	var names []string
	for _, builtin := range resourceBuiltins() {
		if strings.ReplaceAll(builtin.Name, ".", "_") == resource.Type && (resource.Provider == nil || resource.Provider.Source == "loopback") {
			for _, attribute := range builtin.Attributes {
				names = append(names, attribute.Name)
			}
		}
	}
	return m.find(resource.Address(), names)
}

func (m *mocks) results(task *runtime.Task) runtime.Value {
	names, _ := (&taskHandle{}).Fields()
	return m.find(task.Address(), names)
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
				err = m.call.errorf("mocks", "%s has no attribute %s", address, name).Hint("it has " + strings.Join(names, ", ")).Hint(runtime.DidYouMean(name, names))
			}
			merged = append(slices.DeleteFunc(merged, func(field runtime.Field) bool { return field.Key == name }), runtime.Field{Key: name, Value: value})
		}
		m.err = cmp.Or(m.err, err)
	}
	return runtime.Map(merged...)
}

func (m *mocks) evaluate(mock starlark.Value, address string) (value runtime.Value, err error) {
	engine := m.call.engine
	if function, ok := mock.(*starlark.Function); ok {
		if mock, err = starlark.Call(engine.Thread, function, starlark.Tuple{starlark.String(address)}, nil); err != nil {
			return value, err
		}
	}
	if _, ok := fieldsOf(mock); !ok {
		return value, m.call.errorf("mocks", "the mock of %s is %s", address, describeKind(deferred.TypeOf(mock))).Hint(`write a dict, such as {"id": "i-123"}`)
	}
	if mock, err = engine.Copy(mock); err != nil {
		return value, err
	}
	return engine.ToValue(mock)
}

func (m *mocks) checkAllUsed(addresses []string) error {
	for _, entry := range m.entries {
		pattern := string(entry[0].(starlark.String))
		if !slices.ContainsFunc(addresses, func(address string) bool { return mockMatches(pattern, address) }) {
			return m.call.errorf("mocks", "the mock %q matches nothing", pattern).Hint(addressHint(pattern, addresses))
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
