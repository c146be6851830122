package connect

import (
	"os"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/program"
)

var localKind = &Kind{
	Identity:      []string{"host"},
	NoReboot:      "that would restart this machine",
	isThisMachine: true,
	label:         hostOf,
	dialer:        localDialer,
}

// localDialer starts at the user's home, as a login to this machine would.
func localDialer(_ *dialers, e *Endpoint) (comm.Dialer, error) {
	a := argument.NewReader(program.ConnectionName(e.Kind), e.Arguments)
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	return local.NewDialer(local.Config{Dir: home, SudoPassword: a.Text("sudo_password")}), a.Err()
}
