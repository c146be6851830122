//go:build linux

package container_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/comm/container"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/podman"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start starts the container "app", and returns its home.
func start(t *testing.T) (*podman.Engine, string) {
	home := t.TempDir()
	check(t, os.Chmod(filepath.Dir(home), 0o755))
	engine, err := podman.New(t)
	check(t, err)
	t.Cleanup(func() { check(t, engine.Close()) })
	for name, value := range engine.Env {
		t.Setenv(name, value)
	}
	check(t, engine.Start("app", home))
	return engine, home
}

func dial(t *testing.T, config container.Config) (comm.Conn, error) {
	config.Runtime = container.Podman
	dialer, err := container.NewDialer(config)
	if err != nil {
		return nil, err
	}
	return dialer.Dial(t.Context(), nil)
}

func TestConformance(t *testing.T) {
	_, home := start(t)
	need.Program(t, "sudo")
	commtest.Run(t, commtest.Target{
		Home: home, Dialect: commtest.Unix(), Sudo: "nobody", Quick: !need.IsFull(),
		Dial: func(t *testing.T) comm.Conn {
			conn, err := dial(t, container.Config{Name: "app"})
			check(t, err)
			return conn
		},
	})
}

// lingeringClient makes sure of what podman does only now and then: its exec outlasts a restart.
// As a wrapper does, it has a child that holds its outputs.
const lingeringClient = `#!/bin/sh
case $* in *hello*) ;; *) exec %[1]s "$@" ;; esac
%[1]s "$@"
sleep 600
exit
`

func TestARestartLosesTheConnection(t *testing.T) {
	engine, _ := start(t)
	program, err := exec.LookPath("podman")
	check(t, err)
	bin := t.TempDir()
	check(t, os.WriteFile(filepath.Join(bin, "podman"), fmt.Appendf(nil, lingeringClient, program), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	conn, err := dial(t, container.Config{Name: "app"})
	check(t, err)
	defer conn.Close()
	var restartErr error
	restart := writerFunc(func([]byte) { restartErr = engine.Run("restart", "--time=0", "app") })
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	_, err = conn.Run(ctx, comm.Command{Lines: []string{"echo started", "sleep 600"}, Stdout: restart})
	check(t, restartErr)
	if !errors.Is(err, comm.ErrLost) || errors.Is(err, comm.ErrNotStarted) {
		t.Errorf("got %v, want a lost connection", err)
	}
}

func TestOnlyTheNamedContainerIsReached(t *testing.T) {
	engine, _ := start(t)
	id, err := exec.Command("podman", "container", "inspect", "--format", "{{.Id}}", "app").Output()
	check(t, err)
	conn, err := dial(t, container.Config{Name: string(id[:12]), User: "nobody"})
	check(t, err)
	defer conn.Close()
	var output strings.Builder
	_, err = conn.Run(t.Context(), comm.Command{Lines: []string{"id -un"}, Stdout: &output})
	if err != nil || output.String() != "nobody\n" {
		t.Errorf("got %q and %v", &output, err)
	}

	refuses := func(config container.Config, want string) {
		t.Helper()
		if _, err := dial(t, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", config, err, want)
		}
	}
	refuses(container.Config{Name: string(id[:2])}, "there is no container named")
	refuses(container.Config{Name: "other"}, "no such container")
	refuses(container.Config{Name: "--latest"}, "is not the name of a container")
	refuses(container.Config{Name: "app", User: "nobody-at-all"}, "cannot run sh in the container app")
	check(t, engine.Run("stop", "--time=0", "app"))
	refuses(container.Config{Name: "app"}, "is not running")
	t.Setenv("PATH", t.TempDir())
	refuses(container.Config{Name: "app"}, "cannot find podman")
}

type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	if len(data) > 0 {
		f(data)
	}
	return len(data), nil
}

func TestHangingUpEndsTheProgramInside(t *testing.T) {
	start(t)
	conn, err := dial(t, container.Config{Name: "app"})
	check(t, err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = conn.(comm.Attacher).Attach(ctx, comm.Session{
		Line:  "echo $$ >pid; echo started; exec sleep 600",
		Stdin: strings.NewReader(""), Stdout: writerFunc(func([]byte) { cancel() }), Stderr: io.Discard,
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	status, err := conn.Run(t.Context(), comm.Command{Argv: []string{"timeout", "60", "sh", "-c", "while kill -0 $(cat pid); do sleep 0.1; done; test -s pid"}})
	if status != 0 || err != nil {
		t.Errorf("the program still runs: %d, %v", status, err)
	}
}
