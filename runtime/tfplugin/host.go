package tfplugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
)

const (
	// stopTimeout is how long a provider that was asked to stop gets to say what it has made.
	stopTimeout  = 2 * time.Minute
	stopInterval = time.Second
)

// host keeps a process running for one provider configuration.
//
// A crash ends every call in flight, whichever was at fault. Those that are safe to repeat are
// repeated one at a time in a spare process, where the culprit can fail again and harm nothing.
type host struct {
	catalog *Catalog
	dir     string
	config  atomic.Pointer[plugin.ConfigureRequest]

	main, spare slot
	spareMu     mutex

	reporting sync.Mutex
	reports   map[*plugin.Crash]string
}

// slot holds a process, which is started again when it has ended.
type slot struct {
	mu         mutex
	process    *plugin.Process
	log        *os.File
	configured *plugin.ConfigureRequest
	closed     bool
}

func newHost(catalog *Catalog, dir string) *host {
	return &host{
		catalog: catalog,
		dir:     dir,
		main:    slot{mu: newMutex()},
		spare:   slot{mu: newMutex()},
		spareMu: newMutex(),
		reports: map[*plugin.Crash]string{},
	}
}

// configure, if it succeeds, also holds for each process that is started later. It returns the
// provider's warnings.
func (h *host) configure(ctx context.Context, config *plugin.ConfigureRequest) ([]*plugin.Diagnostic, error) {
	if err := h.main.mu.lock(ctx); err != nil {
		return nil, err
	}
	defer h.main.mu.unlock()
	warnings, err := h.ensureRunning(ctx, &h.main, config)
	if err != nil {
		return nil, h.explain(err, plugin.Configure)
	}
	h.config.Store(config)
	return warnings, nil
}

func (h *host) ready(ctx context.Context, s *slot) (*plugin.Process, error) {
	if err := s.mu.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.unlock()
	_, err := h.ensureRunning(ctx, s, h.config.Load())
	return s.process, err
}

// ensureRunning gives a slot, which the caller has locked, a live process with a configuration.
func (h *host) ensureRunning(ctx context.Context, s *slot, config *plugin.ConfigureRequest) (warnings []*plugin.Diagnostic, err error) {
	if s.closed {
		return nil, errors.New("the provider was closed")
	}
	// A process takes one configuration in its life.
	if s.process != nil && (s.process.Exited() || s.configured != nil && s.configured != config) {
		s.stop()
	}
	if s.process == nil {
		err = h.start(ctx, s)
	}
	var verdict plugin.Verdict
	if err == nil && s.configured != config {
		s.configured = config
		err = s.process.Call(ctx, plugin.Configure, config, &verdict)
	}
	err = cmp.Or(err, failures(verdict.Diagnostics, h.catalog.Source))
	if err != nil {
		s.stop()
	}
	return verdict.Diagnostics, err
}

// openLog makes a new log private, as it may hold credentials. One that exists is left as it is.
func openLog(path string) (*os.File, error) {
	_, statErr := os.Stat(path)
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil || statErr == nil {
		return log, err
	}
	if err := fsutil.Restrict(path); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

func (h *host) start(ctx context.Context, s *slot) (err error) {
	command := plugin.Command{Path: h.catalog.installed.Executable, Dir: h.dir}
	if path := os.Getenv("STARPROV_PROVIDER_LOG"); path != "" {
		s.log, err = openLog(path)
		if err != nil {
			return fmt.Errorf("cannot write to STARPROV_PROVIDER_LOG: %w", err)
		}
		command.Log = s.log
	}
	s.process, err = plugin.Start(ctx, command)
	if err != nil {
		return h.startFailure(ctx, err)
	}
	if h.catalog.capabilities.SchemaOptional {
		return nil
	}
	// Such a provider sets itself up while it answers this.
	return s.process.Call(ctx, plugin.GetSchema, &plugin.Empty{}, &plugin.Empty{})
}

func (s *slot) stop() {
	if s.process != nil {
		s.process.Close()
	}
	if s.log != nil {
		_ = s.log.Close()
	}
	s.process = nil
	s.log = nil
	s.configured = nil
}

func (h *host) close() {
	for _, s := range []*slot{&h.main, &h.spare} {
		_ = s.mu.lock(context.Background()) // it fails only when its context ends
		s.stop()
		s.closed = true
		s.mu.unlock()
	}
}

// call makes a call that changes nothing.
func (h *host) call(ctx context.Context, method plugin.Method, request, response plugin.Message) error {
	err := h.attempt(ctx, true, func(p *plugin.Process) error { return p.Call(ctx, method, request, response) })
	return h.explain(err, method)
}

// apply makes a change, and waits for its result even when ctx ends. If there is no telling what
// was done, the error is runtime.ErrNoAnswer.
func (h *host) apply(ctx context.Context, request *plugin.ApplyRequest, response *plugin.ApplyResponse, repeatable bool) error {
	sent := false
	err := h.attempt(ctx, repeatable, func(p *plugin.Process) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		answered := make(chan struct{})
		var stopping sync.WaitGroup
		stopping.Go(func() { stopOnCancel(ctx, p, answered) })
		defer stopping.Wait()
		defer close(answered)
		err := p.Call(context.WithoutCancel(ctx), plugin.Apply, request, response)
		sent = sent || !errors.Is(err, plugin.ErrNotSent)
		return err
	})
	err = h.explain(err, plugin.Apply)
	if err == nil || !sent {
		return err
	}
	return unanswered(err)
}

// stopOnCancel asks more than once, since a request may overtake the call that it is to stop.
func stopOnCancel(ctx context.Context, p *plugin.Process, answered <-chan struct{}) {
	select {
	case <-answered:
		return
	case <-ctx.Done():
	}
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	for {
		_ = p.Call(deadline, plugin.Stop, &plugin.Empty{}, &plugin.Empty{}) // the call's own result tells
		select {
		case <-answered:
			return
		case <-deadline.Done():
			p.Kill()
			return
		case <-time.After(stopInterval):
		}
	}
}

func (h *host) attempt(ctx context.Context, repeatable bool, call func(*plugin.Process) error) error {
	process, err := h.ready(ctx, &h.main)
	if err != nil {
		return err
	}
	err = call(process)
	_, crashed := errors.AsType[*plugin.Crash](err)
	safeToRepeat := repeatable || errors.Is(err, plugin.ErrNotSent)
	if !crashed || !safeToRepeat || ctx.Err() != nil {
		return err
	}
	if err := h.spareMu.lock(ctx); err != nil {
		return err
	}
	defer h.spareMu.unlock()
	process, err = h.ready(ctx, &h.spare)
	if err != nil {
		return err
	}
	return call(process)
}
