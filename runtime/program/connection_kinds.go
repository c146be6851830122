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
