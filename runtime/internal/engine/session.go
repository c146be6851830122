package engine

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

// presentErrors is presentAll for errors that arise outside a session.
func presentErrors(prog *program.Program, err error) error {
	secrets, _ := vault.New(record.NewTable(), prog.Variables) // an empty table holds nothing to misread
	for _, secret := range prog.Secrets {
		secrets.HideRoot(secret)
	}
	return problem.Presenter{Sources: prog.Sources, Masker: &secrets.Masker}.PresentAll(err)
}

// session is one call of Check, MakePlan or Apply: all that lasts from one round to the next.
type session struct {
	program *program.Program
	options Options
	// offline is set where no provider may be configured, as for Check. mocks then stands in.
	offline bool
	mocks   *plan.Mocks
	// acted is set once a round has been carried out.
	acted bool

	records *record.Records
	vault   *vault.Vault
	codec   *codec.Codec
	sources map[string]program.Source
	folders folders.Set
	files   sources.Cache
	plugins *plugins.Set
	report  *report

	stepKinds steps.Table
	describer *steps.Describer
	pool      *connect.Pool
	runner    taskrun.Runner

	expansions map[*program.Module]*program.Expansion
	fileReads  sync.Map // fileRead to Value
	dataReads  sync.Map // dataRead to Value
	// movedFrom maps new addresses to those that state had at the start.
	movedFrom map[address.Address]address.Address
	// matched holds the patterns of the options that have matched something, which may since be deleted.
	matched map[string]bool
	// withheld holds deferred work that turned out to delete or replace and was not approved, and
	// resources that their provider crashed over. crashes says why, until that has been reported.
	withheld map[address.Address]bool
	crashes  []*diag.Diagnostic
	gates    map[*program.Rollout]*gate
	// heldResults keeps all the results of this run's tasks while a late module may yet read them.
	heldResults sync.Map // address to map[TaskField]Value
}

func newSession(prog *program.Program, snapshot *state.Snapshot, options Options) (*session, error) {
	if options.Parallelism <= 0 {
		options.Parallelism = DefaultParallelism
	}
	s := &session{
		program: prog, options: options, sources: map[string]program.Source{}, folders: folders.Of(prog),
		expansions: map[*program.Module]*program.Expansion{}, movedFrom: map[address.Address]address.Address{}, matched: map[string]bool{}, withheld: map[address.Address]bool{}, gates: map[*program.Rollout]*gate{},
	}
	maps.Copy(s.sources, prog.Sources)
	var err error
	if s.records, err = record.Load(snapshot); err != nil {
		return nil, err
	}
	if s.vault, err = vault.New(s.records.Table, prog.Variables); err != nil {
		return nil, err
	}
	s.vault.Undeclared = options.Undeclared
	for _, secret := range prog.Secrets {
		s.vault.HideRoot(secret)
	}
	s.codec = codec.New(s.records.Table, s.vault, prog.Dir)
	s.report = newReport(problem.Presenter{Sources: s.sources, Masker: &s.vault.Masker}, options.Events)
	s.plugins = &plugins.Set{Own: options.Providers, Others: options.Plugins, Dir: prog.Dir, Warn: s.report.warn}
	s.stepKinds = steps.NewTable(options.Steps)
	s.describer = steps.NewDescriber(s.vault, s.codec)
	s.pool = connect.NewPool(prog.Dir, s.records.Table, options.Communicators)
	s.runner = &taskrun.InProcess{Pool: s.pool, Files: &s.files, Secrets: s.vault, Describer: s.describer, Halted: s.records.Failure}
	return s, nil
}

// openSession starts a session on a store's present state.
func openSession(ctx context.Context, prog *program.Program, store state.Store, options Options) (*session, error) {
	snapshot, err := store.Load(ctx)
	if err != nil {
		return nil, err
	}
	return newSession(prog, snapshot, options)
}

// finish frees what the session holds, and makes err fit to show.
func (s *session) finish(ctx context.Context, err error) error {
	s.pool.Close()
	s.plugins.Close()
	switch {
	case err == nil, errors.Is(err, ErrDeclined), err == ErrIncomplete: //nolint:errorlint // only the bare one has nothing to mask
		return err
	case ctx.Err() != nil && s.records.Failure() == nil:
		return ctx.Err()
	}
	return s.report.PresentAll(err)
}

// expand calls a late module's function.
func (s *session) expand(ctx context.Context, n *moduleNode) error {
	expansion, err := n.Expand(ctx, n.inputs)
	if err != nil {
		return problem.Locate(err, n.address, n.pos, nil)
	}
	for _, secret := range expansion.Secrets {
		s.vault.HideRoot(secret)
	}
	maps.Copy(s.sources, expansion.Sources)
	s.folders = s.folders.WithNearby(expansion.NearbyPaths)
	s.expansions[n.Module] = expansion
	return nil
}
