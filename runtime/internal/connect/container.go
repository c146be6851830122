package connect

import (
	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/container"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/program"
)

// A container's name is its "host", so that an instance has that attribute.
var containerKind = &Kind{
	Identity: []string{"host", "runtime"},
	NoReboot: "it has no system of its own to restart",
	label:    hostOf,
	dialer:   containerDialer,
}

func containerDialer(_ *dialers, e *Endpoint) (comm.Dialer, error) {
	a := argument.NewReader(program.ConnectionName(e.Kind), e.Arguments)
	a.NeedOne("host")
	config := container.Config{Name: a.Word("host"), Runtime: a.Word("runtime"), User: a.Word("user"), SudoPassword: a.Text("sudo_password")}
	if err := a.Err(); err != nil {
		return nil, err
	}
	return container.NewDialer(config)
}
