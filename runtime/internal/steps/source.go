package steps

import (
	"context"
	"io"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/vault"
)

// maxDestroyFiles bounds the files of one destroy step, since state holds them.
const maxDestroyFiles = 32 << 20

// Scanner lists and hashes a local file or folder.
type Scanner func(ctx context.Context, root string, exclude []string) (*localfs.Tree, error)

// FindSource sets the step's Tree, if it has a source and it is known what to leave out of that.
func (st *Step) FindSource(ctx context.Context, scan Scanner) error {
	if st.Source == "" || !st.Arguments.Get("exclude").IsKnown() {
		return nil
	}
	tree, err := scan(ctx, st.Source, st.Exclude)
	if err != nil {
		return problem.Locate(st.Folders.ReadError(st.Source, err), "", st.Pos, nil)
	}
	if action, ok := st.Action.(sourceChecker); ok {
		if err := action.checkSource(st, tree); err != nil {
			return err
		}
	}
	st.Tree = tree
	if st.OnDestroy {
		return st.checkFitsInState()
	}
	return nil
}

func (st *Step) checkFitsInState() error {
	var total int64
	for _, entry := range st.Tree.Entries {
		total += entry.Size
	}
	if total <= maxDestroyFiles {
		return nil
	}
	return problem.New(st.Pos, "a destroy step's files are kept in state, and may take at most %d MiB; these take %d", maxDestroyFiles>>20, total>>20).
		WithHint("upload them in a step that runs at creation, and use them from there")
}

// LocalSource returns the step's source as a guard names it.
func (st *Step) LocalSource() localfs.Source {
	return localfs.Source{Path: st.Source, Name: st.Folders.Portable(st.Source), Exclude: st.Exclude}
}

// Rescan hashes the step's source again, so that its record says what was sent. It fails unless guard
// lets the source be used after work of that rank.
func (st *Step) Rescan(ctx context.Context, scan Scanner, guard *localfs.Guard, after localfs.Writers, secrets *vault.Vault) error {
	if len(st.Reached) > 0 {
		return st.rescanReached(ctx, scan, guard, after, secrets)
	}
	if st.Source == "" {
		return nil
	}
	if err := st.FindSource(ctx, scan); err != nil {
		return err
	}
	st.Fingerprint(secrets)
	return problem.Locate(guard.Check(st.LocalSource(), st.Tree, after), "", st.Pos, nil)
}

// ChangedSincePlan returns the error for a step that would not do what the plan showed.
func (st *Step) ChangedSincePlan(secrets *vault.Vault) error {
	if st.Source != "" {
		return problem.ChangedSincePlan(st.Pos, st.Folders.Portable(st.Source))
	}
	return problem.ChangedSincePlan(st.Pos, st.Heading(secrets))
}

// ReadEntry returns the content of a file in a source, and fails if that is no longer what was hashed.
func ReadEntry(entry comm.Entry) ([]byte, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.NewSectionReader(content, 0, entry.Size+1))
	if err == nil && comm.Bytes(data)[0].SHA256 != entry.SHA256 {
		return nil, problem.ChangedSincePlan(diag.Pos{}, "a file")
	}
	return data, err
}
