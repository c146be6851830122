package engine

import (
	"context"
	"errors"
	"time"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/stacks"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
)

// DefaultParallelism is the number of resources and tasks worked on at once, unless Options says.
const DefaultParallelism = 256

// Options is runtime.Options, which explains each field. The two must have the same fields, in the same order.
type Options struct {
	Providers     map[string]provider.ProviderFactory
	Plugins       provider.ProviderFactory
	Communicators map[string]provider.Communicator
	Steps         map[program.StepKind]provider.StepRunner

	Targets, Excludes, Replace []string
	Destroy                    bool
	NoRefresh                  bool
	Parallelism                int

	Approve     func(ctx context.Context, plan *plan.Plan) error
	Saved       *plan.SavedPlan
	LockTimeout time.Duration
	Undeclared  func(name string) (value string, ok bool)

	Events func(event.Event)

	Live           bool
	ConnectTimeout time.Duration

	Limit      string
	Only, Skip []string

	OpenState stacks.Opener
}

var (
	// ErrDeclined is what Approve returns for "no".
	ErrDeclined = errors.New("the plan was not approved")
	// ErrIncomplete is returned beside a Result that lists failed or left-over work.
	ErrIncomplete = errors.New("not everything was applied")
)
