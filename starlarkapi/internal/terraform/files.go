package terraform

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/source"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/functions"
)

// files gives functions the local files. What an evaluation reads is among its sources, to which a saved plan
// is bound, and is not read again.
type files struct {
	local *source.Files

	mutex sync.Mutex
	// recorder is nil outside an evaluation.
	recorder *eval.Evaluation
	contents map[string][]byte
}

// recordIn has what is read listed in e, until the function that it returns is called.
func (f *files) recordIn(e *eval.Evaluation) (stop func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.recorder = e
	return func() { f.recordIn(nil) }
}

func (f *files) Abs(path string) string { return fsutil.Resolve(f.local.Dir, path) }

func (f *files) Stat(path string) (fs.FileInfo, error) { return os.Stat(f.Abs(path)) }

func (f *files) ReadFile(path string) ([]byte, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	at := source.Location{Path: f.Abs(path)}
	content, wasRead := f.contents[at.Path]
	if !wasRead {
		var err error
		content, err = f.local.Read(at, deferred.MaxSize)
		if err != nil {
			return nil, err
		}
	}
	if f.recorder == nil {
		return content, nil
	}
	f.contents[at.Path] = content
	name := f.local.NameOf(f.local.Locate(path))
	if _, isListed := f.recorder.Sources[name]; !isListed {
		sum := sha256.Sum256(content)
		f.recorder.Sources[name] = runtime.Source{SHA256: hex.EncodeToString(sum[:])}
	}
	return content, nil
}

func (f *files) Glob(dir, pattern string) ([]string, error) {
	matches, err := functions.Match(os.DirFS(f.Abs(dir)), pattern)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.recorder != nil {
		name := "what matches " + f.local.NameOf(f.local.Locate(filepath.Join(dir, pattern)))
		f.recorder.Sources[name] = runtime.Source{SHA256: source.HashText(strings.Join(matches, "\x00"))}
	}
	return matches, err
}

// pathOf returns a folder as path.module has it: relative to the script's, where providers run, unless it is a library's.
func (f *files) pathOf(at source.Location) string {
	relative, err := filepath.Rel(f.local.Dir, at.Path)
	if err != nil || at.Library != nil {
		return filepath.ToSlash(at.Path)
	}
	return filepath.ToSlash(relative)
}
