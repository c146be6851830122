package inventory

import (
	"maps"
	"net"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// sshFlags gives the option that each flag of ssh with a value stands for.
var sshFlags = map[byte]string{'o': "", 'J': "ProxyJump", 'i': "IdentityFile", 'p': "Port", 'l': "User", 'F': "-F", 'W': "-W"}

// sshArguments gives the argument of ssh(...) that takes an option's value as it is.
var sshArguments = map[string]string{
	"identityfile": "private_key_file", "certificatefile": "certificate", "port": "port", "user": "user",
	"userknownhostsfile": "known_hosts",
}

// idleOptions change neither which machine is reached nor how it is trusted.
var idleOptions = []string{
	"batchmode", "checkhostip", "compression", "connectionattempts", "connecttimeout", "controlmaster", "controlpath", "controlpersist",
	"forwardx11", "gssapiauthentication", "hashknownhosts", "identitiesonly", "ipqos", "kbdinteractiveauthentication", "loglevel",
	"passwordauthentication", "preferredauthentications", "pubkeyauthentication", "requesttty", "serveralivecountmax", "serveraliveinterval",
	"tcpkeepalive", "updatehostkeys",
}

// sshCommand gathers what the options of one run of the program ssh say. As there, the first value of each counts.
type sshCommand struct {
	// variable is the one that holds the options.
	variable string
	// arguments are those of ssh(...), and jumps those of its bastions, the nearest first.
	arguments map[string]starlark.Value
	jumps     *[][]starlark.Tuple
	fail      func(*deferred.Problem)
	// isBastion is set inside a ProxyCommand, where forward is the value of -W.
	isBastion bool
	forward   string
}

// sshOptions reads a variable that holds options for the program ssh.
func (c *connector) sshOptions(variable string) {
	line := c.word(variable)
	if line == "" {
		return
	}
	o := &sshCommand{variable: variable, arguments: maps.Clone(c.arguments), jumps: &c.result.Jumps, fail: c.fail}
	if variable == "ansible_ssh_args" { // Ansible puts these before the options that it makes of other variables
		delete(o.arguments, "port")
		delete(o.arguments, "user")
		delete(o.arguments, "host_key_policy")
	}
	earlier := maps.Clone(o.arguments)
	words, isClosed := splitWords(strings.ReplaceAll(line, "\n", " "), false)
	if !isClosed {
		c.fail(deferred.Errorf("%s has a quote that is not closed", variable).Hint("close it"))
	}
	if operands := o.readWords(words); strings.Join(operands, "") != "" {
		o.refuse("a word that is no option")
	}
	for name, value := range o.arguments {
		if earlier[name] == nil {
			c.set(name, value)
		}
	}
}

func (o *sshCommand) refuse(what string) {
	o.fail(deferred.Errorf("%s has %s, which is not supported", o.variable, what).Hint("move it to ~/.ssh/config,\n" + OwnConnectionHint))
}

func (o *sshCommand) refuseProgram(what string) {
	o.fail(deferred.Errorf("%s has %s, and an inventory never runs a program", o.variable, what).
		Hint("move it to ~/.ssh/config, which may have any ProxyCommand and may Include other files,\n" + OwnConnectionHint))
}

// readWords reads options up to the first word that is none, and returns the words from there on.
func (o *sshCommand) readWords(words []string) (operands []string) {
	const idleFlags = "CqvtTxaN"
	for len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' {
		flags := strings.TrimLeft(words[0][1:], idleFlags)
		words = words[1:]
		for strings.HasPrefix(flags, "A") {
			o.readOption("ForwardAgent", "yes")
			flags = strings.TrimLeft(flags[1:], idleFlags)
		}
		if flags == "" {
			continue
		}
		option, takesValue := sshFlags[flags[0]]
		value := flags[1:]
		if takesValue && value == "" && len(words) > 0 {
			value, words = words[0], words[1:]
		}
		switch {
		case !takesValue:
			option = "-" + flags[:1]
		case option == "":
			option = value[:strings.IndexAny(value+"=", "= \t")]
			value = strings.TrimLeft(value[len(option):], "= \t")
		}
		o.readOption(option, value)
	}
	return words
}

func (o *sshCommand) readOption(written, value string) {
	switch option := strings.ToLower(written); {
	case option == "proxyjump", option == "proxycommand":
		o.route(option, value)
	case written == "-W" && o.isBastion:
		o.forward = value
	case written == "-F":
		o.configFile(value)
	case option == "forwardagent":
		o.setFirst("forward_agent", starlark.Bool(!isNo(value) && !o.isBastion))
	case option == "stricthostkeychecking":
		o.setFirst("host_key_policy", starlark.String(hostKeyPolicy(value)))
	case option == "identityfile" && o.arguments["private_key"] != nil:
	case sshArguments[option] != "":
		o.setFirst(sshArguments[option], starlark.String(value))
	case !slices.Contains(idleOptions, option):
		o.refuse("the option " + written)
	}
}

func (o *sshCommand) setFirst(argument string, value starlark.Value) {
	if o.arguments[argument] == nil {
		o.arguments[argument] = value
	}
}

func hostKeyPolicy(checking string) string {
	switch {
	case isNo(checking):
		return "off"
	case checking == "accept-new":
		return checking
	}
	return "strict"
}

// route reads ProxyJump or ProxyCommand, of which only the first counts.
func (o *sshCommand) route(option, value string) {
	switch {
	case *o.jumps != nil || o.arguments["proxy_command"] != nil:
	case strings.EqualFold(value, "none"):
		o.arguments["proxy_command"] = starlark.String("none") // not even a bastion of ~/.ssh/config
	case option == "proxycommand" && o.isBastion: // its tokens would be those of the host, not of the bastion
		o.refuse("one ProxyCommand inside another")
	case option == "proxycommand":
		o.proxyCommand(value)
	default:
		for hop := range strings.SplitSeq(value, ",") {
			*o.jumps = append(*o.jumps, keywords(destination(hop)))
		}
	}
}

// configFile reads -F. A file that the inventory chooses could hold any ProxyCommand.
func (o *sshCommand) configFile(name string) {
	switch name {
	case "none", "/dev/null":
		o.setFirst("ssh_config", starlark.String("none"))
	case "~/.ssh/config":
		o.setFirst("ssh_config", starlark.String(name))
	default:
		o.refuseProgram("-F with a file that may hold commands")
	}
}

// destination reads "user@host:port".
func destination(text string) map[string]starlark.Value {
	arguments := map[string]starlark.Value{}
	text = strings.TrimPrefix(text, "ssh://")
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		arguments["user"] = starlark.String(text[:at])
		text = text[at+1:]
	}
	if host, port, err := net.SplitHostPort(text); err == nil {
		arguments["port"] = starlark.String(port)
		text = host
	}
	arguments["host"] = starlark.String(strings.Trim(text, "[]"))
	return arguments
}
