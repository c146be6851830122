package inventory

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// SetEnvironment gives lookup("env") its names and values, since a script sees no environment of its own.
// The values may be secret, and must be known. Call it before any variable is read.
func (inv *Inventory) SetEnvironment(entries []starlark.Tuple) error {
	inv.environment = &node{shape: mapping}
	for _, entry := range entries {
		item := &node{constant: entry[1]}
		if later, ok := entry[1].(*deferred.Value); ok {
			item.constant = later.Peek()
			if item.constant == nil {
				_, err := deferred.Known(later, "the env of an inventory")
				return err
			}
			if later.IsSecret() {
				item.isSecret = true
				item.secret = func() *deferred.Value { return later }
			}
		}
		if !item.isNull() {
			inv.environment.set(entry[0], 0, item)
		}
	}
	return nil
}
