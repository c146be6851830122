package ssh

import (
	"context"
	"fmt"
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
	if err == nil && pinned == nil && !listed {
		if v.policy == policyStrict {
			return comm.WithHint(fmt.Errorf("the host key of %s, %s, is not known, and checking is strict", v.hop, describeKey(key)),
				`check it, then add it to known_hosts or give it as host_key; or set host_key_policy = "accept-new"`)
		}
		if err := v.pins.Pin(ctx, v.hop.endpoint(), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))); err != nil {
			return fmt.Errorf("cannot record the host key of %s: %w", v.hop, err)
		}
		pinned, err = v.pinned() // another connection may have come first
	}
	if pinned != nil && !sameKey(pinned, key) {
		return comm.WithHint(v.changed(key, pinned, "the one pinned earlier is"), v.forgetHint())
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
