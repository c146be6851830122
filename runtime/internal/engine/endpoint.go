package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// resolve evaluates a connection that one of own's tasks uses. It also returns a digest that changes
// when the connection leads to another machine, which is empty while that is not known.
func (e *evaluator) resolve(ctx context.Context, c *program.Connection, own *resourceNode) (*connect.Endpoint, string, error) {
	to, err := e.resolveHop(ctx, c, own)
	if err != nil {
		return nil, "", err
	}
	read := e.machinesRead(c)
	if len(read) == 1 && read[0] == own && c.Owner == nil || to.FromProvider() && to.Name == own.address {
		// The same machine may be given another address, and is no other machine for that.
		return to, steps.OwnMachine, nil
	}
	others := slices.DeleteFunc(slices.Clone(to.Machines), func(id string) bool { return id != "" && id == e.facts.viewOf(ctx, own).life })
	if slices.Contains(others, "") {
		return to, "", nil
	}
	var identity []value.Value
	for _, field := range connect.KindOf(c.Kind).IdentityOf(to.Arguments) {
		identity = append(identity, field.Value)
	}
	identity = append(identity, values.Strings(others))
	return to, e.vault.Digest(value.List(identity...)), nil
}

// identityArguments returns the arguments that say which machine c leads to, by name. c may be nil.
func identityArguments(c *program.Connection) (names []string, arguments []*program.Expr) {
	if c == nil {
		return nil, nil
	}
	kind := connect.KindOf(c.Kind)
	names = slices.Concat(kind.Identity, kind.IdentityNeeds)
	for _, name := range names {
		if c.Kind == "" && c.Owner != nil {
			arguments = append(arguments, program.Attribute(c.Pos, c.Owner, name))
		} else {
			arguments = append(arguments, program.FieldOf(c.Arguments, name))
		}
	}
	return names, arguments
}

// resolveHop is resolve for a machine, or with no own resource for a bastion.
func (e *evaluator) resolveHop(ctx context.Context, c *program.Connection, own *resourceNode) (*connect.Endpoint, error) {
	arguments, err := e.value(ctx, c.Arguments)
	if err != nil {
		return nil, err
	}
	to := &connect.Endpoint{Kind: c.Kind, Pos: c.Pos, Arguments: values.OrEmptyMap(arguments)}
	for _, machine := range e.machinesOf(ctx, c, to, own) {
		to.Machines = append(to.Machines, e.facts.viewOf(ctx, machine).life)
		to.Name = machine.address
	}
	slices.Sort(to.Machines)
	if c.Jump != nil {
		to.Jump, err = e.resolveHop(ctx, c.Jump, nil)
	}
	return to, err
}

// machinesOf returns the resources that a connection leads to.
func (e *evaluator) machinesOf(ctx context.Context, c *program.Connection, to *connect.Endpoint, own *resourceNode) []*resourceNode {
	machines := e.machinesRead(c)
	isMachine := func(n *resourceNode) bool { return n != nil && (n.provider != nil || n.Type != program.TypeNull) }
	if owner := e.resource(c.Owner); isMachine(owner) && !slices.Contains(machines, owner) {
		machines = append(slices.Clip(machines), owner)
	}
	if len(machines) > 0 || !isMachine(own) {
		return machines
	}
	naming := connect.KindOf(c.Kind).NamingArgument()
	ownName, _ := triggerAttribute(e.facts.viewOf(ctx, own).triggers, naming)
	if c == own.Connection || own.Connection == nil || !ownName.IsNull() && ownName.Equal(to.Arguments.Get(naming)) {
		return []*resourceNode{own}
	}
	return nil
}

// machinesRead returns the resources that a connection reads to name its machine.
func (r *round) machinesRead(c *program.Connection) []*resourceNode {
	host := program.FieldOf(c.Arguments, connect.KindOf(c.Kind).NamingArgument())
	if _, constant := host.Constant(); constant {
		return nil
	}
	once, _ := r.hostReads.LoadOrStore(host, sync.OnceValue(func() []*resourceNode { return r.resourcesRead(host) }))
	return once.(func() []*resourceNode)()
}

func (r *round) resourcesRead(root *program.Expr) []*resourceNode {
	var found []*resourceNode
	seen, listed := map[*program.Expr]bool{nil: true}, map[*resourceNode]bool{nil: true}
	for stack := []*program.Expr{root}; len(stack) > 0; {
		x := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[x] {
			continue
		}
		parts := program.PartsOf(x)
		seen[x] = true
		stack = append(stack, parts.Inputs...)
		switch target := parts.Target.(type) {
		case *program.Resource:
			if n := r.resource(target); !listed[n] && !target.Data {
				listed[n] = true
				found = append(found, n)
			}
		case *program.Module:
			if expansion := r.graph.expansions[target]; expansion != nil && parts.Op == program.OpModuleResult {
				stack = append(stack, expansion.Results[parts.Name])
			}
		}
	}
	return found
}
