// Package loopback provides loopback_instance: a machine that is a folder on this one, reached through
// a real SSH and SFTP server on the loopback interface. Its commands run as the current user, so it
// is no sandbox.
package loopback

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
)

const resourceType = "loopback_instance"

var attributes = []string{"id", "host", "private_ip", "port", "dir"}

type provider struct {
	root string // holds a folder for each machine
	pool *ssh.Pool

	mu      sync.Mutex
	running map[string]*runningServer // by id
}

var (
	_ runtime.ProviderFactory = New
	_ runtime.MachineProvider = (*provider)(nil)
	_ runtime.Recoverer       = (*provider)(nil)
)

// New returns a provider that keeps its machines under .starprov/loopback in the script's folder.
func New(_ context.Context, request runtime.ProviderRequest) (runtime.Provider, error) {
	root, err := filepath.Abs(filepath.Join(request.Dir, comm.OwnFolder, "loopback"))
	if err != nil {
		return nil, err
	}
	return &provider{root: root, pool: ssh.NewPool(), running: map[string]*runningServer{}}, nil
}

func (p *provider) Schema(_ context.Context, of runtime.ResourceType) (*runtime.Schema, error) {
	if of != (runtime.ResourceType{Name: resourceType}) {
		return nil, &runtime.Diagnostic{Summary: "loopback has no type " + of.Name, Hint: "its one resource is loopback.instance"}
	}
	return &runtime.Schema{Attributes: attributes}, nil
}

func (p *provider) Validate(ctx context.Context, of runtime.ResourceType, arguments runtime.Value) error {
	for name := range arguments.Fields() {
		return &runtime.Diagnostic{Summary: fmt.Sprintf("loopback.instance has no argument %q", name), Argument: name}
	}
	_, err := p.Schema(ctx, of)
	return err
}

func (p *provider) Configure(context.Context, runtime.Value) error { return nil }

func (p *provider) Read(_ context.Context, _ string, prior *runtime.Object) (*runtime.Object, error) {
	m, err := machineOf(prior)
	if err != nil {
		return nil, err
	}
	if there, err := p.exists(m.id); !there {
		return nil, err
	}
	return m.object(p.dir(m.id))
}

func (p *provider) Plan(_ context.Context, request runtime.PlanRequest) (*runtime.Proposal, error) {
	if request.Prior != nil {
		return &runtime.Proposal{Object: *request.Prior}, nil
	}
	fields := make([]runtime.Field, len(attributes))
	for i, name := range attributes {
		fields[i] = runtime.Field{Key: name, Value: runtime.Unknown()}
	}
	return &runtime.Proposal{Object: runtime.Object{Attributes: runtime.Map(fields...)}, Changed: true}, nil
}

func (p *provider) Apply(_ context.Context, request runtime.ApplyRequest) (*runtime.Object, error) {
	switch {
	case request.Proposal == nil:
		m, err := machineOf(request.Prior)
		if err == nil {
			err = removeFolder(p.dir(m.id))
		}
		if err != nil {
			return request.Prior, err
		}
		return nil, nil
	case request.Prior != nil:
		return request.Prior, nil
	}
	return p.create(request.Token)
}

// Recover gives a folder that it finds new keys, as nothing can have used the first ones.
func (p *provider) Recover(_ context.Context, _, token string) (*runtime.Object, error) {
	if there, err := p.exists(idOf(token)); !there {
		return nil, err
	}
	return p.create(token)
}

func (p *provider) create(token string) (*runtime.Object, error) {
	m, err := newMachine(token)
	if err != nil {
		return nil, err
	}
	if err := fsutil.MakePrivateFolder(p.root); err != nil {
		return nil, err
	}
	// State may live elsewhere, and then nothing else keeps these folders out of git.
	if err := os.WriteFile(filepath.Join(p.root, ".gitignore"), []byte("*\n"), 0o644); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.dir(m.id), 0o755); err != nil {
		return nil, err
	}
	return m.object(p.dir(m.id))
}

func (p *provider) dir(id string) string { return filepath.Join(p.root, id) }

func (p *provider) exists(id string) (bool, error) {
	_, err := os.Stat(p.dir(id))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// removeFolder also removes folders that steps made read-only.
func removeFolder(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // what stays in the way is reported below
		}
		return nil
	})
	return os.RemoveAll(dir)
}
