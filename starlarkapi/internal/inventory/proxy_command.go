package inventory

import (
	"maps"
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// shellSigns make a command line more than one program with its words.
const shellSigns = "$`;|&<>(){}*?#"

const otherProxyCommand = "a ProxyCommand other than `ssh -W %h:%p BASTION`"

// forwards lists the ways to write the machine behind a bastion after -W.
var forwards = []string{"%h:%p", "[%h]:%p"}

// proxyCommand turns `ssh -W %h:%p bastion` into a bastion of our own. An inventory is data, so no command of it is run.
func (o *sshCommand) proxyCommand(line string) {
	words, isClosed := splitWords(line, false)
	if words[0] == "exec" {
		words = words[1:]
	}
	if !isClosed || len(words) == 0 || path.Base(words[0]) != "ssh" || strings.ContainsAny(line, shellSigns) {
		o.refuseProgram(otherProxyCommand)
		return
	}
	inner := o.forBastion()
	operands := inner.readWords(words[1:])
	if len(operands) == 0 {
		o.refuseProgram(otherProxyCommand)
		return
	}
	for name, value := range destination(operands[0]) {
		inner.setFirst(name, value)
	}
	command := inner.readWords(operands[1:]) // more options may follow the destination
	if !inner.relays(command) {
		o.refuseProgram(otherProxyCommand)
		return
	}
	for name, value := range inner.arguments {
		text, _ := starlark.AsString(value)
		switch {
		case name == "user" && text == "%r" && o.arguments["user"] != nil:
			inner.arguments[name] = o.arguments["user"]
		case strings.Contains(text, "%"):
			o.fail(deferred.Errorf("%s has a ProxyCommand whose bastion is named with a %% token", o.variable).Hint("write it out, or with {{ }}"))
		}
	}
	*o.jumps = append(*inner.jumps, keywords(inner.arguments))
}

// forBastion returns an empty command for the ssh inside a ProxyCommand.
func (o *sshCommand) forBastion() *sshCommand {
	return &sshCommand{variable: o.variable, arguments: map[string]starlark.Value{}, jumps: new([][]starlark.Tuple), fail: o.fail, isBastion: true}
}

// relays reports whether a bastion with that remote command does nothing but reach the host.
func (o *sshCommand) relays(command []string) bool {
	if o.forward != "" {
		return slices.Contains(forwards, o.forward) && len(command) == 0
	}
	return slices.Contains([]string{"nc %h %p", "netcat %h %p", "ncat %h %p"}, strings.Join(command, " "))
}

func keywords(arguments map[string]starlark.Value) (pairs []starlark.Tuple) {
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		pairs = append(pairs, starlark.Tuple{starlark.String(name), arguments[name]})
	}
	return pairs
}
