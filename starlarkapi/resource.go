package starlarkapi

import (
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// resourceParams returns first, followed by the parameters that every resource has and first lacks.
func resourceParams(first ...Param) []Param {
	params := append([]Param{nameParam("resource")}, first...)
	for _, param := range []Param{
		{Name: "connection", Type: TypeConnection | TypeFunction, Passing: Keyword, Doc: "The default for its tasks, or a function that makes it from the resource."},
		{Name: "provision", Type: typeSteps, Passing: Keyword, Doc: "Short for `.provision(\"main\", steps)`."},
		dependsOnParam(),
		{Name: "lifecycle", Type: TypeDict, Passing: Keyword, Default: "{}", Doc: "Any of `prevent_destroy`, `create_before_destroy`, `ignore_changes`, `import_id` and `claims`."},
	} {
		if !slices.ContainsFunc(first, func(other Param) bool { return other.Name == param.Name }) {
			params = append(params, param)
		}
	}
	return params
}

func resourceBuiltins() []Builtin {
	triggers := Param{Name: "triggers", Type: TypeDict, Default: "{}", Doc: "A change in these values replaces the resource. A `path(...)` stands for its content, a task for its latest run."}
	id := Param{Name: "id", Type: TypeString, Doc: "Changes when the resource is replaced."}
	return []Builtin{{
		Name: "instance", Returns: "a resource", Run: declareInstance,
		Doc: "Declares a machine that already exists. Nothing is created or deleted. Another host or port makes it another machine, on which every task runs again; other credentials do not.",
		Params: resourceParams(
			Param{Name: "connection", Type: TypeConnection | TypeFunction, Required: true, Doc: "How to reach it: `ssh(...)` or `winrm(...)`."}, triggers),
		Attributes: []Param{id, {Name: "host", Type: TypeString, Doc: "The host of its connection."}},
		Example:    `web = instance("web", ssh("192.0.2.10", user = "deploy"))`,
	}, {
		Name: "loopback.instance", Returns: "a resource", Run: declareLoopback, Params: resourceParams(triggers),
		Doc: "Creates an SSH and SFTP server on this machine's loopback, to try scripts with. It has a folder as its home and keys of its own. It is no sandbox: commands run as you.",
		Attributes: []Param{
			id, {Name: "host", Type: TypeString, Doc: "Its address."}, {Name: "private_ip", Type: TypeString, Doc: "Its address, under the name that clouds use."},
			{Name: "port", Type: TypeInt, Doc: "Its SSH port."}, {Name: "dir", Type: TypeString, Doc: "Its home folder."},
		},
		Example: `loopback.instance("demo", provision = [remote_exec("pwd")])`,
	}, {
		Name: "null_resource", Returns: "a resource", Run: declareNull, Params: resourceParams(triggers),
		Doc:        "Declares a resource that is nothing but a place for tasks.",
		Attributes: []Param{id, {Name: "triggers", Type: TypeDict, Doc: "Its triggers."}},
		Example:    `null_resource("build", triggers = {"version": "1.4"}, provision = [local_exec("make")])`,
	}}
}

func declareInstance(c *Call) (starlark.Value, error) {
	return c.declareResource(&runtime.Resource{Type: runtime.TypeInstance, Name: c.text("name")}, c.function.builtin.Attributes)
}

func declareNull(c *Call) (starlark.Value, error) {
	return c.declareResource(&runtime.Resource{Type: runtime.TypeNull, Name: c.text("name")}, c.function.builtin.Attributes)
}

func declareLoopback(c *Call) (starlark.Value, error) {
	return c.declareResource(&runtime.Resource{
		Type: "loopback_instance", Name: c.text("name"), Provider: c.e.impliedProvider("loopback", c.pos),
		Arguments: runtime.MapOf(nil, nil), Connection: &runtime.Connection{Pos: c.pos},
	}, c.function.builtin.Attributes)
}

// declareResource completes a resource from the arguments that all have. attributes is nil if a
// provider's schema has them.
func (c *Call) declareResource(resource *runtime.Resource, attributes []Param) (starlark.Value, error) {
	e := c.e
	if e.otherResources+len(e.declared.Resources) >= maxDeclared {
		return nil, tooMany("resources")
	}
	if err := c.checkName(resource.Name); err != nil {
		return nil, err
	}
	resource.Pos, resource.Module = c.pos, e.module
	h := &resourceHandle{handle: handle{"resource", resource.Address()}, resource: resource, attributes: attributes}
	if err := e.claim(h.label, c.pos); err != nil {
		return nil, err
	}
	e.declared.Resources = append(e.declared.Resources, resource)

	// The resource is usable whatever is wrong below, so each error is reported on its own.
	var dependsOnErr, triggersErr error
	resource.DependsOn, dependsOnErr = c.dependsOn()
	resource.Triggers, triggersErr = c.triggers()
	if err := c.survive(dependsOnErr, triggersErr, c.readLifecycle(&resource.Lifecycle)); err != nil {
		return nil, err
	}
	connection, err := c.connectionFor(h)
	if h.broken = err != nil; connection != nil {
		resource.Connection = connection
	} else if h.broken {
		resource.Connection = standInConnection(c.pos)
	}
	if err := c.survive(err); err != nil || c.Argument("provision") == nil {
		return h, err
	}
	_, err = c.declareTask(&runtime.Task{Resource: resource, Name: "main", Pos: c.posOf("provision")}, "provision")
	return h, c.survive(err)
}

// survive reports errors, and returns one only if evaluation must stop.
func (c *Call) survive(errs ...error) error {
	for _, err := range errs {
		if _, err = c.engine.Survive(starlark.None, err); err != nil {
			return err
		}
	}
	return nil
}

type resourceHandle struct {
	handle
	resource   *runtime.Resource
	attributes []Param
	// broken says that an error has been reported for its connection.
	broken     bool
	through    moduleTrail
	connection *connectionHandle // once it has been read
}

func (h *resourceHandle) declaration() runtime.Declaration { return h.resource }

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
	if h.resource.Connection != nil {
		names = append(names, "connection")
	}
	return append(names, "provision"), h.attributes != nil
}

func (h *resourceHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	switch name {
	case "provision":
		return &function{builtin: evaluationOf(engine.Thread).language.methods["resource.provision"], name: name, receiver: h}, nil
	case "connection":
		return h.ownConnection()
	}
	return h.Item(engine, name)
}

func (h *resourceHandle) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	kind := ""
	if h.attributes != nil {
		i := slices.IndexFunc(h.attributes, func(attribute Param) bool { return attribute.Name == name })
		if i < 0 {
			return nil, nil
		}
		kind = h.attributes[i].Type.String()
	}
	return deferred.Intern(engine, h.resource, h.through.key(name), func() *deferred.Value {
		return deferred.New(h.through.wrap(engine.Pos(), runtime.Attribute(engine.Pos(), h.resource, name)), h.label+"."+name, kind)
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
