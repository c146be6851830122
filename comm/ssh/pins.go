package ssh

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
)

// pinned returns the machine's pinned key, or nil.
func (v *verifier) pinned() (ssh.PublicKey, error) {
	line, ok := v.pins.Lookup(v.hop.endpoint())
	if !ok || v.hop.config.HostKey != "" {
		return nil, nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return nil, comm.WithHint(fmt.Errorf("the pinned host key of %s cannot be read", v.hop), v.forgetHint())
	}
	return key, nil
}

func (v *verifier) verifyPin(ctx context.Context, key ssh.PublicKey, listed bool) error {
	pinned, err := v.pinned()
	if err == nil && pinned == nil {
		earlier := v.earlier()
		isKnown := slices.ContainsFunc(earlier, func(known ssh.PublicKey) bool { return sameKey(known, key) })
		if len(earlier) > 0 && !isKnown {
			return v.keyChanged(v.changed(key, earlier[0], "the one pinned at its earlier address is"), "check that this address is that of the same machine")
		}
	}
	if err == nil && pinned == nil && !listed {
		if v.policy == policyStrict {
			return comm.WithHint(fmt.Errorf("the host key of %s, %s, is not known, and checking is strict", v.hop, describeKey(key)),
				`check it, then add it to known_hosts or give it as host_key; or set host_key_policy = "accept-new"`)
		}
		if err := v.pins.Pin(ctx, v.hop.endpoint(), pinLine(key)); err != nil {
			return fmt.Errorf("cannot record the host key of %s: %w", v.hop, err)
		}
		pinned, err = v.pinned() // another connection may have come first
	}
	if pinned != nil && !sameKey(pinned, key) {
		return v.keyChanged(v.changed(key, pinned, "the one pinned earlier is"), v.forgetHint())
	}
	if machine := v.machinePins(); machine != nil && err == nil {
		machine.Accepted(pinLine(key))
	}
	return err
}

func pinLine(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// machinePins returns nil unless the pins know their machine, and the hop is that machine.
func (v *verifier) machinePins() MachinePins {
	if machine, ok := v.pins.(MachinePins); ok && !v.hop.fromProxyJump {
		return machine
	}
	return nil
}

// earlier returns the keys that were pinned for the machine at other endpoints.
func (v *verifier) earlier() []ssh.PublicKey {
	machine := v.machinePins()
	if machine == nil || v.hop.config.HostKey != "" {
		return nil
	}
	var keys []ssh.PublicKey
	for _, line := range machine.Earlier() {
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func (v *verifier) keyChanged(err error, advice string) error {
	err = comm.WithHint(err, advice)
	if machine := v.machinePins(); machine != nil {
		return machine.Changed(err)
	}
	return err
}

func (v *verifier) forgetHint() string {
	return ifExpected + " run: starprov state forget-key " + v.hop.settings.HostName()
}

// memoryPins serves a Config without Pins.
type memoryPins struct{ keys sync.Map }

func (m *memoryPins) Scope() string { return "" }

func (m *memoryPins) Lookup(endpoint string) (string, bool) {
	value, _ := m.keys.Load(endpoint)
	line, ok := value.(string)
	return line, ok
}

func (m *memoryPins) Pin(_ context.Context, endpoint, line string) error {
	m.keys.LoadOrStore(endpoint, line)
	return nil
}
