package connect

import (
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// hostAndPort is the identity of a machine on a network.
var hostAndPort = []string{"host", "port"}

func hostOf(arguments value.Value) value.Value { return arguments.Get("host") }

// spellHostAndPort spells a port as a number, and as null if it is the one that would be used anyway.
func spellHostAndPort(name string, arguments value.Value, usualPort int) value.Value {
	given := arguments.Get(name)
	if name != "port" {
		return given
	}
	port, ok := values.WholeNumber(given)
	switch {
	case !ok:
		return given
	case port == usualPort:
		return value.Value{}
	}
	return value.Int(int64(port)).SecretLike(given)
}
