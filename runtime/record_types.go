package runtime

import (
	"encoding/json"
	"strconv"
	"time"
)

// This file is state's format: what each record holds, and under which key. A field may be added;
// none may change its meaning.

const (
	resourcePrefix = "resource/" // + address#generation
	taskPrefix     = "task/"     // + life/name
	providerPrefix = "provider/" // + digest: one configuration of a provider
	outputPrefix   = "output/"   // + name
	hostKeyPrefix  = "hostkey/"  // + lives/endpoint
	blobPrefix     = "blob/"     // + digest: a large string, stored once
	waitsPrefix    = "waits/"    // + digest: a list of addresses that many records wait for
	saltKey        = "salt"
)

// fingerprintVersion names the way that a task's digests are computed.
const fingerprintVersion = 1

// storedValue is a Value as the codec writes it.
type storedValue = json.RawMessage

type resourceStatus string

const (
	statusReady resourceStatus = ""
	// statusCreating is the intent to create: the provider has not answered.
	statusCreating resourceStatus = "creating"
	// statusFailed is an object that came with an error, and is to be replaced.
	statusFailed resourceStatus = "failed"
)

// resourceRecord is one life of a resource. Of an address's lives, the highest generation that the
// provider answered for is the current one, and the earlier ones are waiting to be deleted.
type resourceRecord struct {
	Address    string `json:"address"`
	Generation int    `json:"generation"`
	Life       string `json:"life"`
	Provider   string `json:"provider,omitempty"`
	// Config is the key of the provider record that the resource was last seen under.
	Config string         `json:"config,omitempty"`
	Status resourceStatus `json:"status,omitempty"`
	// Intent is an update or a delete that was begun, and may or may not have happened.
	Intent        Action          `json:"intent,omitempty"`
	Attributes    storedValue     `json:"attributes,omitempty"`
	Private       []byte          `json:"private,omitempty"`
	SchemaVersion int64           `json:"schema_version,omitempty"`
	Triggers      []triggerRecord `json:"triggers,omitempty"`
	// Needs lists what the resource waited for, and Uses what its tasks did. An item is an address
	// or the key of a waits record.
	Needs          []string `json:"needs,omitempty"`
	Uses           []string `json:"uses,omitempty"`
	PreventDestroy bool     `json:"prevent_destroy,omitempty"`
}

func (r *resourceRecord) key() string {
	return resourcePrefix + r.Address + "#" + strconv.Itoa(r.Generation)
}

type triggerRecord struct {
	Path   string      `json:"path"`
	Digest string      `json:"digest"`
	Value  storedValue `json:"value"`
}

type taskStatus string

const (
	taskStarted   taskStatus = "started"
	taskFailed    taskStatus = "failed"
	taskSucceeded taskStatus = "succeeded"
)

// taskRecord is a task in one life of its resource. But for Status and the destroy steps, it
// describes the last run that succeeded.
type taskRecord struct {
	Status taskStatus `json:"status"`
	// Index is the task's place among its resource's, and Module where it was declared.
	Index    int       `json:"index"`
	Module   string    `json:"module,omitempty"`
	Version  int       `json:"version"`
	Run      string    `json:"run,omitempty"`
	Finished time.Time `json:"finished,omitzero"`

	Triggers []triggerRecord `json:"triggers,omitempty"`
	Steps    []stepRecord    `json:"steps,omitempty"`
	// Results holds what the script reads. Null is a result that no step gave.
	Results map[TaskField]storedValue `json:"results,omitempty"`

	Destroy       []destroyRecord `json:"destroy,omitempty"`
	DestroyDigest string          `json:"destroy_digest,omitempty"`
}

// stepRecord holds a step's digests, and its masked description for the next plan's diff.
type stepRecord struct {
	Kind    StepKind    `json:"kind"`
	Digest  string      `json:"digest"`
	Machine string      `json:"machine,omitempty"`
	Title   string      `json:"title"`
	Options []string    `json:"options,omitempty"`
	Text    storedValue `json:"text,omitempty"`
	// Skipped is set on a step that a guard skipped, or that failed and was let pass.
	Skipped bool `json:"skipped,omitempty"`
}

// destroyRecord holds all that it takes to run a destroy step without the script.
type destroyRecord struct {
	Kind      StepKind        `json:"kind"`
	Arguments storedValue     `json:"arguments"`
	Endpoint  *endpointRecord `json:"connection,omitempty"`
	Files     []fileRecord    `json:"files,omitempty"`
	Standard  string          `json:"standard,omitempty"`
	// Folders lists the folders, beside the script's own, that markers in Arguments stand for.
	Folders []folderRecord `json:"folders,omitempty"`
	// Private keeps the text of Files out of plans.
	Private bool `json:"private,omitempty"`
}

type folderRecord struct {
	Name string `json:"name"`
	// Path is where a library was cached, for when the script no longer loads it.
	Path string `json:"path,omitempty"`
}

type endpointRecord struct {
	Kind      string          `json:"kind,omitempty"`
	Arguments storedValue     `json:"arguments"`
	Machines  []string        `json:"machines,omitempty"`
	Jump      *endpointRecord `json:"jump,omitempty"`
}

type fileRecord struct {
	Path    storedValue `json:"path"`
	Mode    uint32      `json:"mode"`
	Content storedValue `json:"content,omitempty"` // or a link's target
}

type providerRecord struct {
	Source  string      `json:"source"`
	Version string      `json:"version,omitempty"`
	Config  storedValue `json:"config,omitempty"`
}

type outputRecord struct {
	Index  int         `json:"index"`
	Digest string      `json:"digest"`
	Value  storedValue `json:"value"`
	// Secrets holds the fingerprint of each secret variable that Value names.
	Secrets map[string]string `json:"secrets,omitempty"`
}

type hostKeyRecord struct {
	Endpoint string   `json:"endpoint"`
	Machines []string `json:"machines,omitempty"`
	Key      string   `json:"key"`
}
