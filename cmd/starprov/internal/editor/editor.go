// Package editor lets the user edit a secret text, and leaves no copy of it behind.
package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/shell"

	"github.com/starprov/starprov/internal/hint"
)

// stopTimeout is how long an editor has to restore the terminal, once it is told to stop.
const stopTimeout = 2 * time.Second

// Terminal is what the editor reads and writes.
type Terminal struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Edit opens text in the user's editor, as a file with the given base name, and returns what was saved.
func Edit(ctx context.Context, terminal Terminal, name string, text []byte) (edited []byte, err error) {
	words, err := commandLine()
	if err != nil {
		return nil, err
	}
	folder, err := newScratch()
	if err != nil {
		return nil, fmt.Errorf("cannot make a private folder to edit in: %w", err)
	}
	defer func() { err = errors.Join(err, folder.remove()) }()
	path := filepath.Join(folder.path, name)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, words[0], append(words[1:], path)...)
	command.Stdin = terminal.Stdin
	command.Stdout = terminal.Stdout
	command.Stderr = terminal.Stderr
	command.WaitDelay = stopTimeout
	command.Cancel = func() error {
		_ = os.RemoveAll(folder.path) // now, since a second Ctrl-C waits for nothing
		return command.Process.Signal(syscall.SIGTERM)
	}
	err = command.Run()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("the editor failed, so nothing was saved: %w", err)
	}
	return os.ReadFile(path)
}

// commandLine returns the editor with its arguments.
func commandLine() ([]string, error) {
	usual := "vi"
	if runtime.GOOS == "windows" {
		usual = "notepad"
	}
	setting := cmp.Or(strings.TrimSpace(os.Getenv("EDITOR")), strings.TrimSpace(os.Getenv("VISUAL")), usual)
	words := []string{setting}
	program, err := exec.LookPath(setting) // a path may hold spaces and backslashes
	if err != nil {
		words, _ = shell.Fields(setting, nil)
		if len(words) > 0 {
			program, err = exec.LookPath(words[0])
		}
	}
	if err != nil {
		return nil, hint.With(fmt.Errorf("cannot find the editor %q", setting), `set EDITOR, such as to nano or "code --wait"`)
	}
	if isVim(program) {
		// Vim would keep parts of the text in the home folder: registers, swap, undo and backups.
		words = append(words, "-n", "-i", "NONE", "-c", "set nobackup nowritebackup noundofile")
	}
	return words, nil
}

func isVim(program string) bool {
	if target, err := filepath.EvalSymlinks(program); err == nil {
		program = target
	}
	name, _, _ := strings.Cut(filepath.Base(program), ".")
	return name == "vim" || name == "nvim" || name == "gvim" || name == "mvim"
}
