package connect

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// Endpoint is a connection with its arguments evaluated, as far as they are known. Nil stands for this machine.
type Endpoint struct {
	// Kind is empty for the connection that its one machine's provider gives.
	Kind      string
	Pos       diag.Pos
	Arguments value.Value
	Jump      *Endpoint
	// Machines holds the lives of the resources that it leads to, sorted. Host keys are pinned for
	// these. An empty one is a life that is still to begin.
	Machines []string
	// Name says where it leads when its arguments do not.
	Name address.Address
	// Direct says that it is its one machine's own connection.
	Direct bool
	// HasIdentity says that it is the address of an instance which stays the same machine at any other.
	HasIdentity bool
}

// Known reports whether all that it takes to connect is known.
func (e *Endpoint) Known() bool {
	return e == nil || e.Arguments.IsKnown() && !slices.Contains(e.Machines, "") && e.Jump.Known()
}

func (e *Endpoint) hasKnownArguments() bool {
	return e == nil || e.Arguments.IsKnown() && e.Jump.hasKnownArguments()
}

// FromProvider reports whether e is the connection that its machine's provider gives.
func (e *Endpoint) FromProvider() bool { return e != nil && e.Kind == "" }

// MayBeThisMachine reports whether what runs there could change local files.
func (e *Endpoint) MayBeThisMachine() bool {
	return e == nil || e.FromProvider() || KindOf(e.Kind).isThisMachine
}

// Label names the machine in a plan. It is empty for this machine.
func (e *Endpoint) Label() string {
	if e == nil {
		return ""
	}
	if label := KindOf(e.Kind).label(e.Arguments); !label.IsNull() {
		return values.PlainText(label)
	}
	return e.Name.String()
}

// value returns all that tells e from other endpoints.
func (e *Endpoint) value() value.Value {
	if e == nil {
		return value.Value{}
	}
	return value.List(value.String(e.Kind), e.Arguments, values.Strings(e.Machines), e.Jump.value())
}

// Place returns a text that is the same for the endpoints that lead to one machine, however they log in.
// ok is false while that is not known. e must not be nil.
func (e *Endpoint) Place() (place string, ok bool) {
	if e.FromProvider() {
		return strings.Join(e.Machines, " "), !slices.Contains(e.Machines, "")
	}
	identity := value.Map(KindOf(e.Kind).IdentityOf(e.Arguments)...)
	return value.DigestOf(identity).Short(), identity.IsKnown() && e.Arguments.Kind() != value.KindUnknown
}

// Key is equal for endpoints that log in alike.
func (e *Endpoint) Key() value.Digest { return value.DigestOf(e.value()) }

// CanDial reports whether e can be dialled before anything is applied. An instance that is new can.
func (e *Endpoint) CanDial() bool {
	return e == nil || e.Arguments.IsKnown() && (!e.FromProvider() || e.Known()) && e.Jump.CanDial()
}

// Machine is [Endpoint.Place], but also tells apart machines with one address that different ways lead
// to. It is empty for this machine.
func (e *Endpoint) Machine() (machine string, ok bool) {
	if e == nil {
		return "", true
	}
	place, ok := e.Place()
	way, wayIsKnown := e.Jump.Machine()
	if proxy := value.List(e.Arguments.Get("proxy_command"), e.Arguments.Get("ssh_config")); proxy.Index(0).AsString()+proxy.Index(1).AsString() != "" {
		way += " " + value.DigestOf(proxy).Short()
	}
	if !ok || !wayIsKnown {
		return "", false
	}
	return place + " " + way, true
}
