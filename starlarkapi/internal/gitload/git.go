package gitload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/starlarkapi/internal/snapshot"
)

const (
	defaultSilence = time.Minute
	maxOutput      = 64 << 20
	maxMessages    = 16 << 10
)

func (r repository) output(ctx context.Context, arguments ...string) (string, error) {
	var output []byte
	err := r.stream(ctx, nil, arguments, func(stdout io.Reader) (err error) {
		output, err = io.ReadAll(io.LimitReader(stdout, maxOutput))
		if len(output) == maxOutput {
			return snapshot.ErrTooLarge
		}
		return err
	})
	return string(output), err
}

// stream runs git, and stops it when it has printed nothing for too long.
func (r repository) stream(ctx context.Context, stdin io.Reader, arguments []string, consume func(io.Reader) error) error {
	attended := term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
	silence, err := allowedSilence(attended)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(silence, func() {
		cancel(comm.WithHint(fmt.Errorf("git made no progress for %s", silence), "check the network, or allow more time with STARPROV_GIT_TIMEOUT=5m"))
	})
	defer watchdog.Stop()
	alive := writerFunc(func([]byte) { watchdog.Reset(silence) })

	var messages []byte
	reader, writer := io.Pipe()
	git := r.command(ctx, attended, arguments)
	git.Stdin, git.Stdout = stdin, io.MultiWriter(alive, writer)
	git.Stderr = io.MultiWriter(alive, writerFunc(func(p []byte) {
		messages = append(messages[max(0, len(messages)-maxMessages):], p...)
	}))
	if err := git.Start(); err != nil {
		return comm.WithHint(fmt.Errorf("cannot run git: %w", err), "install git 2.29 or later, and put it on PATH")
	}
	exited := make(chan error)
	go func() {
		err := git.Wait()
		writer.Close()
		exited <- err
	}()
	if err := consume(reader); err != nil {
		cancel(err)
	}
	reader.Close()
	err = <-exited
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // a shared ssh connection may outlive git
		return errors.New(r.source.redact(summarise(string(messages), err)))
	}
	return nil
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func allowedSilence(attended bool) (time.Duration, error) {
	setting := os.Getenv("STARPROV_GIT_TIMEOUT")
	switch {
	case setting == "" && attended:
		return 5 * defaultSilence, nil // someone may be looking for a password
	case setting == "":
		return defaultSilence, nil
	}
	silence, err := time.ParseDuration(setting)
	if err != nil || silence <= 0 {
		return 0, comm.WithHint(fmt.Errorf("STARPROV_GIT_TIMEOUT is %q, which is no duration", setting), "write it as 90s or 5m")
	}
	return silence, nil
}

// repositoryVariables are set inside a git hook, and would point git at the user's own repository.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_PREFIX",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE",
}

func (r repository) command(ctx context.Context, attended bool, arguments []string) *exec.Cmd {
	options := []string{"--git-dir=" + r.dir, "-c", "core.hooksPath=" + os.DevNull, "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	git := exec.CommandContext(ctx, "git", append(options, arguments...)...)
	git.WaitDelay = 5 * time.Second
	// A desktop names a password dialog for every program; SSH_ASKPASS_REQUIRE shows that it is meant.
	noDialog := !attended && os.Getenv("SSH_ASKPASS_REQUIRE") == ""
	git.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name) || noDialog && name == "SSH_ASKPASS"
	})
	git.Env = append(git.Env, "LC_ALL=C")
	if noDialog {
		git.Env = append(git.Env, "SSH_ASKPASS_REQUIRE=never")
	}
	if !attended {
		git.Env = append(git.Env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never")
		detach(git)
	}
	return git
}

var chatter = lazyre.New(`^((remote: )?((Enumerating|Counting|Compressing|Receiving|Unpacking) objects|Resolving deltas|Total )|hint: |Please make sure|and the repository exists)`)

// summarise keeps git's last complaints, less its progress lines and a server's control characters.
func summarise(messages string, exit error) string {
	lines := slices.DeleteFunc(strings.FieldsFunc(messages, unicode.IsControl), func(line string) bool {
		return strings.TrimSpace(line) == "" || chatter().MatchString(line)
	})
	if len(lines) == 0 {
		return "git: " + exit.Error()
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(line, "fatal: "), "error: "), ". ")
	}
	return strings.Join(lines[max(0, len(lines)-6):], "; ")
}
