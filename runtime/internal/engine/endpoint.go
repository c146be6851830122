package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// endpoint is a connection with its arguments evaluated.
type endpoint struct {
	kind      string // empty for the connection that its one machine's provider gives
	pos       diag.Pos
	arguments value.Value
	jump      *endpoint
	// machines holds the lives of the resources that it leads to, sorted. Host keys are pinned for
	// these. An empty one is a life that is still to begin.
	machines []string
	// name says where it leads when there is no host to say so.
	name string
}

// ownMachine stands for the task's own resource in a step's machine digest.
const ownMachine = "own"

func (e *endpoint) known() bool {
	return e == nil || e.arguments.IsKnown() && !slices.Contains(e.machines, "") && e.jump.known()
}

// value returns all that tells e from other endpoints.
func (e *endpoint) value() value.Value {
	if e == nil {
		return value.Value{}
	}
	return value.List(value.String(e.kind), e.arguments, values.Strings(e.machines), e.jump.value())
}

func (e *endpoint) label() string {
	if e == nil {
		return ""
	} else if host := e.arguments.Get("host"); !host.IsNull() {
		return values.PlainText(host)
	}
	return e.name
}

// unusualPort returns a port as a number, or null if it is the one that would be used anyway.
func unusualPort(kind string, port, https value.Value) value.Value {
	usual := map[string]int{"ssh": 22, "winrm": 5985}[kind]
	if kind == "winrm" && https.AsBool() {
		usual = 5986
	}
	switch number, ok := values.WholeNumber(port); {
	case !ok:
		return port
	case number != usual:
		return value.Int(int64(number)).SecretLike(port)
	}
	return value.Value{}
}

// resolve evaluates a connection that one of own's tasks uses. It also returns a digest that changes
// when the connection leads to another machine, which is empty while that is not known.
func (e *evaluator) resolve(ctx context.Context, c *program.Connection, own *resourceNode) (*endpoint, string, error) {
	to, err := e.resolveHop(ctx, c, own)
	if err != nil {
		return nil, "", err
	}
	read := e.machinesRead(c)
	if len(read) == 1 && read[0] == own && c.Owner == nil || c.Kind == "" && to.name == own.address.String() {
		// The same machine may be given another address, and is no other machine for that.
		return to, ownMachine, nil
	}
	others := slices.DeleteFunc(slices.Clone(to.machines), func(id string) bool { return id == e.facts.viewOf(ctx, own).life && id != "" })
	if slices.Contains(others, "") {
		return to, "", nil
	}
	port := unusualPort(c.Kind, to.arguments.Get("port"), to.arguments.Get("https"))
	return to, e.newTrigger("", value.List(to.arguments.Get("host"), port, values.Strings(others))).digest, nil
}

// resolveHop is resolve for a machine, or with no own resource for a bastion.
func (e *evaluator) resolveHop(ctx context.Context, c *program.Connection, own *resourceNode) (*endpoint, error) {
	arguments, err := e.value(ctx, c.Arguments)
	if err != nil {
		return nil, err
	}
	to := &endpoint{kind: c.Kind, pos: c.Pos, arguments: values.OrEmptyMap(arguments)}
	for _, machine := range e.machinesOf(ctx, c, to, own) {
		to.machines, to.name = append(to.machines, e.facts.viewOf(ctx, machine).life), machine.address.String()
	}
	slices.Sort(to.machines)
	if c.Jump != nil {
		to.jump, err = e.resolveHop(ctx, c.Jump, nil)
	}
	return to, err
}

// machinesOf returns the resources that a connection leads to.
func (e *evaluator) machinesOf(ctx context.Context, c *program.Connection, to *endpoint, own *resourceNode) []*resourceNode {
	machines := e.machinesRead(c)
	isMachine := func(n *resourceNode) bool { return n != nil && (n.provider != nil || n.Type != program.TypeNull) }
	if owner := e.resource(c.Owner); isMachine(owner) && !slices.Contains(machines, owner) {
		machines = append(slices.Clip(machines), owner)
	}
	if len(machines) > 0 || !isMachine(own) {
		return machines
	}
	host, _ := triggerAttribute(e.facts.viewOf(ctx, own).triggers, "host")
	if c == own.Connection || own.Connection == nil || !host.IsNull() && host.Equal(to.arguments.Get("host")) {
		return []*resourceNode{own}
	}
	return nil
}

// machinesRead returns the resources that a connection's host reads.
func (r *round) machinesRead(c *program.Connection) []*resourceNode {
	host := program.FieldOf(c.Arguments, "host")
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
		if stack = stack[:len(stack)-1]; seen[x] {
			continue
		}
		parts := program.PartsOf(x)
		seen[x], stack = true, append(stack, parts.Inputs...)
		switch target := parts.Target.(type) {
		case *program.Resource:
			if n := r.resource(target); !listed[n] && !target.Data {
				listed[n], found = true, append(found, n)
			}
		case *program.Module:
			if expansion := r.graph.expansions[target]; expansion != nil && parts.Op == program.OpModuleResult {
				stack = append(stack, expansion.Results[parts.Name])
			}
		}
	}
	return found
}

func (s *session) endpointRecord(e *endpoint) *record.Endpoint {
	if e == nil {
		return nil
	}
	arguments := e.arguments
	for _, name := range []string{"private_key_file", "known_hosts", "ssh_config", "certificate", "ca_file"} {
		if file := arguments.Get(name); file.Kind() == value.KindString && codec.RelativeInside(s.program.Dir, file.AsString()) != file.AsString() {
			arguments = value.With(arguments, name, value.Path(file.AsString()).SecretLike(file))
		}
	}
	return &record.Endpoint{Kind: e.kind, Arguments: s.codec.Encode(arguments), Machines: e.machines, Jump: s.endpointRecord(e.jump)}
}

func (s *session) storedEndpoint(rec *record.Endpoint) (*endpoint, error) {
	if rec == nil {
		return nil, nil
	}
	arguments, err := s.codec.Decode(rec.Arguments)
	if err != nil {
		return nil, err
	}
	s.vault.Hide(arguments)
	e := &endpoint{kind: rec.Kind, arguments: arguments, machines: rec.Machines}
	for _, id := range e.machines {
		if machine := s.records.Find(id); machine != nil {
			e.name = machine.Address.String()
		}
	}
	e.jump, err = s.storedEndpoint(rec.Jump)
	return e, err
}
