// Package filecopy copies files and folders to and from a machine, and places them as cp does.
package filecopy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/starprov/starprov/comm"
)

const (
	// privateMode is what the files of a folder have until they get their own.
	privateMode = 0o600
	sudoHint    = "if the login may not do this by itself, add --sudo"
)

// Copier copies over one connection, and counts what it has done.
type Copier struct {
	Conn comm.Conn
	// Sudo is as in [comm.Upload].
	Sudo string
	Done comm.Transfer
}

// Upload copies local sources to a destination on the machine.
func (c *Copier) Upload(ctx context.Context, sources []string, destination string) error {
	there, err := c.look(ctx, destination)
	if err != nil {
		return err
	}
	isFolder := there.Type == fs.ModeDir || strings.HasSuffix(c.withSlashes(destination), "/")
	names := make([]string, len(sources))
	trees := make([][]comm.Entry, len(sources))
	for i, source := range sources {
		names[i] = filepath.Base(source)
		trees[i], err = scan(ctx, source)
		if err != nil {
			return err
		}
	}
	if err := checkNames(names, destination, isFolder); err != nil {
		return err
	}
	for i, entries := range trees {
		to := destination
		if isFolder && !isContents(names[i]) {
			to = strings.TrimRight(c.withSlashes(destination), "/") + "/" + names[i]
		}
		if err := c.count(c.Conn.Upload(ctx, comm.Upload{Destination: to, Entries: entries, Sudo: c.Sudo})); err != nil {
			return err
		}
	}
	return nil
}

// scan lists a source with its files' own permissions, so that a private file stays so.
func scan(ctx context.Context, source string) ([]comm.Entry, error) {
	entries, err := comm.Scan(ctx, source, nil, comm.HashFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, comm.WithHint(fmt.Errorf("there is no file or folder %s on this machine", source), "a path on another machine is written MACHINE:PATH")
	}
	if err != nil || runtime.GOOS == "windows" {
		return entries, err
	}
	// An upload makes every folder open, so the files of a closed one are closed instead.
	closed := map[string]fs.FileMode{}
	for i, entry := range entries {
		if entry.Mode.Type() == fs.ModeSymlink {
			continue
		}
		info, err := os.Stat(filepath.Join(source, entry.Path))
		if err != nil {
			return nil, err
		}
		above := closed[path.Dir(entry.Path)]
		if entry.Mode.IsDir() {
			closed[entry.Path] = above | (^info.Mode()&0o011)*7
		} else {
			entries[i].Mode &= info.Mode().Perm() &^ above
		}
	}
	return entries, nil
}

// Download copies sources on the machine to a local destination.
func (c *Copier) Download(ctx context.Context, sources []string, destination string) error {
	here, err := os.Stat(destination)
	isFolder := err == nil && here.IsDir() || os.IsPathSeparator(destination[len(destination)-1])
	absolute, err := filepath.Abs(destination)
	if err != nil {
		return err
	}
	names := make([]string, len(sources))
	originals := make([]comm.Answer, len(sources))
	for i, source := range sources {
		names[i] = path.Base(c.withSlashes(source))
		originals[i], err = c.find(ctx, source)
		if err != nil {
			return err
		}
	}
	if err := checkNames(names, destination, isFolder); err != nil {
		return err
	}
	for i, source := range sources {
		download := comm.Download{Source: source, Destination: absolute, Sudo: c.Sudo}
		if isFolder && !isContents(names[i]) {
			download.Destination = filepath.Join(absolute, names[i])
		}
		if err := c.download(ctx, download, originals[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Copier) download(ctx context.Context, download comm.Download, original comm.Answer) error {
	if original.Type != fs.ModeDir {
		download.Mode = localMode(original)
		return c.count(c.Conn.Download(ctx, download))
	}
	_, err := os.Lstat(download.Destination)
	isNew := err != nil
	download.Mode = privateMode
	if err := c.count(c.Conn.Download(ctx, download)); err != nil || c.Conn.Platform() == comm.Windows {
		return err
	}
	return c.copyModes(ctx, download, isNew)
}

// find is look for what must exist.
func (c *Copier) find(ctx context.Context, source string) (comm.Answer, error) {
	there, err := c.look(ctx, source)
	switch {
	case err != nil || there.Exists:
		return there, err
	case there.Err != nil:
		return there, comm.WithHint(fmt.Errorf("cannot read %s: %w", source, there.Err), sudoHint)
	}
	err = fmt.Errorf("there is no file or folder %s on the machine", source)
	if strings.ContainsAny(source, "*?[") {
		err = comm.WithHint(err, "a glob is not expanded there; copy the folder")
	}
	return there, err
}

// look follows a link.
func (c *Copier) look(ctx context.Context, name string) (comm.Answer, error) {
	answers, err := c.ask(ctx, comm.Question{Path: name, Follow: true})
	if err != nil {
		return comm.Answer{}, err
	}
	return answers[0], nil
}

func (c *Copier) ask(ctx context.Context, questions ...comm.Question) ([]comm.Answer, error) {
	looker, ok := c.Conn.(comm.Looker)
	if !ok {
		return nil, comm.WithHint(errors.New("this kind of connection cannot look at files"), "the program that adds it can have it implement comm.Looker")
	}
	sight, err := looker.Look(ctx, comm.Look{Sudo: c.Sudo, Paths: questions})
	return sight.Paths, err
}

func (c *Copier) withSlashes(name string) string {
	if c.Conn.Platform() == comm.Windows {
		return strings.ReplaceAll(name, `\`, "/")
	}
	return name
}

// isContents reports whether a source that ends in name stands for what a folder holds, as in "site/.".
func isContents(name string) bool {
	return name == "." || name == ".." || name == "~" || name == "/" || name == `\` || strings.HasSuffix(name, ":")
}

// checkNames refuses sources that would overwrite each other.
func checkNames(names []string, destination string, isFolder bool) error {
	if len(names) > 1 && !isFolder {
		return comm.WithHint(fmt.Errorf("there are several sources, and %s is not a folder", destination), "to have it made, end it with a slash")
	}
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] && !isContents(name) {
			return fmt.Errorf("two sources are named %s, and one would overwrite the other", name)
		}
		seen[name] = true
	}
	return nil
}

func (c *Copier) count(done comm.Transfer, err error) error {
	c.Done.Copied += done.Copied
	c.Done.Unchanged += done.Unchanged
	c.Done.Bytes += done.Bytes
	if strings.Contains(comm.Hint(err), "sudo = True") { // which speaks of a script
		return comm.WithHint(err, sudoHint)
	}
	return err
}
