package engine

import (
	"context"

	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/steps"
)

// completeOperation is completeStep for an operation, whose sources are all the local files that it can reach.
func (f localFiles) completeOperation(ctx context.Context, st *steps.Step) error {
	s := f.session
	if f.mode == acting && !st.Arguments.IsKnown() {
		return nil
	}
	st.Writers = f.writers
	if f.mode == acting {
		st.Writers = f.wrote
	}
	if err := st.FindReached(ctx, f.scan); err != nil {
		return err
	}
	st.Fingerprint(s.secrets)
	if f.mode == acting {
		if st.Built {
			return nil
		}
		return st.CheckReached(&s.guard, f.wrote)
	}
	writers := f.writers
	if st.Built {
		writers = localfs.LocalWork
	}
	for _, reached := range st.Reached {
		s.guard.Show(reached.Source, reached.Tree, writers)
	}
	if len(st.Reached) > 0 && f.writers == localfs.LocalWork {
		st.Digest = ""
	}
	return nil
}
