package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
)

func tunnelCommand() command {
	return command{
		name:     "tunnel",
		operands: "MACHINE PORTS...",
		summary:  "Forward local ports to a machine, or through it",
		details: `PORTS is [LOCAL:][HOST:]PORT, as in 5432, 15432:5432 or 15432:db.internal:5432.
HOST is as the machine sees it, and localhost unless given. LOCAL is a port of
127.0.0.1: PORT unless given, and any free one if 0. Ctrl-C closes the tunnel.`,
		define: defineTunnel,
	}
}

// forwarding leads from a local host:port to one that a machine can reach.
type forwarding struct{ local, target string }

var forwardingPattern = regexp.MustCompile(`^(?:(\d+):)?(?:(\[[0-9a-fA-F:.]+\]|[\w.-]+):)?(\d+)$`)

func parseForwarding(text string) (forwarding, error) {
	match := forwardingPattern.FindStringSubmatch(text)
	if match == nil {
		return forwarding{}, &runtime.Diagnostic{Summary: fmt.Sprintf("%q is not [LOCAL:][HOST:]PORT", text), Hint: "write 15432:5432, or 15432:db.internal:5432"}
	}
	local, host, port := cmp.Or(match[1], match[3]), cmp.Or(strings.Trim(match[2], "[]"), "localhost"), match[3]
	_, localErr := strconv.ParseUint(local, 10, 16)
	number, portErr := strconv.ParseUint(port, 10, 16)
	if localErr != nil || portErr != nil || number == 0 {
		return forwarding{}, fmt.Errorf("%q has a port that is not between 1 and 65535", text)
	}
	return forwarding{net.JoinHostPort(program.TunnelHost, local), net.JoinHostPort(host, port)}, nil
}

func defineTunnel(flags *pflag.FlagSet) action {
	withMachine := addMachineFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		var wanted []forwarding
		for _, text := range operands[1:] {
			parsed, err := parseForwarding(text)
			if err != nil {
				return err
			}
			wanted = append(wanted, parsed)
		}
		return withMachine(ctx, env, operands[0], func(machine *runtime.Machine) error {
			lines, err := openTunnels(ctx, machine, wanted)
			if err == nil {
				err = env.printLines("", lines)
			}
			if err == nil {
				fmt.Fprintln(env.stderr, "Press Ctrl-C to close.")
				<-ctx.Done()
			}
			return err
		})
	}
}

// openTunnels returns a line for each.
func openTunnels(ctx context.Context, machine *runtime.Machine, wanted []forwarding) (lines []string, err error) {
	for _, f := range wanted {
		port, err := machine.Forward(ctx, f.local, f.target)
		if refusal, ok := errors.AsType[*net.OpError](err); ok && refusal.Op == "listen" {
			return nil, &runtime.Diagnostic{
				Summary: fmt.Sprintf("cannot listen on %s: %v", f.local, refusal.Err),
				Hint:    "give another local port, or 0 for any that is free, as in 0:" + f.target,
			}
		}
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("%s:%d leads to %s through %s", program.TunnelHost, port, f.target, machine.Address()))
	}
	return lines, nil
}
