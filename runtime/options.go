package runtime

import (
	"context"
	"time"

	"github.com/starprov/starprov/runtime/internal/engine"
	"github.com/starprov/starprov/runtime/state"
)

// DefaultParallelism is the number of resources and tasks worked on at once, unless Options says.
const DefaultParallelism = engine.DefaultParallelism

// DefaultConnectTimeout is how long a live plan waits for a host, unless Options says.
const DefaultConnectTimeout = engine.DefaultConnectTimeout

// Options adjusts a run. The zero value plans and applies everything, and asks nobody.
type Options struct {
	// Providers maps a ProviderConfig's Source to its provider. Plugins serves every other source.
	Providers map[string]ProviderFactory
	Plugins   ProviderFactory
	// Communicators adds kinds of Connection.
	Communicators map[string]Communicator
	// Steps adds kinds of Step. State may hold destroy steps of such a kind, so a run that deletes
	// their resource needs it too.
	Steps map[StepKind]StepRunner

	// Targets keeps only what matches, with what that waits for. Excludes drops what matches, with
	// what waits for that. Replace replaces resources and runs tasks again. All hold globs of
	// addresses; a resource's address covers its tasks, and a module's all that is in it.
	Targets, Excludes, Replace []string
	// Destroy deletes everything instead.
	Destroy bool
	// NoRefresh trusts state instead of reading each resource anew.
	NoRefresh   bool
	Parallelism int

	// Approve is shown a plan before anything in it is done, also an empty one. Any error stops the
	// apply. It is asked again, with Plan.FollowUp set, if deferred work turns out to delete or
	// replace; ErrDeclined then leaves that work for the next plan, and the rest goes on. Nil
	// approves the first plan and declines the others.
	Approve func(ctx context.Context, plan *Plan) error
	// Saved, if not nil, makes Apply do exactly that plan or refuse. Its own Targets, Excludes,
	// Replace, Destroy, NoRefresh, Live, Limit, Only and Skip are used.
	Saved       *SavedPlan
	LockTimeout time.Duration
	// Undeclared, if not nil, gives the value of a secret variable that state refers to and the
	// script no longer declares, such as the password for a deleted resource's destroy steps.
	Undeclared func(name string) (value string, ok bool)

	// Events, if not nil, is called for each event, one call at a time. The run waits for it.
	Events func(Event)

	// Live logs in to the hosts while planning, and changes nothing there. A task then also runs if its
	// host differs, and each step of a task that runs gets a [Forecast].
	Live bool
	// ConnectTimeout is how long that waits for a host; zero stands for DefaultConnectTimeout.
	ConnectTimeout time.Duration

	// Limit chooses resources by their names and groups, with a pattern such as "web:!web3". Only and
	// Skip choose tasks, with globs of their names. What is not chosen counts as state has it, and no
	// resource that has left the script is removed. None of them goes with Destroy.
	Limit      string
	Only, Skip []string

	// OpenState, if not nil, opens the state that a script reads the outputs of. passphrase is empty unless
	// the script gives one. The store is only loaded, and then closed if it is an io.Closer.
	OpenState func(location, passphrase string) (state.Store, error)
}

var (
	// ErrDeclined is what Approve returns for "no".
	ErrDeclined = engine.ErrDeclined
	// ErrIncomplete is returned beside a Result that lists failed or left-over work, and beside a Plan
	// that has Errors.
	ErrIncomplete = engine.ErrIncomplete
)
