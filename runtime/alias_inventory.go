package runtime

import "github.com/starprov/starprov/runtime/inventory"

// Adoption is an existing object to put into state. See [inventory.Adoption].
type Adoption = inventory.Adoption

// Inventory is what a state holds. See [inventory.Inventory].
type Inventory = inventory.Inventory

// StoredResource is one life of a resource. See [inventory.StoredResource].
type StoredResource = inventory.StoredResource

// StoredTask is a task as it last ran. See [inventory.StoredTask].
type StoredTask = inventory.StoredTask

// StoredHostKey is a host key that was accepted as new. See [inventory.StoredHostKey].
type StoredHostKey = inventory.StoredHostKey

// StoredThing is something that a task with prune has made. See [inventory.StoredThing].
type StoredThing = inventory.StoredThing
