package program

import "strings"

// The kinds of connection that came after the first release. The @ keeps them apart from those that
// programs had added under the same names.
const (
	// ConnectionLocal is this machine. Its "host" is "localhost".
	ConnectionLocal = "@local"
	// ConnectionContainer has the container's name as its "host", and a "runtime".
	ConnectionContainer = "@container"
)

// ConnectionName returns a kind of connection as scripts spell it.
func ConnectionName(kind string) string { return strings.TrimPrefix(kind, "@") }

// CannotForward reports whether a kind of connection is known to forward no ports. Of any other, only its connection can tell.
//
// It is for starprov's own use, and may change.
func CannotForward(kind string) bool {
	return kind == "winrm" || kind == ConnectionLocal || kind == ConnectionContainer
}
