// Package ssh reaches machines over SSH, wherever the user's own ssh does.
//
// Start with [NewPool], and ask it for a [Pool.Dialer] for each machine. What a [Config] leaves out
// comes from ~/.ssh/config, the agent and the default keys.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"
	"unicode"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
)

// Config says how to reach one machine. Only Host is required.
type Config struct {
	// Host is a name, an address, or an alias from the SSH configuration.
	Host string
	Port int
	User string
	// Password also answers a keyboard-interactive prompt.
	Password string
	// PrivateKey is a key's text and PrivateKeyFile its path. With either, no other key is offered
	// unless Agent is true.
	PrivateKey, PrivateKeyFile string
	Passphrase                 string
	// Certificate is a user certificate's text, or its path.
	Certificate         string
	Agent, ForwardAgent *bool

	// HostKey holds the only keys that the machine may have, one a line: public keys, SHA256
	// fingerprints, or "@cert-authority" and a public key.
	HostKey string
	// KnownHosts is a file to read instead of the usual ones. No such file is ever written.
	KnownHosts string
	// HostKeyPolicy is "accept-new", "strict" or "off".
	HostKeyPolicy string

	// Jump is the bastion to go through.
	Jump         *Config
	ProxyCommand string
	// SSHConfig is a file to read instead of the usual ones; "none" reads no configuration.
	SSHConfig string

	SudoPassword string
	Platform     comm.Platform
	// Timeout bounds one Dial, retries included. It is five minutes if zero.
	Timeout time.Duration
	// Dir is where relative paths start. A leading ~ is the user's home.
	Dir string
	// Pins holds the keys accepted as new. If nil, they are remembered as long as the Pool lives.
	Pins Pins
}

// Pins remembers the host keys that were accepted as new. An endpoint is "host:port", followed by
// " via " and the bastion's endpoint where there is one. Its methods may be called concurrently.
type Pins interface {
	// Scope is equal for Pins that hold the same keys. A bastion's connection is shared only
	// within one scope.
	Scope() string
	Lookup(endpoint string) (authorizedKeyLine string, ok bool)
	// Pin records a key. No credentials are sent before it has returned.
	Pin(ctx context.Context, endpoint, authorizedKeyLine string) error
}

// MachinePins is [Pins] that know which machine they are for. Its methods are not called for a bastion
// from a ProxyJump line, which shares the Pins of the machine behind it.
type MachinePins interface {
	Pins
	// Earlier returns the keys that were pinned for the machine at other endpoints. If there are any, a
	// new endpoint must show one of them.
	Earlier() (authorizedKeyLines []string)
	// Accepted is told the key of each connection that has passed the checks.
	Accepted(authorizedKeyLine string)
	// Changed is given the error for a key that is not the known one, and returns the error to report.
	Changed(err error) error
}

const (
	policyAcceptNew = "accept-new"
	policyStrict    = "strict"
	policyOff       = "off"

	defaultTimeout = 5 * time.Minute
	maxHops        = 16
)

// checked returns a copy of c and its bastions, or what is wrong with them.
func (c Config) checked(depth int) (*Config, error) {
	if strings.HasPrefix(c.Host, "[") && strings.HasSuffix(c.Host, "]") {
		c.Host = c.Host[1 : len(c.Host)-1]
	}
	if err := checkHost(c.Host); err != nil {
		return nil, err
	}
	if err := c.checkOptions(); err != nil {
		return nil, err
	}
	if _, err := parseHostKeys(c.HostKey); err != nil {
		return nil, err
	}
	if c.Timeout == 0 {
		c.Timeout = defaultTimeout
	}
	if c.Platform == "" {
		c.Platform = comm.Unix
	}
	if c.Jump == nil {
		return &c, nil
	}
	if depth >= maxHops {
		return nil, fmt.Errorf("a chain of more than %d bastions", maxHops)
	}
	jump, err := c.Jump.checked(depth + 1)
	if err != nil {
		return nil, fmt.Errorf("jump: %w", err)
	}
	c.Jump = jump
	return &c, nil
}

func (c *Config) checkOptions() error {
	switch {
	case c.Port < 0 || c.Port > 65535:
		return fmt.Errorf("port %d is not between 1 and 65535", c.Port)
	case c.Timeout < 0:
		return errors.New("timeout is negative")
	case strings.ContainsFunc(c.User, unicode.IsControl):
		return fmt.Errorf("user %q holds a control character", c.User)
	case c.PrivateKey != "" && c.PrivateKeyFile != "":
		return errors.New("give private_key or private_key_file, not both")
	case strings.Contains(c.PrivateKeyFile, "PRIVATE KEY-----"):
		return comm.WithHint(errors.New("private_key_file holds a key, not a path"), "give a key's text as private_key")
	case c.Jump != nil && c.ProxyCommand != "":
		return errors.New("give jump or proxy_command, not both")
	case c.Platform != "" && c.Platform != comm.Unix && c.Platform != comm.Windows:
		return fmt.Errorf(`platform is %q; it must be "unix" or "windows"`, c.Platform)
	case c.HostKey != "" && c.HostKeyPolicy == policyOff:
		return errors.New(`host_key would not be checked with host_key_policy = "off"`)
	}
	switch c.HostKeyPolicy {
	case "", policyAcceptNew, policyStrict, policyOff:
		return nil
	}
	return fmt.Errorf(`host_key_policy is %q; it must be "accept-new", "strict" or "off"`, c.HostKeyPolicy)
}

// checkHost also keeps a shell's special characters out of the %h of a proxy command.
func checkHost(host string) error {
	address, zone, _ := strings.Cut(host, "%")
	if _, err := netip.ParseAddr(address); err == nil && sshconfig.IsPlainWord(zone) {
		return nil
	}
	switch {
	case host == "":
		return comm.WithHint(errors.New("host is empty"), "if it is a resource's attribute, that resource may have no such address")
	case strings.Contains(host, "://"):
		return comm.WithHint(fmt.Errorf("host %q is a URL", host), "give the name or address alone")
	case strings.Contains(host, "@"):
		return comm.WithHint(fmt.Errorf("host %q holds a user name", host), `give that apart, as user = "..."`)
	case strings.Contains(host, ":"):
		return comm.WithHint(fmt.Errorf("host %q is neither a name nor an address", host), "give a port apart, as port = ...")
	case !sshconfig.IsPlainWord(host):
		return fmt.Errorf("host %q is neither a name nor an address", host)
	}
	return nil
}
