package connect

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/inventory"
	"github.com/starprov/starprov/runtime/value"
)

// hostKeys pins host keys in state, for one life of the machines that an endpoint leads to.
type hostKeys struct {
	table    *record.Table
	machines []string
	// to is the endpoint, and accepted the pool's keys by scope.
	to       *Endpoint
	accepted *sync.Map
}

func (k hostKeys) Scope() string { return strings.Join(k.machines, ",") }

func (k hostKeys) recordKey(endpoint string) string {
	return record.HostKeyPrefix + value.DigestOf(value.String(k.Scope())).Short() + "/" + endpoint
}

func (k hostKeys) Lookup(endpoint string) (string, bool) {
	pin, err := record.Read[record.HostKey](k.table, k.recordKey(endpoint))
	switch {
	case err != nil:
		return "damaged", true // no key matches that, so the host is refused
	case pin == nil:
		return "", false
	}
	return pin.Key, true
}

func (k hostKeys) Pin(ctx context.Context, endpoint, key string) error {
	pin := record.HostKey{Endpoint: endpoint, Machines: k.machines, Key: key}
	k.table.PutIfAbsent(k.recordKey(endpoint), record.Encode(pin))
	return k.table.Commit(ctx)
}

// Pins returns the host keys that are pinned in a state, in the order of their records.
func Pins(records *record.Records) ([]inventory.StoredHostKey, error) {
	var pins []inventory.StoredHostKey
	for _, key := range records.Keys(record.HostKeyPrefix) {
		stored, err := record.Read[record.HostKey](records.Table, key)
		if err != nil {
			return nil, err
		}
		pin := inventory.StoredHostKey{Endpoint: stored.Endpoint}
		if parsed, _, _, _, err := ssh.ParseAuthorizedKey([]byte(stored.Key)); err == nil {
			pin.Fingerprint = ssh.FingerprintSHA256(parsed)
		}
		for _, id := range stored.Machines {
			if machine := records.Find(id); machine != nil {
				pin.Machines = append(pin.Machines, machine.Address.String())
			}
		}
		pins = append(pins, pin)
	}
	return pins, nil
}

// ForgetPins removes the keys that are pinned for a host, a host:port or a resource's address, and
// returns their endpoints. It is an error if there is none.
func ForgetPins(records *record.Records, host string) ([]string, error) {
	pins, err := Pins(records)
	if err != nil {
		return nil, err
	}
	var forgotten, kept []string
	for i, key := range records.Keys(record.HostKeyPrefix) {
		if isFor(pins[i], host) {
			records.Put(key, nil)
			forgotten = append(forgotten, pins[i].Endpoint)
		} else {
			kept = append(kept, pins[i].Endpoint)
		}
	}
	if len(forgotten) == 0 {
		return nil, problem.New(diag.Pos{}, "state has no key pinned for %s", host).WithHint(diag.DidYouMean(host, kept))
	}
	slices.Sort(forgotten)
	return slices.Compact(forgotten), nil
}

func isFor(pin inventory.StoredHostKey, host string) bool {
	withPort, _, _ := strings.Cut(pin.Endpoint, " via ")
	withoutPort, _, _ := net.SplitHostPort(withPort)
	return strings.EqualFold(host, withPort) || strings.EqualFold(host, withoutPort) || slices.Contains(pin.Machines, host)
}
