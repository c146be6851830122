package inventory

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// OwnConnectionHint names the way around whatever an inventory's variables cannot say.
const OwnConnectionHint = "or make the connections in the script: inventory(path, connection = lambda host: ssh(host.name, ...))"

// Connection is the call of a builtin, such as ssh(...), that a host's variables stand for.
type Connection struct {
	Builtin   string
	Arguments []starlark.Tuple
	// Jumps holds the arguments of ssh(...) for each bastion, the nearest first.
	Jumps [][]starlark.Tuple
	// Places says where the variable behind an argument is set.
	Places map[string]runtime.Pos
}

// connector makes one host's connection. It keeps its first error.
type connector struct {
	host      *Host
	engine    *deferred.Engine
	arguments map[string]starlark.Value
	result    Connection
	// pos is where the variable that was last read is set.
	pos runtime.Pos
	err error
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// Connection returns what the host's ansible_* variables say of how to reach it.
func (h *Host) Connection(engine *deferred.Engine) (Connection, error) {
	c := &connector{host: h, engine: engine, arguments: map[string]starlark.Value{}}
	c.result.Places = map[string]runtime.Pos{}
	kind := c.word("ansible_connection")
	plugin := kind[strings.LastIndexByte(kind, '.')+1:]
	c.checkRoute(plugin)
	switch plugin {
	case "", "ssh", "smart", "paramiko", "paramiko_ssh":
		c.ssh()
	case "winrm":
		c.winrm()
	case "psrp":
		c.psrp()
	case "local":
		c.local()
	case "docker", "podman":
		c.container(plugin)
	default:
		c.fail(deferred.Errorf("ansible_connection is %s, which is not supported", kind).Hint("use ssh, winrm, psrp, local, docker or podman,\n" + OwnConnectionHint))
	}
	for _, name := range slices.Sorted(maps.Keys(c.arguments)) {
		c.result.Arguments = append(c.result.Arguments, starlark.Tuple{starlark.String(name), c.arguments[name]})
	}
	return c.result, c.err
}

func (c *connector) fail(problem *deferred.Problem) {
	if c.err == nil {
		c.err = problem.At(c.pos)
	}
}

// read returns the last of the variables that is set, as Ansible does, or nil.
func (c *connector) read(names ...string) starlark.Value {
	for _, name := range slices.Backward(names) {
		value, err := c.host.read(c.engine, name)
		if err != nil && c.err == nil {
			c.err = err
		}
		if value != nil && value != starlark.None && value != starlark.String("") {
			c.pos = c.host.variable(name).pos
			return value
		}
	}
	return nil
}

// word returns a variable that decides the form of the connection, and so must be known now.
func (c *connector) word(names ...string) string {
	value := c.read(names...)
	if later, ok := value.(*deferred.Value); ok {
		value = later.Peek()
		if value == nil && c.err == nil { // its key is missing; to go on without it could reach another machine
			_, c.err = deferred.Known(later, "a connection")
		}
	}
	if value == nil {
		return ""
	}
	if text, isText := starlark.AsString(value); isText {
		return text
	}
	return value.String()
}

func (c *connector) set(argument string, value starlark.Value) {
	c.arguments[argument] = value
	c.result.Places[argument] = c.pos
}

// take passes a variable on as text, which a password of digits is too.
func (c *connector) take(argument string, names ...string) {
	value := c.read(names...)
	if value == nil {
		return
	}
	if deferred.TypeOf(value) == "int" {
		text, err := c.engine.Apply(deferred.Operation{Name: "digits", Result: "string", Run: digits}, starlark.Tuple{value}, nil)
		if err == nil {
			value = text
		}
	}
	c.set(argument, value)
}

func digits(_ *deferred.Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	return starlark.String(args[0].String()), nil
}

// address falls back on the host's name.
func (c *connector) address(argument string, names ...string) {
	c.pos = c.host.Pos
	c.set(argument, starlark.String(c.host.Name))
	c.take(argument, names...)
}

func (c *connector) port(names ...string) {
	if port := c.read(names...); port != nil {
		c.set("port", port)
	}
}

func isNo(word string) bool {
	return slices.Contains([]string{"false", "no", "off", "0", "n", "f"}, strings.ToLower(word))
}

func (c *connector) ssh() {
	c.result.Builtin = "ssh"
	c.address("host", "ansible_host", "ansible_ssh_host")
	c.port("ansible_port", "ansible_ssh_port")
	c.take("user", "ansible_user", "ansible_ssh_user")
	c.take("password", "ansible_password", "ansible_ssh_pass", "ansible_ssh_password")
	c.take("private_key", "ansible_private_key", "ansible_ssh_private_key")
	if c.arguments["private_key"] == nil {
		c.take("private_key_file", "ansible_private_key_file", "ansible_ssh_private_key_file")
	}
	c.take("passphrase", "ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase")
	c.sudoPassword()
	if isNo(c.word("ansible_host_key_checking", "ansible_ssh_host_key_checking")) {
		c.set("host_key_policy", starlark.String("off"))
	}
	if shell := c.word("ansible_shell_type"); shell == "powershell" || shell == "cmd" {
		c.set("platform", starlark.String("windows"))
	}
	for _, name := range []string{"ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"} {
		c.sshOptions(name)
	}
}

func (c *connector) sudoPassword() {
	c.take("sudo_password", "ansible_become_password", "ansible_become_pass", "ansible_sudo_pass")
}

func (c *connector) local() {
	c.result.Builtin = "local"
	c.sudoPassword()
}

func (c *connector) container(plugin string) {
	prefix := "ansible_" + plugin
	c.result.Builtin = "container"
	c.set("runtime", starlark.String(plugin))
	c.address("name", "ansible_host", prefix+"_host")
	c.take("user", "ansible_user", prefix+"_user")
	c.sudoPassword()
	// These may choose another engine, where the same name is another container.
	for _, name := range []string{prefix + "_extra_args", prefix + "_executable"} {
		if c.read(name) != nil {
			c.fail(deferred.Errorf("%s is not supported", name).Hint("choose the engine in the environment, with DOCKER_HOST, DOCKER_CONTEXT or CONTAINER_HOST"))
		}
	}
}

func (c *connector) winrm() {
	c.windows("winrm", c.word("ansible_winrm_scheme"))
	c.take("password", "ansible_password", "ansible_winrm_pass", "ansible_winrm_password")
	c.take("ca_file", "ansible_winrm_ca_trust_path")
	c.windowsLogin(c.word("ansible_winrm_server_cert_validation"), "ansible_winrm_transport")
}

func (c *connector) psrp() {
	c.windows("psrp", c.word("ansible_psrp_protocol"))
	c.take("password", "ansible_password", "ansible_winrm_pass", "ansible_winrm_password")
	c.take("ca_file", "ansible_psrp_cert_trust_path", "ansible_psrp_ca_cert")
	c.windowsLogin(c.word("ansible_psrp_cert_validation"), "ansible_psrp_auth")
}

// windows uses HTTPS unless the scheme or the port 5985 says otherwise, as Ansible does.
func (c *connector) windows(plugin, scheme string) {
	prefix := "ansible_" + plugin
	c.result.Builtin = "winrm"
	c.address("host", "ansible_host", prefix+"_host")
	c.port("ansible_port", prefix+"_port")
	c.take("user", "ansible_user", prefix+"_user")
	c.set("https", starlark.Bool(scheme == "https" || scheme == "" && c.word("ansible_port", prefix+"_port") != "5985"))
}

func (c *connector) windowsLogin(validation, variable string) {
	if validation == "ignore" && c.arguments["https"] == starlark.True {
		c.set("insecure", starlark.True)
	}
	ways := strings.FieldsFunc(c.word(variable), func(r rune) bool { return strings.ContainsRune(`[]", `, r) })
	for _, way := range ways {
		if auth := map[string]string{"ntlm": "ntlm", "negotiate": "ntlm", "kerberos": "kerberos", "basic": "basic", "plaintext": "basic", "ssl": "basic"}[way]; auth != "" {
			c.set("auth", starlark.String(auth))
			return
		}
	}
	if len(ways) > 0 {
		c.fail(deferred.Errorf("%s is %s, which is not supported", variable, ways[0]).Hint("use ntlm, kerberos or basic"))
	}
}
