package inventory

import (
	"net"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// sshFlags gives the option that each flag of ssh with a value stands for.
var sshFlags = map[byte]string{'o': "", 'J': "ProxyJump", 'i': "IdentityFile", 'p': "Port", 'l': "User", 'F': "-F"}

// sshArguments gives the argument of ssh(...) that takes an option's value as it is.
var sshArguments = map[string]string{
	"identityfile": "private_key_file", "certificatefile": "certificate", "port": "port", "user": "user",
	"proxycommand": "proxy_command", "userknownhostsfile": "known_hosts", "-f": "ssh_config",
}

// idleOptions change neither which machine is reached nor how it is trusted.
var idleOptions = []string{
	"batchmode", "checkhostip", "compression", "connectionattempts", "connecttimeout", "controlmaster", "controlpath", "controlpersist",
	"forwardx11", "gssapiauthentication", "hashknownhosts", "identitiesonly", "ipqos", "kbdinteractiveauthentication", "loglevel",
	"passwordauthentication", "preferredauthentications", "pubkeyauthentication", "requesttty", "serveralivecountmax", "serveraliveinterval",
	"tcpkeepalive", "updatehostkeys",
}

// sshOptions reads a variable that holds options for the program ssh. As there, the first value of each counts.
func (c *connector) sshOptions(variable string) {
	line := c.word(variable)
	if line == "" {
		return
	}
	refuse := func(what string) {
		c.fail(deferred.Errorf("%s has %s, which is not supported", variable, what).Hint("move it to ~/.ssh/config,\n" + OwnConnectionHint))
	}
	words, isClosed := splitWords(strings.ReplaceAll(line, "\n", " "))
	if !isClosed {
		c.fail(deferred.Errorf("%s has a quote that is not closed", variable).Hint("close it"))
	}
	for ; len(words) > 0; words = words[1:] {
		word := words[0]
		if len(word) < 2 || word[0] != '-' {
			refuse("a word that is no option")
			return
		}
		option, takesValue := sshFlags[word[1]]
		value := word[2:]
		if takesValue && value == "" && len(words) > 1 {
			words = words[1:]
			value = words[0]
		}
		switch {
		case word == "-A":
			option, value = "ForwardAgent", "yes"
		case strings.Trim(word[1:], "CqvtTxa") == "":
			continue
		case !takesValue:
			option = word[:2]
		case option == "":
			option = value[:strings.IndexAny(value+"=", "= \t")]
			value = strings.TrimLeft(value[len(option):], "= \t")
		}
		if !c.sshOption(strings.ToLower(option), value) {
			refuse("the option " + option)
		}
	}
}

// sshOption reports whether it knows the option.
func (c *connector) sshOption(option, value string) bool {
	argument, setting := sshArguments[option], starlark.Value(starlark.String(value))
	hasRoute := c.result.Jumps != nil || c.arguments["proxy_command"] != nil
	switch {
	case option == "proxyjump" && !hasRoute && value != "none":
		for hop := range strings.SplitSeq(value, ",") {
			c.result.Jumps = append(c.result.Jumps, bastion(hop))
		}
		return true
	case option == "proxyjump", option == "proxycommand" && (hasRoute || value == "none"):
		return true
	case option == "forwardagent":
		argument, setting = "forward_agent", starlark.Bool(!isNo(value))
	case option == "stricthostkeychecking" && isNo(value):
		argument, setting = "host_key_policy", starlark.String("off")
	case option == "stricthostkeychecking" && value == "accept-new":
		argument = "host_key_policy"
	case option == "stricthostkeychecking":
		argument, setting = "host_key_policy", starlark.String("strict")
	case argument == "":
		return slices.Contains(idleOptions, option)
	}
	if c.arguments[argument] == nil && (argument != "private_key_file" || c.arguments["private_key"] == nil) {
		c.set(argument, setting)
	}
	return true
}

// bastion reads "user@host:port".
func bastion(hop string) (arguments []starlark.Tuple) {
	add := func(name, value string) {
		arguments = append(arguments, starlark.Tuple{starlark.String(name), starlark.String(value)})
	}
	hop = strings.TrimPrefix(hop, "ssh://")
	if at := strings.LastIndexByte(hop, '@'); at >= 0 {
		add("user", hop[:at])
		hop = hop[at+1:]
	}
	if host, port, err := net.SplitHostPort(hop); err == nil {
		add("port", port)
		hop = host
	}
	add("host", strings.Trim(hop, "[]"))
	return arguments
}
