package s3

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/fault"
)

// storedHead is the one object that changes: a line of JSON, and then the state's head. Because the
// lock is in the same object, one conditional write both commits and proves that the lock is held.
type storedHead struct {
	Format int `json:"starprov_state"`
	// Nonce keeps an ETag from ever coming back.
	Nonce string `json:"nonce"`
	Size  int    `json:"size"`
	Lease *lease `json:"lease,omitempty"`

	head []byte
	etag string // empty if there is no object yet
	age  time.Duration
}

type lease struct {
	Token   string       `json:"token"`
	Holder  state.Holder `json:"holder"`
	Seconds float64      `json:"seconds"`
	// Machine, if not empty, names the set of processes in which PID means something.
	Machine string `json:"machine,omitempty"`
	PID     int    `json:"pid"`
}

func (b *backend) readHead(ctx context.Context) (storedHead, error) {
	found, err := b.get(ctx, headObject)
	if err != nil || found.etag == "" {
		return storedHead{}, err
	}
	stored := storedHead{etag: found.etag, age: found.age}
	line, head, _ := bytes.Cut(found.data, []byte{'\n'})
	switch err := json.Unmarshal(line, &stored); {
	case stored.Format > state.Format:
		return stored, fault.Newer(b.subject(), stored.Format, state.Format)
	case err != nil || stored.Format < 1 || stored.Size != len(head):
		return stored, fault.Damaged(b.subject(), "the object "+b.prefix+headObject+" is cut short or is not starprov's")
	case stored.Size > 0:
		stored.head = head
	}
	return stored, nil
}

// leaseLeft returns how much longer the lock lasts unrenewed; zero or less means that it is free.
func (h storedHead) leaseLeft() time.Duration {
	if h.Lease == nil || h.Lease.diedHere() {
		return 0
	}
	return time.Duration(h.Lease.Seconds*float64(time.Second)) - h.age + time.Nanosecond
}

// diedHere reports whether the holder was a process of this machine, and has ended.
func (l *lease) diedHere() bool {
	if l.Machine == "" || l.Machine != thisMachine() {
		return false
	}
	process, err := os.FindProcess(l.PID)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // it only closes a handle
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// thisMachine names this boot and process namespace, on Linux. A host name alone is not unique enough.
func thisMachine() string {
	host, hostErr := os.Hostname()
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if errors.Join(hostErr, bootErr, namespaceErr) != nil {
		return ""
	}
	return host + " " + strings.TrimSpace(string(boot)) + " " + namespace
}
