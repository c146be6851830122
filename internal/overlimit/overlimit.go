// Package overlimit marks the errors of input that goes past a limit.
package overlimit

import "errors"

// Err is the cause of such an error. Whoever meets it starts no more work of the kind, since each may take as long to refuse.
var Err = errors.New("a limit is passed")
