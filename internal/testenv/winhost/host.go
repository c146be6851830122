//go:build linux

package winhost

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/starprov/starprov/internal/testenv/wine"
)

// Options says how a host differs from a stock Windows Server 2012 or later.
type Options struct {
	HTTPS bool
	// Basic switches that method on, and over HTTP also AllowUnencrypted.
	Basic bool
	// NoNegotiate switches NTLM and Kerberos off.
	NoNegotiate bool
	// The quotas are 30 shells, 1,500 operations and 500 KB unless set.
	MaxShells, MaxOperations, MaxEnvelopeKB int
	// Cold starts a new PowerShell for each command, as Windows does, instead of using a warm one.
	Cold bool
	// Wine runs commands in Wine's cmd and the Windows build of PowerShell, which takes seconds to start.
	Wine bool
}

// Stats counts what a host has seen.
type Stats struct {
	// Shells is how many are open now.
	Shells, PeakShells, Restarts, Logins int
	// Requests counts by operation: Create, Command, Send, Receive, Signal, Delete.
	Requests     map[string]int
	CommandLines []string
}

// Host is one machine, which listens on WinRM's usual port.
type Host struct {
	Address string
	Port    int
	// Dir holds the drive C, and the logs of the stand-ins. Home is where commands start.
	Dir, Home string

	temp    string
	fleet   *Fleet
	options Options
	// machine is nil unless the host runs under Wine.
	machine  *wine.Machine
	restarts *os.File
	life     context.Context
	end      context.CancelFunc
	watching sync.WaitGroup

	mu       sync.Mutex
	server   *http.Server
	listener net.Listener
	shells   map[string]*shell
	inFlight int
	faults   []Fault
	stats    Stats
}

func newHost(f *Fleet, number int, options Options) (*Host, error) {
	options.MaxShells = cmp.Or(options.MaxShells, 30)
	options.MaxOperations = cmp.Or(options.MaxOperations, 1500)
	options.MaxEnvelopeKB = cmp.Or(options.MaxEnvelopeKB, 500)
	h := &Host{
		Address: f.network + strconv.Itoa(number), Port: 5985, Dir: filepath.Join(f.dir, "host-"+strconv.Itoa(number)),
		fleet: f, options: options, shells: map[string]*shell{}, stats: Stats{Requests: map[string]int{}},
	}
	if options.HTTPS {
		h.Port = 5986
	}
	fifo := filepath.Join(h.Dir, "restart")
	err := errors.Join(os.Mkdir(h.Dir, 0o755), h.makeDrive(), syscall.Mkfifo(fifo, 0o600))
	if err != nil {
		return nil, err
	}
	h.restarts, err = os.OpenFile(fifo, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	h.life, h.end = context.WithCancel(context.Background())
	h.watching.Go(h.playRestarts)
	if err := h.Start(); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *Host) makeDrive() (err error) {
	if !h.options.Wine {
		h.Home, h.temp = filepath.Join(h.Dir, "C/Users", User), filepath.Join(h.Dir, "C/Temp")
		return errors.Join(os.MkdirAll(h.Home, 0o755), os.MkdirAll(h.temp, 0o755))
	}
	h.machine, err = wine.New(filepath.Join(h.Dir, "wine"), "WINHOST="+wine.Path(h.Dir), "PSModulePath="+wine.Path(source("modules")))
	if err != nil {
		return err
	}
	h.Home, h.temp = h.machine.Home, h.machine.Temp
	return os.Symlink(h.machine.C, filepath.Join(h.Dir, "C"))
}

// Endpoint is the address and the port.
func (h *Host) Endpoint() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }

// Temp is the login's folder for temporary files.
func (h *Host) Temp() string { return h.temp }

func (h *Host) environment() []string {
	return []string{"WINHOST=" + h.Dir, "USERPROFILE=" + h.Home, "TEMP=" + h.Temp(), "TMPDIR=" + h.Temp(), "COMPUTERNAME=" + filepath.Base(h.Dir)}
}

// Stats returns the counts so far.
func (h *Host) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	stats := h.stats
	stats.Shells = len(h.shells)
	stats.Requests = maps.Clone(stats.Requests)
	stats.CommandLines = slices.Clone(stats.CommandLines)
	return stats
}

// Start boots a host that is stopped.
func (h *Host) Start() error {
	if err := errors.Join(os.WriteFile(filepath.Join(h.Dir, "boot"), []byte(time.Now().UTC().Format(time.RFC3339Nano)), 0o644),
		os.WriteFile(filepath.Join(h.Dir, "boot-id"), []byte(strconv.Itoa(h.Stats().Restarts+1)), 0o644)); err != nil {
		return err
	}
	if h.machine != nil {
		if err := h.machine.Boot(); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", h.Endpoint())
	if err != nil {
		return err
	}
	if h.options.HTTPS {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{h.fleet.certificate}})
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listener = listener
	h.server = &http.Server{Handler: h, ConnContext: h.admit, ErrorLog: log.New(io.Discard, "", 0)}
	go func(server *http.Server) { _ = server.Serve(listener) }(h.server) // it ends when the host stops
	return nil
}

// Stop cuts the power: connections, shells and their processes all end.
func (h *Host) Stop() {
	h.mu.Lock()
	server, listener, shells := h.server, h.listener, h.shells
	h.server, h.shells = nil, map[string]*shell{}
	h.mu.Unlock()
	if server != nil {
		server.Close()
		listener.Close() // Serve may not have begun
	}
	for _, shell := range shells {
		shell.close()
	}
	if h.machine != nil {
		h.machine.Halt()
	}
}

// playRestarts obeys the stand-in for shutdown.exe, whose seconds pass ten times as fast here.
func (h *Host) playRestarts() {
	for lines := bufio.NewScanner(h.restarts); lines.Scan(); {
		seconds, _ := strconv.Atoi(lines.Text())
		if seconds > 0 {
			h.awaitQuiet()
		}
		sleep(h.life, time.Duration(seconds)*time.Second/10)
		h.Stop()
		sleep(h.life, 200*time.Millisecond)
		h.mu.Lock()
		h.stats.Restarts++
		h.mu.Unlock()
		if err := h.Start(); err != nil {
			log.Print(err)
		}
	}
}

// awaitQuiet gives the command that asked for a later restart the time that it would have had.
func (h *Host) awaitQuiet() {
	for deadline := time.Now().Add(20 * time.Second); h.Stats().Shells > 0 && time.Now().Before(deadline) && h.life.Err() == nil; {
		sleep(h.life, 5*time.Millisecond)
	}
}

func sleep(ctx context.Context, delay time.Duration) {
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}

// Close ends the host for good.
func (h *Host) Close() {
	h.end()
	h.restarts.Close()
	h.watching.Wait()
	h.Stop()
}
