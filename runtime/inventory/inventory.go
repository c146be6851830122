package inventory

import (
	"time"

	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// Adoption is an existing object to put into state.
type Adoption struct {
	Address, Type string
	// Keyed is Address with each of Terraform's keys in brackets. It is for starprov's own use, and may change.
	Keyed string
	// ProviderSource is empty for a null resource, whose attributes are its id and its triggers.
	ProviderSource, ProviderAlias string
	Object                        provider.Object
	// Failed marks an object that is to be replaced.
	Failed bool
	// PreventDestroy protects the object for as long as no script declares it.
	PreventDestroy bool
	// DependsOn holds the addresses of what must be deleted after it.
	DependsOn []string
}

// Inventory is what a state holds. A value that needs a secret variable that was not given is a
// secret unknown.
type Inventory struct {
	Resources []StoredResource // by address, the current life last
	Outputs   []value.Field
	HostKeys  []StoredHostKey
}

// StoredResource is one life of a resource.
type StoredResource struct {
	Address, Type string
	// Provider is empty for a built-in type.
	Provider string
	// Status is empty, or "creating" if the provider never answered, "failed" if it answered with an
	// error, or "deposed" for a life that was replaced and is still to be deleted.
	Status     string
	Attributes value.Value
	Tasks      []StoredTask
	// Owned lists what its tasks own on machines.
	Owned []StoredThing
}

// StoredTask is a task as it last ran.
type StoredTask struct {
	Address   string
	Succeeded bool
	// Finished is when it last succeeded.
	Finished time.Time
	// Results maps the results that the script reads to their values.
	Results      value.Value
	DestroySteps int
}

// StoredHostKey is a host key that was accepted as new.
type StoredHostKey struct {
	Endpoint, Fingerprint string
	// Machines holds the addresses of the resources whose present lives it is pinned for.
	Machines []string
}

// StoredThing is something that a task with prune has made.
type StoredThing struct {
	Task string
	// Key is a string, such as "user bob".
	Key value.Value
}
