package lockfile

import (
	"context"
	"fmt"
	"io/fs"
)

// Module pins a Terraform module from a registry, for one constraint. A module from git has a [Git] entry.
type Module struct {
	// Source is in full: "registry.opentofu.org/team/network/aws".
	Source      string `toml:"source"`
	Constraints string `toml:"constraints,omitempty"`
	Version     string `toml:"version"`
	// Folder is where the module lies among the files that the registry points to, unless at their top.
	Folder string `toml:"folder,omitempty"`
	// Hash covers all those files.
	Hash string `toml:"hash"`
}

// String returns what tells the entry from others.
func (m Module) String() string {
	if m.Constraints == "" {
		return m.Source
	}
	return m.Source + " (" + m.Constraints + ")"
}

func (m Module) name() string { return "module " + m.String() }

func (m Module) validate() error {
	switch {
	case !isText(m.Source) || m.Constraints != "" && !isText(m.Constraints):
		return fmt.Errorf("the module entry %q needs a source and readable constraints", m.Source)
	case !versionForm().MatchString(m.Version):
		return fmt.Errorf("%s has %q where a version belongs", m.name(), m.Version)
	case m.Folder != "" && (!isText(m.Folder) || !fs.ValidPath(m.Folder)):
		return fmt.Errorf("%s has %q where a folder inside it belongs", m.name(), m.Folder)
	}
	return validateHashes(m.name(), m.Hash)
}

// Module returns the entry for a source and its constraints. In a Frozen lock, a missing one is an error.
func (l *Lock) Module(source, constraints string) (entry Module, found bool, err error) {
	return lookUp(l, Module{Source: source, Constraints: constraints}.name(), func(c *Contents) []Module { return c.Modules })
}

// PinModule is like [Lock.PinGit].
func (l *Lock) PinModule(ctx context.Context, entry Module) (Module, error) {
	if err := entry.validate(); err != nil {
		return Module{}, err
	}
	holds := entry
	err := l.pin(ctx, entry.name(), func(c *Contents) {
		if i := index(c.Modules, entry.name()); i >= 0 && l.mode == Record {
			holds = c.Modules[i]
		}
		c.Modules = put(c.Modules, holds)
	})
	return holds, err
}
