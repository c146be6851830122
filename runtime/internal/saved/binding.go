package saved

import (
	"encoding/json"

	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/value"
)

const (
	// Format is the version of the format that Marshal writes.
	Format = 2
	// LiveFormat is that of a live plan, which a release that cannot look at hosts must refuse.
	LiveFormat = 3
	// LimitFormat is that of a plan with a limit, which a release that has none must refuse.
	LimitFormat = 4
)

// Binding is all that a saved plan is bound to, as its file has it.
type Binding struct {
	Format    int               `json:"starprov_plan"`
	Lineage   string            `json:"lineage"`
	Serial    uint64            `json:"serial"`
	Salt      string            `json:"salt"`
	Sources   map[string]string `json:"sources"`
	Providers map[string]string `json:"providers,omitempty"`
	Variables value.Value       `json:"variables"`
	Secrets   map[string]string `json:"secret_variables,omitempty"`
	Targets   []string          `json:"targets,omitempty"`
	Excludes  []string          `json:"excludes,omitempty"`
	Replace   []string          `json:"replace,omitempty"`
	Destroy   bool              `json:"destroy,omitempty"`
	NoRefresh bool              `json:"no_refresh,omitempty"`
	Live      bool              `json:"live,omitempty"`
	Limit     string            `json:"limit,omitempty"`
	Only      []string          `json:"only,omitempty"`
	Skip      []string          `json:"skip,omitempty"`
	// Stacks holds the digest of each output of another state that the plan read.
	Stacks map[string]string `json:"stacks,omitempty"`
	// Changes maps each address to its action and the digest of all that it does.
	Changes map[string]string `json:"changes"`
	// Files is the local files that the plan saw. Format 1 has none.
	Files localfs.Listings `json:"files,omitempty"`
	// Script and State say, for a reader, what the plan is of.
	Script string `json:"script,omitempty"`
	State  string `json:"state,omitempty"`
	// Checksum covers all the rest, if there is a Shown.
	Checksum string `json:"checksum,omitempty"`
	// Shown is the plan as people read it. Format 1 has none.
	Shown json.RawMessage `json:"shown,omitempty"`
}
