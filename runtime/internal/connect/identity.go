package connect

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
)

var _ ssh.MachinePins = hostKeys{}

// Earlier lets the key of an instance with an identity follow it to a new address.
func (k hostKeys) Earlier() []string {
	if !k.to.HasIdentity || k.Scope() == "" { // a live plan also looks at instances that have no life yet
		return nil
	}
	return k.pinned()
}

// pinned returns the keys of the machine itself, without those of the bastions that share its scope.
func (k hostKeys) pinned() []string {
	var pins []*record.HostKey
	for _, key := range k.table.Keys(k.recordKey("")) {
		if pin, err := record.Read[record.HostKey](k.table, key); err == nil && pin != nil {
			pins = append(pins, pin)
		}
	}
	var lines []string
	for _, pin := range pins {
		isBehind := func(other *record.HostKey) bool { return strings.HasSuffix(other.Endpoint, " via "+pin.Endpoint) }
		if !slices.ContainsFunc(pins, isBehind) {
			lines = append(lines, pin.Key)
		}
	}
	return lines
}

func (k hostKeys) Accepted(line string) { k.accepted.Store(k.Scope(), line) }

// Changed offers --replace for an instance only: for any other resource it would delete the machine.
func (k hostKeys) Changed(err error) error {
	if len(k.machines) != 1 || k.to.Name.Type() != program.TypeInstance {
		return err
	}
	advice := "if the machine was reinstalled, run: starprov apply --replace " + k.to.Name.String()
	if len(k.pinned()) == 0 {
		advice += ", after the command below" // the key is in a file, which starprov never edits
	}
	return &KeyChangedError{comm.WithHint(err, advice+"\n"+comm.Hint(err)), k.machines[0]}
}

// KeyChangedError says that an instance has shown another host key than the one that is known for it.
type KeyChangedError struct {
	error
	Life string
}

func (e *KeyChangedError) Unwrap() error { return e.error }

// HasPin reports whether a host key is pinned for a life.
func HasPin(table *record.Table, life string) bool {
	return len(hostKeys{table: table, machines: []string{life}}.pinned()) > 0
}

// HostKey returns the host key that the machine of an endpoint has shown in this run, or "".
func (p *Pool) HostKey(e *Endpoint) string {
	if e == nil || len(e.Machines) == 0 {
		return ""
	}
	key, _ := p.dialers.accepted.Load(hostKeys{machines: e.Machines}.Scope())
	line, _ := key.(string)
	return line
}
