package connect

import (
	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/winrm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/value"
)

var winrmKind = &Kind{
	Identity:      hostAndPort,
	IdentityNeeds: []string{"https"},
	localFiles:    []string{"ca_file"},
	spell:         spellWinRM,
	label:         hostOf,
	dialer:        winrmDialer,
}

func spellWinRM(name string, arguments value.Value) value.Value {
	if arguments.Get("https").AsBool() {
		return spellHostAndPort(name, arguments, 5986)
	}
	return spellHostAndPort(name, arguments, 5985)
}

func winrmDialer(d *dialers, e *Endpoint) (comm.Dialer, error) {
	a := argument.NewReader("winrm", e.Arguments)
	a.NeedOne("host")
	config := winrm.Config{
		Host:     a.Word("host"),
		Port:     a.Port(),
		User:     a.Word("user"),
		Password: a.Text("password"),
		HTTPS:    a.Flag("https"),
		Auth:     a.Word("auth"),
		CAFile:   folders.Absolute(d.dir, a.Word("ca_file")),
		Insecure: a.Flag("insecure"),
		Timeout:  a.Duration("timeout", 0),
	}
	if err := a.Err(); err != nil {
		return nil, err
	}
	if e.Jump != nil {
		bastion, err := sshConfig(d, e.Jump)
		if err != nil {
			return nil, err
		}
		config.Dial, err = d.bastions.Tunnel(*bastion)
		if err != nil {
			return nil, err
		}
	}
	return winrm.NewDialer(config)
}
