package sshconfig

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm/ssh/internal/pattern"
)

const (
	// sshVersion is the release of OpenSSH whose keywords are followed, for `Match version`.
	sshVersion = "OpenSSH_10.5p1"
	// remoteCommand is what `Match command` sees. Every step goes to a shell's input.
	remoteCommand = "sh"
)

// applies reports whether the directives under a Host or Match line count.
func (r *evaluation) applies(ctx context.Context, condition *directive, active bool) (bool, error) {
	if condition == nil {
		return active, nil
	}
	if condition.keyword == "host" {
		return active && pattern.MatchAny(condition.args, r.settings.host), nil
	}
	all := active
	for args := condition.args; len(args) > 0; {
		criterion, value, joined := strings.Cut(args[0], "=")
		criterion, negated := strings.CutPrefix(strings.ToLower(criterion), "!")
		args = args[1:]
		r.wantsFinal = r.wantsFinal || criterion == "final"
		if !joined && criterion != "all" && criterion != "canonical" && criterion != "final" {
			if len(args) == 0 {
				return false, condition.errorf("Match %s needs a value", criterion)
			}
			value = args[0]
			args = args[1:]
		}
		if !all { // so that no command runs in vain
			continue
		}
		holds, known, err := r.holds(ctx, criterion, value)
		if err != nil {
			return false, condition.errorf("%w", err)
		}
		all = known && holds != negated
	}
	return all, nil
}

// holds tests one criterion. One that is not known here keeps its block from applying.
func (r *evaluation) holds(ctx context.Context, criterion, value string) (holds, known bool, err error) {
	session, command := "exec", remoteCommand
	if r.settings.query.Bastion {
		session = "none"
		command = ""
	}
	switch criterion {
	case "all":
		holds = true
	case "canonical", "final":
		holds = r.final
	case "host":
		holds = matchesList(strings.ToLower(value), strings.ToLower(r.settings.HostName()))
	case "originalhost":
		holds = matchesList(strings.ToLower(value), strings.ToLower(r.settings.query.Host))
	case "user":
		holds = matchesList(value, r.settings.User())
	case "localuser":
		holds = matchesList(value, r.settings.query.LocalUser)
	case "tagged":
		holds = matchesList(value, r.settings.Text("tag"))
	case "sessiontype":
		holds = matchesList(value, session)
	case "command":
		holds = matchesList(value, command)
	case "version":
		holds = matchesList(value, sshVersion)
	case "localnetwork":
		holds, err = onNetwork(value)
	case "exec":
		value, err = r.settings.Command(value)
		holds = err == nil && r.settings.query.Succeeds(ctx, value)
	default:
		return false, false, nil
	}
	return holds, true, err
}

// matchesList matches a name against patterns that are separated by commas. Not even * matches no name.
func matchesList(patterns, name string) bool {
	if name == "" {
		return patterns == ""
	}
	return pattern.MatchAny(strings.Split(patterns, ","), name)
}

func onNetwork(networks string) (bool, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return false, err
	}
	for text := range strings.SplitSeq(networks, ",") {
		contains := net.ParseIP(text).Equal
		if _, network, err := net.ParseCIDR(text); err == nil {
			contains = network.Contains
		}
		if slices.ContainsFunc(addresses, func(address net.Addr) bool {
			own, ok := address.(*net.IPNet)
			return ok && contains(own.IP)
		}) {
			return true, nil
		}
	}
	return false, nil
}
