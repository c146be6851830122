package evaluate

import (
	"context"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Route is a connection as one resource's tasks use it.
type Route struct {
	Endpoint *connect.Endpoint
	// Machine is a digest that changes when the connection leads to another machine. It is empty while
	// that is not known.
	Machine string
	// Resources lists the resources that it leads to.
	Resources []*program.Resource
}

// Resolve evaluates a connection that one of own's tasks uses or, if own is nil, a tunnel.
func (e *Evaluator) Resolve(ctx context.Context, c *program.Connection, own *program.Resource) (Route, error) {
	route, err := e.resolveHop(ctx, c, own)
	if err != nil {
		return Route{}, err
	}
	to, read := route.Endpoint, e.machinesRead(c)
	if len(read) == 1 && read[0] == own && c.Owner == nil || to.FromProvider() && own != nil && to.Name.String() == own.Address() {
		// The same machine may be given another address, and is no other machine for that.
		route.Machine = steps.OwnMachine
		return route, nil
	}
	ownLife := ""
	if own != nil {
		ownLife = e.Facts.View(ctx, own).Life
	}
	others := slices.DeleteFunc(e.livesAtFirst(ctx, c, route), func(id string) bool { return id != "" && id == ownLife })
	if slices.Contains(others, "") {
		return route, nil
	}
	var identity []value.Value
	for _, field := range connect.KindOf(c.Kind).IdentityOf(to.Arguments) {
		identity = append(identity, e.asAtFirst(ctx, c, route.Resources, field))
	}
	identity = append(identity, values.Strings(others))
	route.Machine = e.Secrets.Digest(value.List(identity...))
	return route, nil
}

// SourcesPath is the entry of a View's Addresses that holds what [Evaluator.AddressSources] gave when
// the instance got its identity.
const SourcesPath = "sources"

// AddressSources returns the lives of the resources that an instance's host is read from.
func (e *Evaluator) AddressSources(ctx context.Context, instance *program.Resource) []string {
	var lives []string
	for _, source := range e.machinesRead(instance.Connection) {
		lives = append(lives, e.Facts.View(ctx, source).Life)
	}
	return lives
}

// livesAtFirst returns the lives that a route leads to, with those that it did before its instance got an identity.
func (e *Evaluator) livesAtFirst(ctx context.Context, c *program.Connection, route Route) []string {
	lives := slices.Clone(route.Endpoint.Machines)
	if len(route.Resources) != 1 || route.Resources[0].Identity == nil || c.Arguments != route.Resources[0].Connection.Arguments {
		return lives
	}
	sources, _ := trigger.Attribute(e.Facts.View(ctx, route.Resources[0]).Addresses, SourcesPath)
	for source := range sources.Items() {
		lives = append(lives, source.AsString())
	}
	slices.Sort(lives)
	return lives
}

// asAtFirst returns a connection's host or port. For that of an instance that has moved it gives the one
// that the instance began with, so that a new address runs nothing again.
func (e *Evaluator) asAtFirst(ctx context.Context, c *program.Connection, machines []*program.Resource, field value.Field) value.Value {
	if len(machines) != 1 {
		return field.Value
	}
	view := e.Facts.View(ctx, machines[0])
	first, hasMoved := trigger.Attribute(view.Addresses, field.Key)
	if !hasMoved {
		return field.Value
	}
	now, _ := trigger.Attribute(view.Triggers, field.Key)
	isOwn := c.Arguments == machines[0].Connection.Arguments || field.Key == connect.KindOf(c.Kind).NamingArgument() && !now.IsKnown() && !field.Value.IsKnown()
	if isOwn || now.Equal(field.Value) {
		return first
	}
	return field.Value
}

// resolveHop is Resolve less the digest: for a machine, or with no own resource for a bastion.
func (e *Evaluator) resolveHop(ctx context.Context, c *program.Connection, own *program.Resource) (Route, error) {
	arguments, err := e.Value(ctx, c.Arguments)
	if err != nil {
		return Route{}, err
	}
	to := &connect.Endpoint{Kind: c.Kind, Pos: c.Pos, Arguments: values.OrEmptyMap(arguments)}
	route := Route{Endpoint: to, Resources: e.machinesOf(ctx, c, to, own)}
	for _, machine := range route.Resources {
		to.Machines = append(to.Machines, e.Facts.View(ctx, machine).Life)
		to.Name = address.Address(machine.Address())
	}
	slices.Sort(to.Machines)
	if len(route.Resources) == 1 && isMachine(route.Resources[0]) && route.Resources[0].Connection != nil {
		to.Direct = c.Arguments == route.Resources[0].Connection.Arguments
	}
	if len(route.Resources) == 1 && route.Resources[0].Identity != nil {
		to.HasIdentity = IsAt(to, e.Facts.View(ctx, route.Resources[0]).Triggers)
	}
	if c.Jump == nil {
		return route, nil
	}
	bastion, err := e.resolveHop(ctx, c.Jump, nil)
	to.Jump = bastion.Endpoint
	return route, err
}

// machinesOf returns the resources that a connection leads to.
func (e *Evaluator) machinesOf(ctx context.Context, c *program.Connection, to *connect.Endpoint, own *program.Resource) []*program.Resource {
	if c.Owner != nil && c.Owner.Identity != nil {
		return []*program.Resource{c.Owner}
	}
	if own != nil && own.Identity != nil && c == own.Connection {
		return []*program.Resource{own}
	}
	machines := e.machinesRead(c)
	if isMachine(c.Owner) && !slices.Contains(machines, c.Owner) {
		machines = append(slices.Clip(machines), c.Owner)
	}
	if len(machines) > 0 || !isMachine(own) {
		return machines
	}
	naming := connect.KindOf(c.Kind).NamingArgument()
	ownName, _ := trigger.Attribute(e.Facts.View(ctx, own).Triggers, naming)
	if c == own.Connection || own.Connection == nil || !ownName.IsNull() && ownName.Equal(to.Arguments.Get(naming)) {
		return []*program.Resource{own}
	}
	return nil
}

func isMachine(r *program.Resource) bool {
	return r != nil && (r.Provider != nil || r.Type != program.TypeNull)
}

// machinesRead returns the resources that a connection reads to name its machine.
func (e *Evaluator) machinesRead(c *program.Connection) []*program.Resource {
	host := program.FieldOf(c.Arguments, connect.KindOf(c.Kind).NamingArgument())
	if _, constant := host.Constant(); constant {
		return nil
	}
	once, _ := e.hostReads.LoadOrStore(host, sync.OnceValue(func() []*program.Resource { return e.resourcesRead(host) }))
	return once.(func() []*program.Resource)()
}

func (e *Evaluator) resourcesRead(root *program.Expr) []*program.Resource {
	var found []*program.Resource
	seen, listed := map[*program.Expr]bool{nil: true}, map[*program.Resource]bool{}
	for stack := []*program.Expr{root}; len(stack) > 0; {
		x := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[x] {
			continue
		}
		seen[x] = true
		stack = append(stack, graph.Operands(x, e.Expansions)...)
		if target, ok := program.PartsOf(x).Target.(*program.Resource); ok && !listed[target] && !target.Data {
			listed[target] = true
			found = append(found, target)
		}
	}
	return found
}

// IsAt reports whether an endpoint has the host and port that are among an instance's triggers.
func IsAt(to *connect.Endpoint, triggers []trigger.Trigger) bool {
	for _, field := range connect.KindOf(to.Kind).IdentityOf(to.Arguments) {
		if own, _ := trigger.Attribute(triggers, field.Key); !own.Equal(field.Value) {
			return false
		}
	}
	return true
}
