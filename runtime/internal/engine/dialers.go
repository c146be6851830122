package engine

import (
	"context"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/comm/winrm"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// dialer checks a known endpoint and returns the way to reach it. It contacts nothing.
func (h *hosts) dialer(e *endpoint) (dialer comm.Dialer, err error) {
	switch custom := h.options.Communicators[e.kind]; {
	case custom != nil:
		dialer, err = custom(e.arguments)
	case e.kind == "ssh":
		var config *ssh.Config
		if config, err = h.sshConfig(e); err == nil {
			dialer, err = h.bastions.Dialer(*config)
		}
	case e.kind == "winrm":
		dialer, err = h.winrmDialer(e)
	default:
		err = problem.New(e.pos, "there is no kind of connection %q", e.kind)
	}
	return dialer, problem.Locate(err, "", e.pos, nil)
}

func (h *hosts) sshConfig(e *endpoint) (*ssh.Config, error) {
	if e == nil {
		return nil, nil
	} else if e.kind != "ssh" {
		return nil, problem.New(e.pos, "jump must be an ssh(...) connection")
	}
	a := &arguments{Value: e.arguments, of: "ssh"}
	a.needOne("host")
	config := &ssh.Config{
		Host: a.word("host"), Port: a.port(), User: a.word("user"), Password: a.text("password"),
		PrivateKey: a.word("private_key"), PrivateKeyFile: a.word("private_key_file"), Passphrase: a.text("passphrase"),
		Certificate: a.word("certificate"), Agent: a.choice("agent"), ForwardAgent: a.choice("forward_agent"),
		HostKey: a.word("host_key"), KnownHosts: a.word("known_hosts"), HostKeyPolicy: a.word("host_key_policy"),
		ProxyCommand: a.word("proxy_command"), SudoPassword: a.text("sudo_password"), Platform: comm.Platform(a.word("platform")),
		Timeout: a.duration("timeout", 0), Dir: h.program.Dir, Pins: hostKeys{h.records.Table, e.machines},
	}
	if file := a.Get("ssh_config"); file.Kind() != value.KindBool {
		config.SSHConfig = a.word("ssh_config")
	} else if !file.AsBool() {
		config.SSHConfig = "none"
	}
	if err := a.err(); err != nil {
		return nil, problem.Locate(err, "", e.pos, nil)
	}
	var err error
	config.Jump, err = h.sshConfig(e.jump)
	return config, err
}

func (h *hosts) winrmDialer(e *endpoint) (comm.Dialer, error) {
	a := &arguments{Value: e.arguments, of: "winrm"}
	a.needOne("host")
	config := winrm.Config{
		Host: a.word("host"), Port: a.port(), User: a.word("user"), Password: a.text("password"), HTTPS: a.flag("https"),
		Auth: a.word("auth"), CAFile: h.localPath(a.word("ca_file")), Insecure: a.flag("insecure"), Timeout: a.duration("timeout", 0),
	}
	if err := a.err(); err != nil {
		return nil, err
	}
	jump, err := h.sshConfig(e.jump)
	if jump != nil && err == nil {
		config.Dial, err = h.bastions.Tunnel(*jump)
	}
	if err != nil {
		return nil, err
	}
	return winrm.NewDialer(config)
}

// hostKeys pins host keys in state, for one life of the machines that an endpoint leads to.
type hostKeys struct {
	table    *record.Table
	machines []string
}

func (k hostKeys) Scope() string { return strings.Join(k.machines, ",") }

func (k hostKeys) key(endpoint string) string {
	return record.HostKeyPrefix + value.DigestOf(value.String(k.Scope())).Short() + "/" + endpoint
}

func (k hostKeys) Lookup(endpoint string) (string, bool) {
	rec, err := record.Read[record.HostKey](k.table, k.key(endpoint))
	if err != nil {
		return "damaged", true // no key matches that, so the host is refused
	} else if rec == nil {
		return "", false
	}
	return rec.Key, true
}

func (k hostKeys) Pin(ctx context.Context, endpoint, key string) error {
	k.table.PutIfAbsent(k.key(endpoint), record.Encode(record.HostKey{Endpoint: endpoint, Machines: k.machines, Key: key}))
	return k.table.Commit(ctx)
}
