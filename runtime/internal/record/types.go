package record

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// The keys of records. With the types below they are state's format: no field may change its meaning, and
// one that is added needs a feature.
const (
	resourcePrefix = "resource/" // + address#generation
	taskPrefix     = "task/"     // + life/name
	ProviderPrefix = "provider/" // + digest: one configuration of a provider
	OutputPrefix   = "output/"   // + name
	HostKeyPrefix  = "hostkey/"  // + lives/endpoint
	BlobPrefix     = "blob/"     // + digest: a large string, stored once
	WaitsPrefix    = "waits/"    // + digest: a list of addresses that many records wait for
	turnPrefix     = "turn/"     // + a task's address
	SaltKey        = "salt"
	StretchedKey   = "stretched"
)

// BlobTag is the key under which a stored value refers to a blob record.
const BlobTag = "$blob"

// FingerprintVersion names the way that a task's digests are computed.
const FingerprintVersion = 1

// Value is a Value as the codec writes it.
type Value = json.RawMessage

// ResourceStatus says how a life's creation went.
type ResourceStatus string

// The statuses of a life.
const (
	StatusReady ResourceStatus = ""
	// StatusCreating is the intent to create: the provider has not answered.
	StatusCreating ResourceStatus = "creating"
	// StatusFailed is an object that came with an error, and is to be replaced.
	StatusFailed ResourceStatus = "failed"
)

// Resource is one life of a resource. Of an address's lives, the highest generation that the
// provider answered for is the current one, and the earlier ones are waiting to be deleted.
type Resource struct {
	Address    address.Address `json:"address"`
	Generation int             `json:"generation"`
	Life       string          `json:"life"`
	Provider   string          `json:"provider,omitempty"`
	// Config is the key of the provider record that the resource was last seen under.
	Config string         `json:"config,omitempty"`
	Status ResourceStatus `json:"status,omitempty"`
	// Intent is an update or a delete that was begun, and may or may not have happened.
	Intent        plan.Action `json:"intent,omitempty"`
	Attributes    Value       `json:"attributes,omitempty"`
	Private       []byte      `json:"private,omitempty"`
	SchemaVersion int64       `json:"schema_version,omitempty"`
	Triggers      []Trigger   `json:"triggers,omitempty"`
	// Addresses lists the hosts and ports that an instance had before its present ones, the earliest first.
	Addresses []Trigger `json:"addresses,omitempty"`
	// Needs lists what the resource waited for, and Uses what its tasks did. An item is an address
	// or the key of a waits record.
	Needs          []address.Address `json:"needs,omitempty"`
	Uses           []address.Address `json:"uses,omitempty"`
	PreventDestroy bool              `json:"prevent_destroy,omitempty"`
	// LeftOver is the deletion or replacement that deferred work came to in an apply that was not
	// allowed to do it. The next plan shows that it may happen, so that it can be approved.
	LeftOver plan.Action `json:"left_over,omitempty"`
	// Adopted says that another program made the object, and ran its provisioners.
	Adopted bool `json:"adopted,omitempty"`
	// Keyed says which of the dashes in Address start keys of a Terraform module: see [Resource.KeyedAddress].
	Keyed address.Address `json:"keyed,omitempty"`
}

// Key returns the record's key.
func (r *Resource) Key() string {
	return resourcePrefix + r.Address.String() + "#" + strconv.Itoa(r.Generation)
}

// Trigger is a value whose change replaces a resource or runs a task again.
type Trigger struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
	Value  Value  `json:"value"`
}

// IdentityPath is the path of the trigger that holds an instance's identity.
const IdentityPath = "identity"

// Identity returns the digest of an instance's identity, or "".
func (r *Resource) Identity() string {
	for _, t := range r.Triggers {
		if t.Path == IdentityPath {
			return t.Digest
		}
	}
	return ""
}

// TaskStatus says how a task's last run went.
type TaskStatus string

// The statuses of a task.
const (
	TaskStarted   TaskStatus = "started"
	TaskFailed    TaskStatus = "failed"
	TaskSucceeded TaskStatus = "succeeded"
)

// Task is a task in one life of its resource. But for Status and the destroy steps, it
// describes the last run that succeeded.
type Task struct {
	Status TaskStatus `json:"status"`
	// Index is the task's place among its resource's, and Module where it was declared.
	Index    int             `json:"index"`
	Module   address.Address `json:"module,omitempty"`
	Version  int             `json:"version"`
	Run      string          `json:"run,omitempty"`
	Finished time.Time       `json:"finished,omitzero"`

	Triggers []Trigger `json:"triggers,omitempty"`
	Steps    []Step    `json:"steps,omitempty"`
	// Results holds what the script reads. Null is a result that no step gave.
	Results map[program.TaskField]Value `json:"results,omitempty"`

	Destroy       []Destroy `json:"destroy,omitempty"`
	DestroyDigest string    `json:"destroy_digest,omitempty"`
	// Depth orders the destroy steps of resources whose tasks wait for each other in turns: the deepest
	// go first. It is zero where Needs and Uses say enough.
	Depth int `json:"depth,omitempty"`
	// Peer is as in [Turn]. It is set on a task that a late module declares in a rollout.
	Peer address.Address `json:"peer,omitempty"`
}

// Step holds a step's digests, and its masked description for the next plan's diff.
type Step struct {
	Kind    program.StepKind `json:"kind"`
	Digest  string           `json:"digest"`
	Machine string           `json:"machine,omitempty"`
	Title   string           `json:"title"`
	Options []string         `json:"options,omitempty"`
	Text    Value            `json:"text,omitempty"`
	// Skipped is set on a step that a guard skipped, or that failed and was let pass.
	Skipped bool `json:"skipped,omitempty"`
}

// Destroy holds all that it takes to run a destroy step without the script.
type Destroy struct {
	Kind      program.StepKind `json:"kind"`
	Arguments Value            `json:"arguments"`
	Endpoint  *Endpoint        `json:"connection,omitempty"`
	Files     []File           `json:"files,omitempty"`
	Standard  string           `json:"standard,omitempty"`
	// Folders lists the folders, beside the script's own, that markers in Arguments stand for.
	Folders []Folder `json:"folders,omitempty"`
	// Secrets lists those that stand inside a longer text of Arguments, so that they are still masked when their source is gone.
	Secrets Value `json:"secrets,omitempty"`
	// Private keeps the text of Files out of plans.
	Private bool     `json:"private,omitempty"`
	Tunnels []Tunnel `json:"tunnels,omitempty"`
}

// Folder is a local folder that a destroy step mentions.
type Folder struct {
	Name string `json:"name"`
	// Path is where a library was cached, for when the script no longer loads it.
	Path string `json:"path,omitempty"`
}

// Endpoint is the connection of a destroy step.
type Endpoint struct {
	Kind      string    `json:"kind,omitempty"`
	Arguments Value     `json:"arguments"`
	Machines  []string  `json:"machines,omitempty"`
	Jump      *Endpoint `json:"jump,omitempty"`
}

// File is a file, a folder or a link that a destroy step sends or runs.
type File struct {
	Path    Value  `json:"path"`
	Mode    uint32 `json:"mode"`
	Content Value  `json:"content,omitempty"` // or a link's target
}

// Provider is one configuration of a provider.
type Provider struct {
	Source  string   `json:"source"`
	Version string   `json:"version,omitempty"`
	Config  Value    `json:"config,omitempty"`
	Tunnels []Tunnel `json:"tunnels,omitempty"`
}

// Output is an output's last value.
type Output struct {
	Index  int    `json:"index"`
	Digest string `json:"digest"`
	Value  Value  `json:"value"`
	// Secrets holds the fingerprint of each secret variable that Value names.
	Secrets map[string]string `json:"secrets,omitempty"`
}

// Stretched is a cache of the slow part of fingerprints. It needs no feature: a release that ignores it reads the rest rightly.
type Stretched struct {
	Roots
	Sealed []byte `json:"sealed"`
}

// Roots names secrets of a script: variables, and others by their places among the program's.
type Roots struct {
	Variables []string `json:"variables,omitempty"`
	Literals  []int    `json:"literals,omitempty"`
}

// HostKey is a key that was accepted as new, for the lives in Machines.
type HostKey struct {
	Endpoint string   `json:"endpoint"`
	Machines []string `json:"machines,omitempty"`
	Key      string   `json:"key"`
}

// Succeeded reports whether the task's last run did; t may be nil.
func (t *Task) Succeeded() bool { return t != nil && t.Status == TaskSucceeded }

// EverSucceeded reports whether any run did in this life; t may be nil.
func (t *Task) EverSucceeded() bool { return t != nil && t.Run != "" }
