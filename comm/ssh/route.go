package ssh

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
)

// A hop is one machine on the way to a host, or the host itself: its Config joined with what the
// SSH configuration says of it.
type hop struct {
	pool       *Pool
	config     *Config
	settings   *sshconfig.Settings
	algorithms algorithms
	home       string
	// At most one of via and proxyCommand is set.
	via          *hop
	proxyCommand string
	// fromProxyJump marks a bastion from a ProxyJump line, which is pinned with each host behind it.
	fromProxyJump bool
}

var localUser = sync.OnceValue(func() string {
	name := os.Getenv("USER")
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return name[strings.LastIndexByte(name, '\\')+1:] // Windows puts the domain first
})

func homeDir() string {
	home, err := os.UserHomeDir()
	if err != nil {
		if current, err := user.Current(); err == nil {
			return current.HomeDir
		}
	}
	return home
}

// route works out the way to a machine. depth is zero for one that runs commands, and else counts
// the machines that are reached through it.
func (p *Pool) route(ctx context.Context, config *Config, depth int) (*hop, error) {
	if depth > maxHops {
		return nil, comm.WithHint(fmt.Errorf("the bastions before %s go round in a circle", config.Host),
			fmt.Sprintf("a ProxyJump line must not apply to its own bastion: write `Host * !%s`", config.Host))
	}
	h := &hop{pool: p, config: config, home: homeDir()}
	var err error
	h.settings, err = p.configs.Resolve(ctx, sshconfig.Query{
		Host: config.Host, User: config.User, Port: config.Port, File: config.SSHConfig,
		Dir: config.Dir, Home: h.home, LocalUser: localUser(), Bastion: depth > 0,
		Succeeds: func(ctx context.Context, command string) bool {
			return shellCommand(ctx, command, config.Dir).Run() == nil
		},
		Resolves: func(ctx context.Context, name string) bool {
			_, err := net.DefaultResolver.LookupHost(ctx, name)
			return err == nil
		},
		CNAME: net.DefaultResolver.LookupCNAME,
	})
	if err == nil {
		h.algorithms, err = chooseAlgorithms(h.settings)
	}
	if err != nil {
		return nil, fmt.Errorf("the SSH configuration for %s: %w", config.Host, err)
	}
	if kind := strings.ToLower(h.settings.Text("sessiontype")); depth == 0 && kind != "" && kind != "default" {
		return nil, fmt.Errorf("the SSH configuration for %s has SessionType %s, which forbids commands", config.Host, kind)
	}
	switch jumps := h.settings.Proxy("proxyjump"); {
	case config.Jump != nil:
		h.via, err = p.route(ctx, config.Jump, depth+1)
	case config.ProxyCommand == "none":
	case config.ProxyCommand == "" && jumps != "":
		err = h.followProxyJump(ctx, jumps, depth)
	default:
		err = h.setProxyCommand()
	}
	return h, err
}

func (h *hop) setProxyCommand() (err error) {
	if h.config.ProxyCommand == "" && h.settings.Proxy("proxycommand") != "" && h.settings.Flag("proxyusefdpass") {
		return comm.WithHint(fmt.Errorf("the SSH configuration for %s has ProxyUseFdpass, which is not supported", h.config.Host),
			"give a proxy_command that relays its input and output")
	}
	h.proxyCommand, err = h.settings.Command(cmp.Or(h.config.ProxyCommand, h.settings.Proxy("proxycommand")))
	if err != nil {
		return fmt.Errorf("the proxy command for %s: %w", h.config.Host, err)
	}
	return nil
}

// followProxyJump routes h through a list of bastions, which log in as the SSH configuration says.
func (h *hop) followProxyJump(ctx context.Context, jumps string, depth int) error {
	var last *Config
	for jump := range strings.SplitSeq(jumps, ",") {
		next := &Config{
			Jump: last, SSHConfig: h.config.SSHConfig, Dir: h.config.Dir,
			Passphrase: h.config.Passphrase, Timeout: h.config.Timeout, Pins: h.config.Pins,
		}
		jump, err := h.settings.Expand(jump)
		if err == nil {
			err = next.parseJump(jump)
		}
		if err != nil {
			return fmt.Errorf("the SSH configuration for %s: ProxyJump %s: %w", h.config.Host, jumps, err)
		}
		last = next
	}
	var err error
	h.via, err = h.pool.route(ctx, last, depth+1)
	if err != nil {
		return err
	}
	for via := h.via; via != nil; via = via.via {
		via.fromProxyJump = true
	}
	return nil
}

// parseJump reads [ssh://][user@]host[:port].
func (c *Config) parseJump(text string) error {
	text = strings.TrimPrefix(text, "ssh://")
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		c.User = text[:at]
		text = text[at+1:]
	}
	c.Host = strings.Trim(text, "[]")
	if host, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return fmt.Errorf("%q is not a port", port)
		}
		c.Host = host
		c.Port = int(number)
	}
	return checkHost(c.Host)
}

func (h *hop) address() string {
	return net.JoinHostPort(h.settings.HostName(), strconv.Itoa(h.settings.Port()))
}

// endpoint tells apart machines that have one private address behind different bastions.
func (h *hop) endpoint() string {
	if h.via == nil {
		return h.address()
	}
	return h.address() + " via " + h.via.endpoint()
}

// String names the machine in messages.
func (h *hop) String() string {
	if !strings.EqualFold(h.config.Host, h.settings.HostName()) {
		return fmt.Sprintf("%s (%s)", h.config.Host, h.address())
	}
	return h.address()
}

func (h *hop) path(path string) string { return sshconfig.Path(path, h.home, h.config.Dir) }
