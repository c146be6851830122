package steps

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/value"
)

// Reached is a local file or folder that an operation may use.
type Reached struct {
	localfs.Source
	// Tree is what [Step.FindReached] found there. It is nil if there is nothing.
	Tree *localfs.Tree
}

func (r Reached) describe() string {
	if r.Tree == nil {
		return fmt.Sprintf("(%s, missing)", r.Name)
	}
	if first := r.Tree.Entries[0]; first.Mode.IsRegular() && IsPrivateFile(r.Path) {
		return fmt.Sprintf("(%s, private)", r.Name)
	}
	return fmt.Sprintf("(%s, digest %x)", r.Name, r.Tree.Digest[:6])
}

// FindReached hashes the local files that an operation may use. One that is missing is an error only
// where it is used.
func (st *Step) FindReached(ctx context.Context, scan Scanner) error {
	st.Reached = slices.Clone(st.Reached) // a copy of the step shares the list
	for i := range st.Reached {
		reached := &st.Reached[i]
		reached.Tree = nil
		if folders.IsMissing(reached.Path) {
			continue
		}
		var err error
		reached.Tree, err = scan(ctx, reached.Path, nil)
		if err != nil {
			return problem.Locate(st.Folders.ReadError(reached.Path, err), "", st.Pos, nil)
		}
	}
	if st.Plain == nil || st.Plain.Source == "" || folders.IsMissing(st.Plain.Source) {
		return nil
	}
	st.Plain = new(*st.Plain)
	return st.Plain.FindSource(ctx, scan)
}

// CheckReached fails unless guard lets an operation use its local files after work of that rank.
func (st *Step) CheckReached(guard *localfs.Guard, after localfs.Writers) error {
	for _, reached := range st.Reached {
		if reached.Tree == nil {
			continue
		}
		if err := guard.Check(reached.Source, reached.Tree, after); err != nil {
			return problem.Locate(err, "", st.Pos, nil)
		}
	}
	return nil
}

func (st *Step) rescanReached(ctx context.Context, scan Scanner, guard *localfs.Guard, after localfs.Writers, secrets *vault.Vault) error {
	if err := st.FindReached(ctx, scan); err != nil {
		return err
	}
	st.Fingerprint(secrets)
	return st.CheckReached(guard, after)
}

func (st *Step) reaches(name string) bool {
	return slices.ContainsFunc(st.Reached, func(reached Reached) bool {
		inside, err := filepath.Rel(reached.Path, name)
		return err == nil && filepath.IsLocal(inside)
	})
}

// operationDigest returns the fingerprint of an operation's step, or "" while that is not known.
func (st *Step) operationDigest(secrets *vault.Vault) string {
	if st.Plain != nil {
		st.Plain.Fingerprint(secrets)
		return st.Plain.Digest
	}
	var files []value.Value
	for _, reached := range st.Reached {
		if reached.Tree != nil {
			files = append(files, value.String(reached.Name), value.String(string(reached.Tree.Digest[:])))
		}
	}
	given := st.Folders.PortablePaths(value.Map(st.essentials()...))
	return secrets.Digest(value.List(value.String(string(st.Kind.Name)), value.String(st.Operation.Digest), given, value.List(files...)))
}
