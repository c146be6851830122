// Package connect reaches machines. It has the table of kinds of connection, the pool that shares one
// connection to each machine, and the host keys that are pinned in state.
//
// A kind of connection is one file that defines a [Kind], and one line in the table below.
package connect

import (
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

var kinds = map[string]*Kind{
	sshName:                     sshKind,
	"winrm":                     winrmKind,
	program.ConnectionLocal:     localKind,
	program.ConnectionContainer: containerKind,
}

// Kind is all that the runtime knows of one kind of connection.
type Kind struct {
	// Identity lists the arguments that say which machine a connection leads to. A change in one of
	// them makes an instance another machine. The first names the machine, and the rest may be left out.
	Identity []string
	// IdentityNeeds lists any other arguments that spell reads.
	IdentityNeeds []string
	// NoReboot, if not empty, says why its machines cannot be rebooted.
	NoReboot      string
	isThisMachine bool
	// localFiles lists the arguments that name a file on this machine.
	localFiles []string

	// spell, if not nil, returns an argument of the identity in its one spelling, or null if it is the default.
	spell func(name string, arguments value.Value) value.Value
	// label returns the name of the machine in a plan, or null.
	label func(arguments value.Value) value.Value
	// dialer checks an endpoint whose arguments are known, and contacts nothing.
	dialer func(d *dialers, e *Endpoint) (comm.Dialer, error)
}

// KindOf returns the kind of that name. One that a program added, or that a machine's provider gives,
// is a host and a port.
func KindOf(name string) *Kind {
	if kind := kinds[name]; kind != nil {
		return kind
	}
	return addedKind
}

// NamingArgument returns the argument that names the machine, such as "host".
func (k *Kind) NamingArgument() string { return k.Identity[0] }

// IdentityOf returns the arguments in Identity, each in its one spelling. One that is as by default is null.
func (k *Kind) IdentityOf(arguments value.Value) []value.Field {
	fields := make([]value.Field, len(k.Identity))
	for i, name := range k.Identity {
		fields[i] = value.Field{Key: name, Value: arguments.Get(name)}
		if k.spell != nil {
			fields[i].Value = k.spell(name, arguments)
		}
	}
	return fields
}

// dialers holds what the kinds need to make their dialers.
type dialers struct {
	dir      string
	pins     *record.Table
	bastions *ssh.Pool
	added    map[string]provider.Communicator
	// accepted holds the host key that each scope of pins has last accepted.
	accepted sync.Map
}

func (d *dialers) dialer(e *Endpoint) (comm.Dialer, error) {
	kind := KindOf(e.Kind)
	if d.added[e.Kind] != nil {
		kind = addedKind
	}
	dialer, err := kind.dialer(d, e)
	return dialer, problem.Locate(err, "", e.Pos, nil)
}
