//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// work is a job, ready to be run.
type work struct {
	entrants []entrant
	// reset, if not nil, undoes the last run.
	reset func() error
	close func()
	// countsHosts adds the CPU time of the hosts to that of the tool.
	countsHosts bool
}

// entrant is one tool's way to do a work.
type entrant struct {
	tool   string
	files  map[string]string
	phases []phase
}

// phase is one timed shell command.
type phase struct {
	name, command string
	before        func() error
	// further, if not zero, makes its sample a share of what it costs more than the phase before.
	further int
	// check, if not nil, says whether the command did its job.
	check func(dir, output string) error
}

type sample struct {
	wall, cpu time.Duration
	// mib is the peak resident memory of the largest process.
	mib      float64
	timedOut bool
}

// run does an entrant's phases in a fresh folder inside the work's, which holds the payload.
func (w *work) run(e entrant, workDir string, limit time.Duration, record func(phase string, s sample)) error {
	dir := filepath.Join(workDir, "run")
	defer os.RemoveAll(dir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for name, text := range e.files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	if err := call(w.reset); err != nil {
		return err
	}
	var previous sample
	for _, p := range e.phases {
		if err := call(p.before); err != nil {
			return err
		}
		var cpuBefore time.Duration
		if w.countsHosts {
			cpuBefore = allCPU()
		}
		s, output, err := measure(dir, p.command, limit)
		if w.countsHosts {
			s.cpu = allCPU() - cpuBefore
		}
		if p.further > 0 && !s.timedOut {
			s = s.perFurther(previous, p.further)
		}
		previous = s
		if err == nil && p.check != nil && !s.timedOut {
			err = p.check(dir, output)
		}
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", p.name, err, output[max(0, len(output)-2000):])
		}
		record(p.name, s)
		if s.timedOut {
			break
		}
	}
	return nil
}

func call(optional func() error) error {
	if optional == nil {
		return nil
	}
	return optional()
}

// measure runs a command under GNU time, since Linux would count this process's memory as its child's.
func measure(dir, command string, limit time.Duration) (s sample, output string, err error) {
	if err := exec.Command("sync").Run(); err != nil { // or the last run's writes slow this one's
		return s, "", err
	}
	log, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return s, "", err
	}
	defer log.Close()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/usr/bin/time", "-f", "%M", "-o", "memory", "sh", "-c", command)
	cmd.Dir = dir
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.Env = append(os.Environ(), "HOME="+dir, "CHECKPOINT_DISABLE=1", "LC_ALL=C.UTF-8", "SSH_AUTH_SOCK=")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	start := time.Now()
	err = cmd.Run()
	s.wall = time.Since(start)
	text, _ := os.ReadFile(log.Name())
	s.timedOut = ctx.Err() != nil
	if s.timedOut {
		return s, string(text), nil
	} else if err != nil {
		return s, string(text), err
	}
	s.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	kib, err := os.ReadFile(filepath.Join(dir, "memory"))
	if err == nil {
		_, err = fmt.Sscan(string(kib), &s.mib)
	}
	s.mib /= 1024
	return s, string(text), err
}

func says(wanted string) func(dir, output string) error {
	return func(_, output string) error {
		if !strings.Contains(output, wanted) {
			return fmt.Errorf("the output lacks %q", wanted)
		}
		return nil
	}
}
