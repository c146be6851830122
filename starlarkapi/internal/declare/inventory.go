package declare

import (
	"errors"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/hostpattern"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/inventory"
	"github.com/starprov/starprov/starlarkapi/internal/param"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

var hostFields = []string{"name", "groups", "vars"}

func inventoryBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "inventory", Returns: "an inventory", Run: declareInventory, Yields: true,
		Doc: "Reads an Ansible inventory with its `group_vars` and `host_vars`, and declares an `instance` for each host, with its name as `identity`. " +
			"Each also has `name`, `groups` and `vars`. `jinja(path, **host.vars)` renders a template with its variables.",
		Params: []param.Param{
			{Name: "path", Type: param.String, Required: true, Immediate: true, Doc: "A file in INI or YAML, or a folder of them."},
			param.Option("connection", param.Function, "Makes a host's connection from the host. Without it, the `ansible_*` variables do."),
			param.Option("env", param.Environment, "What `lookup(\"env\", NAME)` reads; any other name is not set. Without it, that lookup is an error."),
			{Name: "defaults", Type: param.String | param.Strings, Passing: param.Keyword, Immediate: true, Doc: "Files or folders of variables that any other wins over, such as a role's `defaults/main.yml`. The later wins."},
		},
		Attributes: []param.Param{
			{Name: "hosts", Type: param.List, Doc: "Its instances."},
			{Name: "groups", Type: param.Dict, Doc: "The instances of each group, by its name."},
		},
		Example: "for web in inventory(\"hosts.ini\").select(\"web\"):\n" + `    web.provision("motd", [file("/etc/motd", content = web.vars.get("motd", web.name))])`,
	}, {
		Name: "inventory.select", Method: true, Returns: "a list of instances", Run: selectHosts,
		Doc:     "Gives the hosts that match a pattern of Ansible. It is an error if there are none, or if a part of the pattern names nothing.",
		Params:  []param.Param{{Name: "pattern", Type: param.String, Required: true, Immediate: true, Doc: "Such as `\"web:&prod:!web3\"`."}},
		Example: `print(len(inventory("hosts.ini").select("web:!web1")))`,
	}, {
		Name: "host_group", Returns: "a list of the machines", Run: declareHostGroup, Yields: true,
		Doc: "Names a group of resources, for `--limit`. Groups of one name are one group.",
		Params: []param.Param{
			{Name: "name", Type: param.String, Required: true, Immediate: true, Doc: "The group's name."},
			{Name: "machines", Type: param.List, Required: true, Immediate: true, Doc: "Its resources. Lists may nest, and `None` is left out."},
		},
		Example: `web = host_group("web", [loopback.instance("web%d" % i) for i in range(3)])`,
	}}
}

type inventoryHandle struct {
	eval.Handle
	inventory *inventory.Inventory
	// hosts is in the order of the inventory's.
	hosts  []*resourceHandle
	groups *starlark.Dict
}

func (h *inventoryHandle) Fields() ([]string, bool) {
	return []string{"hosts", "groups", "select"}, true
}

func (h *inventoryHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	switch name {
	case "hosts":
		return engine.Index(h.groups, starlark.String(hostpattern.All))
	case "groups":
		return h.groups, nil
	case "select":
		return eval.Of(engine.Thread).Project.Method("inventory.select", name, h), nil
	}
	return nil, nil
}

func (h *inventoryHandle) listOf(members []int) *starlark.List {
	items := make([]starlark.Value, len(members))
	for i, member := range members {
		items[i] = h.hosts[member]
	}
	return starlark.NewList(items)
}

// hostField returns what only an inventory's hosts have, or nil.
func (h *resourceHandle) hostField(engine *deferred.Engine, name string) starlark.Value {
	switch {
	case h.host == nil:
	case name == "name":
		return starlark.String(h.host.Name)
	case name == "groups":
		return inventory.Strings(h.host.Groups())
	case name == "vars":
		return h.host.Variables(engine)
	}
	return nil
}

func declareInventory(c *eval.Call) (starlark.Value, error) {
	if err := c.NotEmpty("path"); err != nil {
		return nil, err
	}
	defaults, err := defaultsOf(c)
	if err != nil {
		return nil, err
	}
	inv, err := inventory.Read(c.Eval, c.Eval.Project.Files.Locate(c.Text("path")), defaults)
	if err != nil {
		return nil, c.Place("path", err)
	}
	if c.Argument("env") != nil {
		entries, err := c.NamedValues("env")
		if err == nil {
			err = inv.SetEnvironment(entries)
		}
		if err != nil {
			return nil, c.Place("env", err)
		}
	}
	h := &inventoryHandle{Handle: eval.NewHandle("inventory", "inventory(...)"), inventory: inv, groups: starlark.NewDict(len(inv.Fleet.Groups))}
	d := hostDeclarer{call: c, attributes: resourceBuiltins()[0].Attributes, connections: connectionBuiltins()}
	for _, host := range inv.Hosts {
		declared, err := d.declare(host)
		if err != nil {
			return nil, err
		}
		h.hosts = append(h.hosts, declared)
	}
	for _, group := range inv.Fleet.Groups {
		_ = h.groups.SetKey(starlark.String(group.Name), h.listOf(group.Members)) // the keys are strings
		declared := program.HostGroup{Name: group.Name}
		for _, member := range group.Members {
			declared.Members = append(declared.Members, h.hosts[member].resource)
		}
		c.Eval.Declared.Groups = append(c.Eval.Declared.Groups, declared)
	}
	h.groups.Freeze()
	return h, nil
}

func defaultsOf(c *eval.Call) (defaults []source.Location, _ error) {
	var names []string
	err := c.Flatten("defaults", func(v starlark.Value) bool {
		name, isName := starlark.AsString(deferred.Plain(v))
		names = append(names, name)
		return isName
	})
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if name == "" {
			return nil, c.Errorf("defaults", "a name in defaults is empty").Hint(`name a file, such as "roles/web/defaults/main.yml"`)
		}
		defaults = append(defaults, c.Eval.Project.Files.Locate(name))
	}
	return defaults, nil
}

// hostDeclarer declares the instances of one inventory.
type hostDeclarer struct {
	call        *eval.Call
	attributes  []param.Param
	connections []eval.Builtin
}

func (d hostDeclarer) declare(host *inventory.Host) (*resourceHandle, error) {
	c, e := d.call, d.call.Eval
	if err := e.CheckRoomForResource(); err != nil {
		return nil, err
	}
	resource := &runtime.Resource{
		Pos: host.Pos, Module: e.Module, Type: runtime.TypeInstance, HostName: host.Name,
		Name:     strings.ReplaceAll(host.Name, ":", "-"), // as in an IPv6 address
		Identity: runtime.Const(runtime.String(host.Name)),
	}
	h := &resourceHandle{Handle: eval.NewHandle("resource", resource.Address()), resource: resource, attributes: d.attributes, host: host}
	if err := e.Claim(h.String(), host.Pos); err != nil {
		problem, _ := errors.AsType[*deferred.Problem](err)
		return nil, problem.Hint("declare each host once, or call each inventory(...) in a module(...) of its own")
	}
	e.Declared.Resources = append(e.Declared.Resources, resource)
	var err error
	if c.Argument("connection") != nil {
		resource.Connection, err = connectionFor(c, h)
	} else {
		resource.Connection, err = d.connection(host)
	}
	if err != nil {
		h.broken = true
		resource.Connection = StandInConnection(c.Pos)
	}
	return h, c.ReportAndGoOn(err)
}

// connection calls the builtin that a host's variables stand for.
func (d hostDeclarer) connection(host *inventory.Host) (*runtime.Connection, error) {
	wanted, err := host.Connection(d.call.Engine)
	if err != nil {
		return nil, err
	}
	var jump []starlark.Tuple
	for _, arguments := range wanted.Jumps {
		bastion, err := d.connect(host, "ssh", slices.Concat(arguments, jump), nil)
		if err != nil {
			return nil, err
		}
		jump = []starlark.Tuple{{starlark.String("jump"), bastion}}
	}
	h, err := d.connect(host, wanted.Builtin, slices.Concat(wanted.Arguments, jump), wanted.Places)
	if err != nil {
		return nil, err
	}
	return h.(*connectionHandle).connection, nil
}

// connect places each error at the variable that gave the argument.
func (d hostDeclarer) connect(host *inventory.Host, name string, arguments []starlark.Tuple, places map[string]runtime.Pos) (h starlark.Value, err error) {
	i := slices.IndexFunc(d.connections, func(builtin eval.Builtin) bool { return builtin.Name == name })
	if i < 0 {
		return nil, deferred.Errorf("the connection %s is not supported", name).At(host.Pos).Hint(inventory.OwnConnectionHint)
	}
	inner, err := d.call.BindInner(&d.connections[i], "the connection of "+host.Name, host.Pos, arguments)
	if err == nil {
		h, err = inner.Builtin.Run(inner)
	}
	if problem, ok := errors.AsType[*deferred.Problem](err); ok {
		if pos, isSet := places[problem.Argument]; isSet {
			problem.Pos = pos
		}
		if problem.Argument == "host" {
			problem.Diagnostic.Hint = "ansible_host is a name or an address; the user and the port go in ansible_user and ansible_port"
		}
	}
	return h, err
}

func selectHosts(c *eval.Call) (starlark.Value, error) {
	h := c.Receiver.(*inventoryHandle)
	fleet, pattern := &h.inventory.Fleet, c.Text("pattern")
	members, err := fleet.Select(pattern)
	if missing, ok := errors.AsType[*hostpattern.NoMatchError](err); ok {
		return nil, c.Errorf("pattern", "%v", err).Hint(`for a group that only some inventories have, write inv.groups.get("name", [])`).Hint(runtime.DidYouMean(missing.Term, fleet.Names()))
	}
	if err != nil {
		return nil, c.Errorf("pattern", "%v", err).Hint(hint.Of(err))
	}
	if len(members) == 0 {
		return nil, c.Errorf("pattern", "%s matches no host", pattern).Hint(`for a group that may be empty, write inv.groups["name"]`)
	}
	return h.listOf(members), c.Engine.Charge((len(fleet.Hosts) + len(fleet.Groups)) / 4)
}

func declareHostGroup(c *eval.Call) (starlark.Value, error) {
	group := program.HostGroup{Name: c.Text("name")}
	if problem := inventory.CheckGroupName(group.Name); problem != nil {
		return nil, c.Place("name", problem)
	}
	var members []starlark.Value
	var stray starlark.Value
	err := c.Flatten("machines", func(v starlark.Value) bool {
		h, ok := v.(*resourceHandle)
		if ok && !h.resource.Data {
			members = append(members, h)
			group.Members = append(group.Members, h.resource)
		} else if stray == nil {
			stray = v
		}
		return v != starlark.Value(deferred.Failed)
	})
	if err != nil {
		return nil, err
	}
	if stray != nil {
		return nil, c.Errorf("machines", "machines has %s in it, which is no machine", describeStray(stray)).Hint("name the resources themselves, not their names or addresses")
	}
	if c.Eval.Late && !declaresAll(c.Eval, group.Members) {
		return nil, c.Errorf("machines", "a late module can group only its own resources").Hint("--limit must know a machine's groups before it is touched; call host_group outside")
	}
	c.Eval.Declared.Groups = append(c.Eval.Declared.Groups, group)
	return starlark.NewList(members), nil
}

func declaresAll(e *eval.Evaluation, resources []*runtime.Resource) bool {
	own := map[*runtime.Resource]bool{}
	for _, resource := range e.Declared.Resources {
		own[resource] = true
	}
	return !slices.ContainsFunc(resources, func(resource *runtime.Resource) bool { return !own[resource] })
}

func describeStray(v starlark.Value) string {
	if _, isObject := v.(deferred.Object); isObject {
		return v.String()
	}
	return param.DescribeKind(deferred.TypeOf(v))
}
