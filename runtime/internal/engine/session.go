package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/report"
	"github.com/starprov/starprov/runtime/internal/rollout"
	"github.com/starprov/starprov/runtime/internal/rules"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/tunnel"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

// mode says what a walk is for.
type mode uint8

const (
	// checking configures no provider, and takes every resource to be new.
	checking mode = iota
	// simulating is checking with mocks in place of providers and hosts.
	simulating
	planning
	acting
)

func (m mode) isOffline() bool { return m < planning }

// tunnelPatience is how long a plan waits for the machine of a tunnel. Once work has begun, that may be booting.
const tunnelPatience = 30 * time.Second

// session is one call of Check, MakePlan or Apply: all that lasts from one round to the next.
type session struct {
	program  *program.Program
	options  Options
	snapshot *state.Snapshot
	// mode is that of the walks that plan, and mocks is set if that is simulating.
	mode  mode
	mocks *plan.Mocks
	// hasActed is set once the first round starts to act. From then on the ledger holds the approved plan.
	hasActed bool
	// thisApply is nil until then.
	thisApply *program.Apply
	// limit is that of the latest round, or nil.
	limit *limit
	// keeping guards a life's provider and triggers while they are brought up to date. Destroy steps and
	// removals read those of their machines, without waiting for them.
	keeping sync.RWMutex

	records   *record.Records
	secrets   *vault.Vault
	lives     *lives.Store
	presenter problem.Presenter
	report    *report.Report
	ledger    *ledger.Ledger
	plugins   *plugins.Set
	// judge is nil unless the program has a policy.
	judge *rules.Judge

	folders folders.Set
	files   localfs.Cache
	guard   localfs.Guard

	stepKinds steps.Table
	stepScope *steps.Scope
	describer *steps.Describer
	pool      *connect.Pool
	tunnels   *tunnel.Set
	runner    taskrun.Runner

	expansions graph.Expansions
	fileReads  evaluate.FileReads
	dataReads  sync.Map // dataRead to value.Value
	// replacedWith holds, by life, why a change in another resource replaces it.
	replacedWith sync.Map
	// heldResults keeps all the results of this run's tasks while a late module may yet read them.
	heldResults sync.Map // address.Address to evaluate.Results
	// wrote ranks the work of earlier rounds by what it can have done to local files.
	wrote map[address.Address]localfs.Writers
	// configured holds the providers that an earlier round used, by key.
	configured map[string]*plugins.Bound
	gates      map[*program.Rollout]*rollout.Gate
	// movedFrom maps new addresses to those that state had at the start.
	movedFrom map[address.Address]address.Address
	// matched holds the patterns of the options that have matched something, which may since be deleted.
	matched map[string]bool
	// crashes says why resources were withheld, until that has been reported.
	crashes []*diag.Diagnostic
	// marking is set while tasks are recorded as done.
	marking *marking
	// unfiltered is what would change without targets and excludes, once that has been asked for.
	unfiltered *unfilteredPlan
	// hosts is empty unless the plan is live.
	hosts hostFindings
}

func newSession(prog *program.Program, snapshot *state.Snapshot, options Options, m mode) (*session, error) {
	if options.Parallelism <= 0 {
		options.Parallelism = DefaultParallelism
	}
	records, err := record.Load(snapshot)
	if err != nil {
		return nil, err
	}
	secrets, err := vault.New(records.Table, prog.Variables, prog.Secrets...)
	if err != nil {
		return nil, err
	}
	secrets.Undeclared = options.Undeclared
	if m.isOffline() {
		secrets.UseDrafts()
	}
	s := &session{
		program:    prog,
		options:    options,
		snapshot:   snapshot,
		mode:       m,
		records:    records,
		secrets:    secrets,
		presenter:  problem.Presenter{Sources: map[string]program.Source{}, Masker: &secrets.Masker},
		ledger:     ledger.New(),
		folders:    folders.Of(prog),
		stepKinds:  steps.NewTable(options.Steps),
		pool:       connect.NewPool(prog.Dir, records.Table, options.Communicators),
		expansions: graph.Expansions{},
		wrote:      map[address.Address]localfs.Writers{},
		configured: map[string]*plugins.Bound{},
		gates:      map[*program.Rollout]*rollout.Gate{},
		movedFrom:  map[address.Address]address.Address{},
		matched:    map[string]bool{},
	}
	maps.Copy(s.presenter.Sources, prog.Sources)
	s.guard.Pinned = slices.Collect(maps.Keys(prog.Libraries))
	s.report = report.New(s.presenter, options.Events)
	values := codec.New(records.Table, secrets, prog.Dir)
	s.tunnels = &tunnel.Set{Pool: s.pool, Records: records, Codec: values, Secrets: secrets, Dir: prog.Dir, Folders: s.folders, Patience: tunnelPatience}
	s.plugins = &plugins.Set{Own: options.Providers, Others: options.Plugins, Dir: prog.Dir, Warn: s.report.Warn, Tunnels: s.tunnels}
	s.lives = &lives.Store{
		Records:  records,
		Codec:    values,
		Secrets:  secrets,
		Triggers: trigger.Codec{Secrets: secrets, Values: values},
		Plugins:  s.plugins,
		Tunnels:  s.tunnels,
		Warn:     s.report.Warn,
	}
	s.stepScope = &steps.Scope{Kinds: s.stepKinds, Secrets: secrets, Files: &s.files}
	s.describer = steps.NewDescriber(secrets, values)
	s.judge = rules.NewJudge(prog.Policies, secrets, s.describer)
	s.runner = &taskrun.InProcess{Pool: s.pool, Tunnels: s.tunnels, Files: &s.files, Guard: &s.guard, Secrets: secrets, Describer: s.describer, Halted: records.Failure}
	return s, nil
}

// openSession starts a session on a store's present state.
func openSession(ctx context.Context, prog *program.Program, store state.Store, options Options) (*session, error) {
	if len(prog.Unopened) > 0 {
		return nil, prog.Unopened[0]
	}
	snapshot, err := store.Load(ctx)
	if err != nil {
		return nil, err
	}
	return newSession(prog, snapshot, options, planning)
}

func (s *session) close() {
	s.tunnels.Close()
	s.pool.Close()
	s.plugins.Close()
}

// finish frees what the session holds, and makes err fit to show.
func (s *session) finish(ctx context.Context, err error) error {
	s.close()
	switch {
	case err == nil, errors.Is(err, ErrDeclined), err == ErrIncomplete: //nolint:errorlint // only the bare one has nothing to mask
		return err
	case ctx.Err() != nil && s.records.Failure() == nil:
		return ctx.Err()
	}
	return s.presenter.PresentAll(err)
}

// newEvaluator returns an evaluator with all that the session gives each one.
func (s *session) newEvaluator(facts evaluate.Facts) *evaluate.Evaluator {
	return &evaluate.Evaluator{
		Facts:      facts,
		Secrets:    s.secrets,
		Expansions: s.expansions,
		Functions:  s.callFunction,
		TypeOf:     s.typeOf,
		Tunnels:    s.tunnels,
		Apply:      s.thisApply,
		Keyless:    s.mode.isOffline(),
	}
}

// halted returns why nothing new may start, or nil.
func (s *session) halted(ctx context.Context) error {
	return cmp.Or(s.records.Failure(), ctx.Err())
}

func (s *session) script() lives.Script {
	return lives.Script{Dir: s.program.Dir, Folders: s.folders, Kinds: s.stepKinds}
}

// warnOfScript reports the warnings of evaluation, also those of the late modules that have been expanded.
func (s *session) warnOfScript(declared *program.Declarations) {
	for _, warning := range declared.Warnings {
		s.report.Warn(warning)
	}
	for _, m := range declared.Modules {
		if expansion := s.expansions[m]; expansion != nil {
			s.warnOfScript(&expansion.Declarations)
		}
	}
}

// warn reports a warning about a node.
func (s *session) warn(at *graph.Place, summary, hint string) {
	s.report.Warn(&diag.Diagnostic{Pos: at.Pos, Address: at.Address.String(), Summary: summary, Hint: hint})
}
