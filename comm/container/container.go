// Package container is a [comm.Conn] to a running Linux container, through the exec command of docker or podman.
//
// The container needs sh. Relative paths start at its user's home.
package container

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/child"
	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/internal/lazyre"
)

// The runtimes, each of which is a program on PATH.
const (
	Docker = "docker"
	Podman = "podman"
)

// answerTimeout bounds a question to the runtime.
const answerTimeout = time.Minute

// Config says which container is meant.
type Config struct {
	// Name is the container's name, or at least 12 digits of its id.
	Name string
	// Runtime is Docker if empty.
	Runtime string
	// User is the container's own if empty.
	User         string
	SudoPassword string
}

var (
	namePattern = lazyre.New(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)
	idPattern   = lazyre.New(`^[0-9a-f]{12,64}$`)
)

// NewDialer checks config, and starts no program.
func NewDialer(config Config) (comm.Dialer, error) {
	config.Runtime = cmp.Or(config.Runtime, Docker)
	switch {
	case config.Runtime != Docker && config.Runtime != Podman:
		return nil, fmt.Errorf(`runtime is %q; it must be "docker" or "podman"`, config.Runtime)
	case !namePattern().MatchString(config.Name):
		return nil, comm.WithHint(fmt.Errorf("%q is not the name of a container", config.Name), "give the name or the id that `"+config.Runtime+" ps` shows")
	}
	return dialer{config}, nil
}

type dialer struct{ config Config }

// Dial does not retry: a container that has been started is there at once.
func (d dialer) Dial(ctx context.Context, _ func(string)) (comm.Conn, error) {
	config := d.config
	found, err := inspect(ctx, config.Runtime, config.Name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot connect to the container %s: %w", config.Name, err)
	case found.name != config.Name && (!idPattern().MatchString(config.Name) || !strings.HasPrefix(found.id, config.Name)):
		// To the runtime, a name such as "db" is also the start of an id.
		return nil, fmt.Errorf("there is no container named %s", config.Name)
	case !found.isRunning:
		return nil, comm.WithHint(fmt.Errorf("the container %s is not running", config.Name), "start it: "+config.Runtime+" start "+config.Name)
	}
	t := newTransport(config, found)
	c := conn{posix.New(t, posix.Options{SudoPassword: config.SudoPassword, Login: &posix.Login{}, KeepShells: true}), t}
	if _, err := ask(ctx, t.execArguments(false, "sh", "-c", ":")); err != nil {
		c.Close()
		return nil, comm.WithHint(fmt.Errorf("cannot run sh in the container %s: %w", config.Name, err), "its image must have sh, and the user that the connection names")
	}
	return c, nil
}

// status tells one run of a container from all others.
type status struct {
	id, name, started string
	isRunning         bool
}

func inspect(ctx context.Context, runtime, name string) (status, error) {
	answer, err := ask(ctx, []string{runtime, "container", "inspect", "--format", "{{.Id}} {{.Name}} {{.State.Running}} {{.State.StartedAt}}", name})
	if err != nil {
		return status{}, err
	}
	fields := strings.SplitN(answer, " ", 4)
	if len(fields) != 4 {
		return status{}, fmt.Errorf("%s described it as %q", runtime, answer)
	}
	return status{id: fields[0], name: strings.TrimPrefix(fields[1], "/"), isRunning: fields[2] == "true", started: fields[3]}, nil
}

// ask runs the runtime, and returns what it prints.
func ask(ctx context.Context, argv []string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errors.New(argv[0]+" did not answer within a minute"))
	defer cancel()
	cmd := child.Command(ctx, "", argv...)
	cmd.WaitDelay = time.Second
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	answer, err := cmd.Output()
	switch {
	case err == nil:
		return strings.TrimSpace(string(answer)), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", comm.WithHint(errors.New("cannot find "+argv[0]+" on this machine"), `install it, or give the connection another runtime: "docker" or "podman"`)
	}
	// Docker puts why it could not start a program in the output.
	return "", fmt.Errorf("%s said: %s", argv[0], cmp.Or(strings.TrimSpace(complaint.String()), strings.TrimSpace(string(answer)), err.Error()))
}

type conn struct {
	*posix.Host
	transport *transport
}

func (c conn) Close() error {
	defer c.transport.close()
	return c.Host.Close()
}
