package declare

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/inventory"
)

// resourceParams returns first, followed by the parameters that every resource has and first lacks.
func resourceParams(first ...param.Param) []param.Param {
	params := append([]param.Param{nameParam("resource")}, first...)
	for _, parameter := range []param.Param{
		{Name: "connection", Type: param.Connection | param.Function, Passing: param.Keyword, Doc: "The default for its tasks, or a function that makes it from the resource."},
		{Name: "provision", Type: param.Steps, Passing: param.Keyword, Doc: "Short for `.provision(\"main\", steps)`."},
		dependsOnParam(),
		{Name: "lifecycle", Type: param.Dict, Passing: param.Keyword, Default: "{}", Doc: "Any of `prevent_destroy`, `create_before_destroy`, `ignore_changes`, `import_id` and `claims`."},
	} {
		if !slices.ContainsFunc(first, func(other param.Param) bool { return other.Name == parameter.Name }) {
			params = append(params, parameter)
		}
	}
	return params
}

func resourceBuiltins() []eval.Builtin {
	triggers := param.Param{Name: "triggers", Type: param.Dict, Default: "{}", Doc: "A change in these values replaces the resource. A `path(...)` stands for its content, a task for its latest run."}
	id := param.Param{Name: "id", Type: param.String, Doc: "Changes when the resource is replaced."}
	return []eval.Builtin{{
		Name: "instance", Returns: "a resource", Run: declareInstance,
		Doc: "Declares a machine that already exists. Nothing is created or deleted. Without `identity`, another host or port makes it another machine, on which every task runs again; other credentials do not.",
		Params: resourceParams(
			param.Param{Name: "connection", Type: param.Connection | param.Function, Required: true, Doc: "How to reach it: `ssh(...)`, `winrm(...)`, `container(...)` or `local()`."}, triggers,
			param.Param{Name: "identity", Type: param.String, Passing: param.Keyword, Doc: "It is the same machine while this is the same, whatever its host and port. Adding it replaces nothing."}),
		Attributes: []param.Param{id, {Name: "host", Type: param.String, Doc: "The host of its connection."}, factsParam()},
		Example:    `web = instance("web", ssh("192.0.2.10", user = "deploy"))`,
	}, {
		Name: "loopback.instance", Returns: "a resource", Run: declareLoopback, Params: resourceParams(triggers),
		Doc: "Creates an SSH and SFTP server on this machine's loopback, to try scripts with. It has a folder as its home and keys of its own. It is no sandbox: commands run as you.",
		Attributes: []param.Param{
			id, {Name: "host", Type: param.String, Doc: "Its address."}, {Name: "private_ip", Type: param.String, Doc: "Its address, under the name that clouds use."},
			{Name: "port", Type: param.Int, Doc: "Its SSH port."}, {Name: "dir", Type: param.String, Doc: "Its home folder."}, factsParam(),
		},
		Example: `loopback.instance("demo", provision = [remote_exec("pwd")])`,
	}, {
		Name: "null_resource", Returns: "a resource", Run: declareNull, Params: resourceParams(triggers),
		Doc:        "Declares a resource that is nothing but a place for tasks.",
		Attributes: []param.Param{id, {Name: "triggers", Type: param.Dict, Doc: "Its triggers."}},
		Example:    `null_resource("build", triggers = {"version": "1.4"}, provision = [local_exec("make")])`,
	}}
}

func declareInstance(c *eval.Call) (starlark.Value, error) {
	identity, err := c.Expr("identity")
	if err := c.ReportAndGoOn(err); err != nil {
		return nil, err
	}
	return declareResource(c, &runtime.Resource{Type: runtime.TypeInstance, Name: c.Text("name"), Identity: identity}, c.Builtin.Attributes)
}

func declareNull(c *eval.Call) (starlark.Value, error) {
	return declareResource(c, &runtime.Resource{Type: runtime.TypeNull, Name: c.Text("name")}, c.Builtin.Attributes)
}

func declareLoopback(c *eval.Call) (starlark.Value, error) {
	return declareResource(c, &runtime.Resource{
		Type: "loopback_instance", Name: c.Text("name"), Provider: impliedProvider(c.Eval, "loopback", c.Pos),
		Arguments: runtime.MapOf(nil, nil), Connection: &runtime.Connection{Pos: c.Pos},
	}, c.Builtin.Attributes)
}

// declareResource completes a resource from the arguments that all have. attributes is nil if a
// provider's schema has them.
func declareResource(c *eval.Call, resource *runtime.Resource, attributes []param.Param) (starlark.Value, error) {
	e := c.Eval
	if err := e.CheckRoomForResource(); err != nil {
		return nil, err
	}
	if err := checkName(c, resource.Name); err != nil {
		return nil, err
	}
	resource.Pos = c.Pos
	resource.Module = e.Module
	h := &resourceHandle{Handle: eval.NewHandle("resource", resource.Address()), resource: resource, attributes: attributes}
	if err := e.Claim(h.String(), c.Pos); err != nil {
		return nil, err
	}
	e.Declared.Resources = append(e.Declared.Resources, resource)

	// The resource is usable whatever is wrong below, so each error is reported on its own.
	var dependsOnErr, triggersErr error
	resource.DependsOn, dependsOnErr = c.DependsOn()
	resource.Triggers, triggersErr = readTriggers(c)
	if err := c.ReportAndGoOn(dependsOnErr, triggersErr, readLifecycle(c, &resource.Lifecycle)); err != nil {
		return nil, err
	}
	connection, err := connectionFor(c, h)
	h.broken = err != nil
	if connection != nil {
		resource.Connection = connection
	} else if h.broken {
		resource.Connection = StandInConnection(c.Pos)
	}
	if err := c.ReportAndGoOn(err); err != nil || c.Argument("provision") == nil {
		return h, err
	}
	_, err = declareTask(c, &runtime.Task{Resource: resource, Name: "main", Pos: c.PosOf("provision")}, "provision")
	return h, c.ReportAndGoOn(err)
}

type resourceHandle struct {
	eval.Handle
	resource   *runtime.Resource
	attributes []param.Param
	// broken says that an error has been reported for its connection.
	broken     bool
	through    modulePath
	connection *connectionHandle // once it has been read
	host       *inventory.Host   // if an inventory declares it
}

func (h *resourceHandle) Declaration() runtime.Declaration { return h.resource }

// CompareSameType makes a resource equal itself, whatever modules it was read through.
func (h *resourceHandle) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	return compareDeclarations(op, h, other)
}

func (h *resourceHandle) Fields() ([]string, bool) {
	names := []string{"id"}
	for _, attribute := range h.attributes {
		if attribute.Name != "id" {
			names = append(names, attribute.Name)
		}
	}
	if h.host != nil {
		names = append(names, hostFields...)
	}
	if h.resource.Connection != nil {
		names = append(names, "connection")
	}
	return append(names, "provision"), h.attributes != nil
}

func (h *resourceHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	switch name {
	case "provision":
		return eval.Of(engine.Thread).Project.Method("resource.provision", name, h), nil
	case "connection":
		return h.ownConnection()
	case factsAttribute:
		if h.resource.Connection != nil {
			return h.facts(engine)
		}
		if h.attributes != nil {
			return nil, deferred.Errorf("%s has no facts, since it has no connection", h).Hint("give it one: connection = ssh(...)")
		}
	}
	return h.Item(engine, name)
}

func (h *resourceHandle) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	if field := h.hostField(engine, name); field != nil {
		return field, nil
	}
	kind := ""
	if h.attributes != nil && name == factsAttribute {
		return h.Field(engine, name)
	}
	if h.attributes != nil {
		i := slices.IndexFunc(h.attributes, func(attribute param.Param) bool { return attribute.Name == name })
		if i < 0 {
			return nil, nil
		}
		kind = h.attributes[i].Type.String()
	}
	return deferred.Intern(engine, h.resource, h.through.key(name), func() *deferred.Value {
		return deferred.New(h.through.wrap(engine.Pos(), runtime.Attribute(engine.Pos(), h.resource, name)), h.String()+"."+name, kind)
	}), nil
}

// ownConnection returns the resource's connection, to be used elsewhere. It never gives None, which
// would make a task fall back on another machine.
func (h *resourceHandle) ownConnection() (starlark.Value, error) {
	switch {
	case h.broken:
		return deferred.Failed, nil
	case h.resource.Connection == nil:
		return nil, deferred.Errorf("%s has no connection", h).Hint("give it one: connection = lambda self: ssh(self.private_ip)")
	case h.connection == nil:
		connection := *h.resource.Connection
		if connection.Owner == nil {
			connection.Owner = h.resource
		}
		h.connection = newConnectionHandle(&connection)
	}
	return h.connection, nil
}

// Resource declares a resource of the provider that [runtime.Options] has under source. arguments
// is a map. If the builtin has the parameters `connection`, `provision`, `depends_on`, `lifecycle`
// or `triggers`, they are used as for every resource.
func Resource(c *eval.Call, name, resourceType, source string, arguments *runtime.Expr) (starlark.Value, error) {
	resource := &runtime.Resource{Type: resourceType, Name: name, Provider: impliedProvider(c.Eval, source, c.Pos), Arguments: arguments}
	return declareResource(c, resource, nil)
}

// AttributesOf names the attributes of a resource. It returns nil if only a provider's schema has them.
func AttributesOf(resource *runtime.Resource) (names []string) {
	for _, builtin := range resourceBuiltins() {
		if strings.ReplaceAll(builtin.Name, ".", "_") == resource.Type && (resource.Provider == nil || resource.Provider.Source == "loopback") {
			for _, attribute := range builtin.Attributes {
				names = append(names, attribute.Name)
			}
		}
	}
	return names
}
