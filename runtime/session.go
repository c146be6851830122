package runtime

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/state"
)

// session is one call of Check, MakePlan or Apply: all that lasts from one round to the next.
type session struct {
	program *Program
	options Options
	// offline is set where no provider may be configured, as for Check. mocks then stands in.
	offline bool
	mocks   *Mocks
	// acted is set once a round has been carried out.
	acted bool

	records *records
	vault   *vault
	codec   *codec
	sources map[string]Source
	folders folders
	files   sources.Cache
	plugins plugins
	hosts   *hosts
	report  *report

	expansions map[*Module]*Expansion
	fileReads  sync.Map // fileRead to Value
	dataReads  sync.Map // dataRead to Value
	treeTexts  sync.Map // treeText to Value
	// movedFrom maps new addresses to those that state had at the start.
	movedFrom map[string]string
	// matched holds the patterns of the options that have matched something, which may since be deleted.
	matched map[string]bool
	// withheld holds deferred work that turned out to delete or replace and was not approved, and
	// resources that their provider crashed over. crashes says why, until that has been reported.
	withheld map[string]bool
	crashes  []*Diagnostic
	gates    map[*Rollout]*gate
	// heldResults keeps all the results of this run's tasks while a late module may yet read them.
	heldResults sync.Map // address to map[TaskField]Value
}

func newSession(program *Program, snapshot *state.Snapshot, options Options) (*session, error) {
	if options.Parallelism <= 0 {
		options.Parallelism = DefaultParallelism
	}
	s := &session{
		program: program, options: options, sources: map[string]Source{}, folders: foldersOf(program),
		expansions: map[*Module]*Expansion{}, movedFrom: map[string]string{}, matched: map[string]bool{}, withheld: map[string]bool{}, gates: map[*Rollout]*gate{},
	}
	maps.Copy(s.sources, program.Sources)
	var err error
	if s.records, err = loadRecords(snapshot); err != nil {
		return nil, err
	}
	if s.vault, err = newVault(s.records.table, program.Variables); err != nil {
		return nil, err
	}
	s.vault.undeclared = options.Undeclared
	for _, secret := range program.Secrets {
		s.vault.hideRoot(secret)
	}
	s.codec = &codec{table: s.records.table, vault: s.vault, dir: program.Dir}
	s.report = newReport(presenter{s.sources, &s.vault.masker}, options.Events)
	s.hosts = newHosts(s)
	return s, nil
}

// openSession starts a session on a store's present state.
func openSession(ctx context.Context, program *Program, store state.Store, options Options) (*session, error) {
	snapshot, err := store.Load(ctx)
	if err != nil {
		return nil, err
	}
	return newSession(program, snapshot, options)
}

// finish frees what the session holds, and makes err fit to show.
func (s *session) finish(ctx context.Context, err error) error {
	s.hosts.close()
	s.plugins.close()
	switch {
	case err == nil, errors.Is(err, ErrDeclined), err == ErrIncomplete: //nolint:errorlint // only the bare one has nothing to mask
		return err
	case ctx.Err() != nil && s.records.failure() == nil:
		return ctx.Err()
	}
	return s.report.presentAll(err)
}

// expand calls a late module's function.
func (s *session) expand(ctx context.Context, n *moduleNode) error {
	expansion, err := n.Expand(ctx, n.inputs)
	if err != nil {
		return locate(err, n.address, n.pos, nil)
	}
	for _, secret := range expansion.Secrets {
		s.vault.hideRoot(secret)
	}
	maps.Copy(s.sources, expansion.Sources)
	s.folders = s.folders.with(foldersNearby(s.program.Dir, expansion.NearbyPaths))
	s.expansions[n.Module] = expansion
	return nil
}
