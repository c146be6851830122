package connect

import (
	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/value"
)

// addedKind serves every kind that an embedding program gives a [provider.Communicator] for.
var addedKind = &Kind{
	Identity:   hostAndPort,
	localFiles: []string{"private_key_file", "known_hosts", "ssh_config", "certificate", "ca_file"},
	spell:      func(name string, arguments value.Value) value.Value { return spellHostAndPort(name, arguments, 0) },
	label:      hostOf,
	dialer:     addedDialer,
}

func addedDialer(d *dialers, e *Endpoint) (comm.Dialer, error) {
	communicator := d.added[e.Kind]
	if communicator == nil {
		return nil, problem.New(e.Pos, "there is no kind of connection %q", e.Kind)
	}
	return communicator(e.Arguments)
}
