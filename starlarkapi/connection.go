package starlarkapi

import (
	"cmp"
	"errors"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

type connectionHandle struct {
	handle
	connection *runtime.Connection
}

func newConnectionHandle(connection *runtime.Connection) *connectionHandle {
	return &connectionHandle{handle{"connection", cmp.Or(connection.Kind, "connection") + "(...)"}, connection}
}

func secretOption(name, doc string) Param {
	return Param{Name: name, Type: TypeString, Passing: Keyword, Secret: true, Doc: doc + " It is made a secret.", notPath: readItHint}
}

func connectionBuiltins() []Builtin {
	host := Param{Name: "host", Type: TypeString, Required: true, Doc: "The machine's name or address."}
	jump := option("jump", TypeConnection, "An SSH connection to go through.")
	timeout := option("timeout", TypeDuration, "The time limit of connecting, retries included.").withDefault(`"5m"`)
	standIn := func(pos runtime.Pos) starlark.Value { return newConnectionHandle(standInConnection(pos)) }
	return []Builtin{{
		Name: "ssh", Returns: "a connection", Run: newConnection, standIn: standIn,
		Doc: "Says how to reach a machine over SSH. What is left out comes from `~/.ssh/config`, the agent and the default keys, as for `ssh`.",
		Params: []Param{
			host,
			option("port", typePort, "The SSH port.").withDefault("22"),
			option("user", TypeString, "The user to log in as."),
			secretOption("password", "The user's password."),
			secretOption("private_key", "The text of a private key.").withoutPath("use private_key_file = ..."),
			option("private_key_file", TypeString, "The path of a private key."),
			secretOption("passphrase", "The private key's passphrase."),
			option("certificate", TypeString, "The text or the path of a user certificate."),
			option("agent", TypeBool, "Whether to offer the agent's keys."),
			option("forward_agent", TypeBool, "Lets commands on the machine use the agent."),
			option("host_key", TypeString, "The only keys that the machine may have, one a line.").withoutPath("use known_hosts = ..., or read_file(path)"),
			option("known_hosts", TypeString, "A file of known hosts to read instead of the usual ones."),
			option("host_key_policy", TypeString, "What to do with a key that is not known: pin it in state, refuse it, or check no key at all.").withChoices("accept-new", "strict", "off"),
			jump,
			option("proxy_command", TypeString, "A local command whose input and output carry the connection."),
			option("ssh_config", TypeString, "A configuration file to read instead of the usual ones, or `\"none\"`."),
			secretOption("sudo_password", "What to answer if sudo asks."),
			{Name: "platform", Type: TypeString, Passing: Keyword, Choices: []string{"unix", "windows"}, Doc: "The machine's kind, so that it need not be found out."},
			timeout,
		},
		Example: `ssh("10.0.1.5", user = "deploy", jump = ssh("bastion.example.com"))`,
	}, {
		Name: "winrm", Returns: "a connection", Run: newConnection, standIn: standIn,
		Doc: "Says how to reach a Windows machine over WinRM. Commands are PowerShell unless `interpreter = [\"cmd\"]`.",
		Params: []Param{
			host,
			option("port", typePort, "5985, or 5986 with HTTPS, unless given."),
			option("user", TypeString, "`name`, `DOMAIN\\name` or `name@realm`.").withDefault(`"Administrator"`),
			secretOption("password", "The user's password."),
			option("https", TypeBool, "Connects with TLS.").withDefault("False"),
			option("auth", TypeString, "How to log in.").withChoices("ntlm", "basic", "kerberos"),
			option("ca_file", TypeString, "The certificates to trust instead of the system's."),
			option("insecure", TypeBool, "Accepts any certificate.").withDefault("False"),
			jump, timeout,
		},
		Example: `winrm("192.0.2.20", password = var("admin_password", secret = True, default = ""), https = True)`,
	}}
}

func newConnection(c *Call) (starlark.Value, error) {
	problems := []error{c.notEmpty("host"), c.atMostOne("private_key", "private_key_file"), c.atMostOne("jump", "proxy_command"), c.checkHost()}
	if jump := c.connection("jump"); jump != nil && jump.Kind == "winrm" {
		problems = append(problems, c.errorf("jump", "jump must be an SSH connection").Hint(`write jump = ssh("bastion")`))
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	hops := 0
	for jump := c.connection("jump"); jump != nil; jump = jump.Jump {
		if hops++; hops > maxJumps {
			return nil, c.errorf("jump", "there are more than %d jumps, which is the limit", maxJumps).Hint("look for a loop that wraps one connection in another")
		}
	}
	arguments, err := c.Arguments("jump")
	if err != nil {
		return nil, err
	}
	return c.Connection(c.function.builtin.Name, arguments)
}

// checkHost refuses what would only fail once the time limit of connecting has passed.
func (c *Call) checkHost() error {
	if host := c.text("host"); strings.ContainsAny(host, "@/ \t\r\n") || strings.Count(host, ":") == 1 || strings.Contains(host, "]:") {
		return c.errorf("host", "host must be only a name or an address").Hint("give the user and the port by name: user = ..., port = ...")
	}
	return nil
}

func (c *Call) connection(name string) *runtime.Connection {
	if h, ok := c.Argument(name).(*connectionHandle); ok {
		return h.connection
	}
	return nil
}

// connectionFor returns the argument connection, which may be a function of the resource.
func (c *Call) connectionFor(resource *resourceHandle) (*runtime.Connection, error) {
	build, isFunction := c.Argument("connection").(starlark.Callable)
	if !isFunction {
		return c.connection("connection"), nil
	}
	result, err := starlark.Call(c.engine.Thread, build, starlark.Tuple{resource}, nil)
	if h, ok := result.(*connectionHandle); ok && err == nil {
		return h.connection, nil
	}
	switch {
	case err != nil:
		return nil, err
	case result == starlark.Value(deferred.Failed):
		return nil, deferred.ErrReported
	}
	return nil, c.errorf("connection", "the function returned %s, not a connection", describeKind(deferred.TypeOf(result))).
		Hint("write connection = lambda self: ssh(self.private_ip)")
}
