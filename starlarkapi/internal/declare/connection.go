package declare

import (
	"cmp"
	"errors"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

const maxJumps = 20

type connectionHandle struct {
	eval.Handle
	connection *runtime.Connection
}

func newConnectionHandle(connection *runtime.Connection) *connectionHandle {
	return &connectionHandle{eval.NewHandle("connection", cmp.Or(program.ConnectionName(connection.Kind), "connection")+"(...)"), connection}
}

func secretOption(name, doc string) param.Param {
	return param.Param{Name: name, Type: param.String, Passing: param.Keyword, Secret: true, Doc: doc + " It is made a secret.", NotPath: param.ReadItHint}
}

func connectionBuiltins() []eval.Builtin {
	host := param.Param{Name: "host", Type: param.String, Required: true, Doc: "The machine's name or address."}
	jump := param.Option("jump", param.Connection, "An SSH connection to go through.")
	timeout := param.Option("timeout", param.Duration, "The time limit of connecting, retries included.").WithDefault(`"5m"`)
	standIn := func(pos runtime.Pos) starlark.Value { return newConnectionHandle(StandInConnection(pos)) }
	return append([]eval.Builtin{{
		Name: "ssh", Returns: "a connection", Run: newConnection, StandIn: standIn,
		Doc: "Says how to reach a machine over SSH. What is left out comes from `~/.ssh/config`, the agent and the default keys, as for `ssh`.",
		Params: []param.Param{
			host,
			param.Option("port", param.Port, "The SSH port.").WithDefault("22"),
			param.Option("user", param.String, "The user to log in as."),
			secretOption("password", "The user's password."),
			secretOption("private_key", "The text of a private key.").WithoutPath("use private_key_file = ..."),
			param.Option("private_key_file", param.String, "The path of a private key."),
			secretOption("passphrase", "The private key's passphrase."),
			param.Option("certificate", param.String, "The text or the path of a user certificate."),
			param.Option("agent", param.Bool, "Whether to offer the agent's keys."),
			param.Option("forward_agent", param.Bool, "Lets commands on the machine use the agent."),
			param.Option("host_key", param.String, "The only keys that the machine may have, one a line.").WithoutPath("use known_hosts = ..., or read_file(path)"),
			param.Option("known_hosts", param.String, "A file of known hosts to read instead of the usual ones."),
			param.Option("host_key_policy", param.String, "What to do with a key that is not known: pin it in state, refuse it, or check no key at all.").WithChoices("accept-new", "strict", "off"),
			jump,
			param.Option("proxy_command", param.String, "A local command whose input and output carry the connection."),
			param.Option("ssh_config", param.String, "A configuration file to read instead of the usual ones, or `\"none\"`."),
			secretOption("sudo_password", "What to answer if sudo asks."),
			{Name: "platform", Type: param.String, Passing: param.Keyword, Choices: []string{"unix", "windows"}, Doc: "The machine's kind, so that it need not be found out."},
			timeout,
		},
		Example: `ssh("10.0.1.5", user = "deploy", jump = ssh("bastion.example.com"))`,
	}, {
		Name: "winrm", Returns: "a connection", Run: newConnection, StandIn: standIn,
		Doc: "Says how to reach a Windows machine over WinRM. Commands are PowerShell unless `interpreter = [\"cmd\"]`.",
		Params: []param.Param{
			host,
			param.Option("port", param.Port, "5985, or 5986 with HTTPS, unless given."),
			param.Option("user", param.String, "`name`, `DOMAIN\\name` or `name@realm`.").WithDefault(`"Administrator"`),
			secretOption("password", "The user's password."),
			param.Option("https", param.Bool, "Connects with TLS.").WithDefault("False"),
			param.Option("auth", param.String, "How to log in.").WithChoices("ntlm", "basic", "kerberos"),
			param.Option("ca_file", param.String, "The certificates to trust instead of the system's."),
			param.Option("insecure", param.Bool, "Accepts any certificate.").WithDefault("False"),
			jump, timeout,
		},
		Example: `winrm("192.0.2.20", password = var("admin_password", secret = True, default = ""), https = True)`,
	}}, localConnectionBuiltins(standIn)...)
}

func newConnection(c *eval.Call) (starlark.Value, error) {
	problems := []error{c.NotEmpty("host"), c.AtMostOne("private_key", "private_key_file"), c.AtMostOne("jump", "proxy_command"), checkHost(c)}
	if jump := connectionArgument(c, "jump"); jump != nil && jump.Kind != "" && jump.Kind != "ssh" {
		problems = append(problems, c.Errorf("jump", "jump must be an SSH connection").Hint(`write jump = ssh("bastion")`))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	hops := 0
	for jump := connectionArgument(c, "jump"); jump != nil; jump = jump.Jump {
		hops++
		if hops > maxJumps {
			return nil, c.Errorf("jump", "there are more than %d jumps, which is the limit", maxJumps).Hint("look for a loop that wraps one connection in another")
		}
	}
	arguments, err := c.Arguments("jump")
	if err != nil {
		return nil, err
	}
	return Connection(c, c.Builtin.Name, arguments)
}

// checkHost refuses what would only fail once the time limit of connecting has passed.
func checkHost(c *eval.Call) error {
	if host := c.Text("host"); strings.ContainsAny(host, "@/ \t\r\n") || strings.Count(host, ":") == 1 || strings.Contains(host, "]:") {
		return c.Errorf("host", "host must be only a name or an address").Hint("give the user and the port by name: user = ..., port = ...")
	}
	return nil
}

func connectionArgument(c *eval.Call, name string) *runtime.Connection {
	if h, ok := c.Argument(name).(*connectionHandle); ok {
		return h.connection
	}
	return nil
}

// connectionFor returns the argument connection, which may be a function of the resource.
func connectionFor(c *eval.Call, resource *resourceHandle) (*runtime.Connection, error) {
	build, isFunction := c.Argument("connection").(starlark.Callable)
	if !isFunction {
		return connectionArgument(c, "connection"), nil
	}
	result, err := starlark.Call(c.Engine.Thread, build, starlark.Tuple{resource}, nil)
	if h, ok := result.(*connectionHandle); ok && err == nil {
		return h.connection, nil
	}
	switch {
	case err != nil:
		return nil, err
	case result == starlark.Value(deferred.Failed):
		return nil, deferred.ErrReported
	}
	return nil, c.Errorf("connection", "the function returned %s, not a connection", param.DescribeKind(deferred.TypeOf(result))).
		Hint("write connection = lambda self: ssh(self.private_ip)")
}

// Connection returns a connection of a kind that [runtime.Options] has a communicator for.
// arguments is a map. If the builtin has the parameter `jump`, it is the connection to go through.
func Connection(c *eval.Call, kind string, arguments *runtime.Expr) (starlark.Value, error) {
	return newConnectionHandle(&runtime.Connection{Pos: c.Pos, Kind: kind, Arguments: arguments, Jump: connectionArgument(c, "jump")}), nil
}
