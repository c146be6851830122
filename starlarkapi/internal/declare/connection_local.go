package declare

import (
	"cmp"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// localConnectionBuiltins are the connections that need no network.
func localConnectionBuiltins(standIn func(runtime.Pos) starlark.Value) []eval.Builtin {
	sudoPassword := secretOption("sudo_password", "What to answer if sudo asks.")
	return []eval.Builtin{{
		Name: "local", Returns: "a connection", Run: newLocal, StandIn: standIn, Yields: true,
		Doc:     "Is the machine that starprov runs on, for steps of any kind. Relative paths there start at your home, as after a login.",
		Params:  []param.Param{sudoPassword},
		Example: `instance("workstation", local(), provision = [file(".vimrc", content = "set number\n")])`,
	}, {
		Name: "container", Returns: "a connection", Run: newContainer, StandIn: standIn, Yields: true,
		Doc: "Says how to reach a running Linux container, with `docker exec` or `podman exec`. It needs `sh`.",
		Params: []param.Param{
			{Name: "name", Type: param.String, Required: true, Doc: "The container's name or id."},
			param.Option("runtime", param.String, "The program that runs it.").WithChoices("docker", "podman").WithDefault(`"docker"`),
			param.Option("user", param.String, "The user to work as, if not the container's own."),
			sudoPassword,
		},
		Example: `instance("app", container("app", runtime = "podman"))`,
	}}
}

func newLocal(c *eval.Call) (starlark.Value, error) {
	return connectionAt(c, program.ConnectionLocal, starlark.String("localhost"))
}

func newContainer(c *eval.Call) (starlark.Value, error) {
	if err := c.NotEmpty("name"); err != nil {
		return nil, err
	}
	runtimeName := cmp.Or(c.Argument("runtime"), starlark.Value(starlark.String("docker")))
	return connectionAt(c, program.ConnectionContainer, c.Argument("name"), starlark.Tuple{starlark.String("runtime"), runtimeName})
}

// connectionAt returns a connection to host with fields, and with the login that the call gives.
func connectionAt(c *eval.Call, kind string, host starlark.Value, fields ...starlark.Tuple) (starlark.Value, error) {
	fields = append(fields, starlark.Tuple{starlark.String("host"), host})
	for _, name := range []string{"user", "sudo_password"} {
		if given := c.Argument(name); given != nil {
			fields = append(fields, starlark.Tuple{starlark.String(name), given})
		}
	}
	arguments, err := c.MapOf(fields)
	if err != nil {
		return nil, err
	}
	return Connection(c, kind, arguments)
}
