package connect

import (
	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/value"
)

const sshName = "ssh"

var sshKind = &Kind{
	Identity:   hostAndPort,
	localFiles: []string{"private_key_file", "known_hosts", "ssh_config", "certificate"},
	spell:      func(name string, arguments value.Value) value.Value { return spellHostAndPort(name, arguments, 22) },
	label:      hostOf,
	dialer:     sshDialer,
}

func sshDialer(d *dialers, e *Endpoint) (comm.Dialer, error) {
	config, err := sshConfig(d, e)
	if err != nil {
		return nil, err
	}
	return d.bastions.Dialer(*config)
}

// sshConfig reads a machine or a bastion, with the bastions before it.
func sshConfig(d *dialers, e *Endpoint) (*ssh.Config, error) {
	if e.Kind != sshName {
		return nil, problem.New(e.Pos, "jump must be an ssh(...) connection")
	}
	a := argument.NewReader(sshName, e.Arguments)
	a.NeedOne("host")
	config := &ssh.Config{
		Host:           a.Word("host"),
		Port:           a.Port(),
		User:           a.Word("user"),
		Password:       a.Text("password"),
		PrivateKey:     a.Word("private_key"),
		PrivateKeyFile: a.Word("private_key_file"),
		Passphrase:     a.Text("passphrase"),
		Certificate:    a.Word("certificate"),
		Agent:          a.OptionalFlag("agent"),
		ForwardAgent:   a.OptionalFlag("forward_agent"),
		HostKey:        a.Word("host_key"),
		KnownHosts:     a.Word("known_hosts"),
		HostKeyPolicy:  a.Word("host_key_policy"),
		ProxyCommand:   a.Word("proxy_command"),
		SudoPassword:   a.Text("sudo_password"),
		Platform:       comm.Platform(a.Word("platform")),
		Timeout:        a.Duration("timeout", 0),
		SSHConfig:      sshConfigFile(a),
		Dir:            d.dir,
		Pins:           hostKeys{d.pins, e.Machines, e, &d.accepted},
	}
	err := a.Err()
	if err != nil {
		return nil, problem.Locate(err, "", e.Pos, nil)
	}
	if e.Jump != nil {
		config.Jump, err = sshConfig(d, e.Jump)
	}
	return config, err
}

// sshConfigFile reads ssh_config, which is a path, True for the usual files or False for none.
func sshConfigFile(a *argument.Reader) string {
	switch given := a.Get("ssh_config"); {
	case given.Kind() != value.KindBool:
		return a.Word("ssh_config")
	case given.AsBool():
		return ""
	}
	return "none"
}
