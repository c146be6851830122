package store

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/starprov/starprov/runtime/state"
)

// warnIfLeftBehind catches a script that has gained a state(...) while its records are still at the
// usual path: its next apply would create everything a second time.
func warnIfLeftBehind(backend state.Backend, usual string, notify func(string)) state.Backend {
	old, err := os.Stat(usual)
	if err != nil {
		return backend
	}
	if named, err := os.Stat(backend.Location()); err == nil && os.SameFile(old, named) {
		return backend
	}
	return watchedBackend{backend, sync.OnceFunc(func() {
		notify(fmt.Sprintf("state %s is new, but this script has an earlier one in %s; to keep what that holds, move it with `starprov state export` and `import`",
			backend.Location(), usual))
	})}
}

type watchedBackend struct {
	state.Backend
	foundNew func()
}

func (b watchedBackend) Head(ctx context.Context) ([]byte, error) {
	head, err := b.Backend.Head(ctx)
	if head == nil && err == nil {
		b.foundNew()
	}
	return head, err
}
