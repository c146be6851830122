package main

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func init() {
	scriptCommands["fleet"] = fleetCommand
	scriptCommands["sized"] = sizedCommand
}

// sizedCommand sets a variable to a number, which is larger under STARPROV_TEST_FULL.
func sizedCommand(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 3, "sized NAME USUAL FULL")
	ts.Setenv(args[0], args[1])
	if need.IsFull() {
		ts.Setenv(args[0], args[2])
	}
}

// fleetLibrary is written to $WORK/fleet.star.
const fleetLibrary = `def address(i):
    return "%s.%%d" %% i

def host(i, **options):
    defaults = dict(host = address(i), port = %d, user = %q, private_key_file = %q, known_hosts = %q)
    defaults.update(options)
    return ssh(defaults.pop("host"), **{k: v for k, v in defaults.items() if v != None})

password = %q
`

var fleets sync.Map // *testscript.TestScript to *sshfleet.Fleet

// fleetCommand gives a script real SSH hosts, numbered from 1.
//
//	fleet N [OPTION...]        adds N hosts; the options are those of .ci/fleet, and --off
//	fleet start|stop|rekey I   boots host I, ends it, or restarts it with another host key
//	fleet stall|cut I          silences host I, or breaks its connections; it needs --rtt
//	fleet logins I COUNT       asserts how many logins host I has accepted
//
// It sets $HOSTI to the address of host I, $FLEET (see .ci/fleet), $FLEET_PORT and $FLEET_PASSWORD.
func fleetCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: fleet N [OPTION...], or fleet VERB I")
	}
	fleet := scriptFleet(ts)
	if count, err := strconv.Atoi(args[0]); err == nil {
		addHosts(ts, fleet, count, args[1:])
		return
	}
	number, err := strconv.Atoi(args[min(1, len(args)-1)])
	if err != nil || number < 1 || number > len(fleet.Hosts()) {
		ts.Fatalf("fleet %s needs the number of a host", args[0])
	}
	switch host := fleet.Hosts()[number-1]; args[0] {
	case "start":
		ts.Check(host.Start())
	case "stop":
		host.Stop()
	case "rekey":
		host.Stop()
		ts.Check(host.NewKey())
		ts.Check(host.Start())
	case "stall":
		host.Relay.Stall()
	case "cut":
		host.Relay.Cut()
	case "logins":
		if got := strconv.Itoa(host.Logins()); len(args) != 3 || got != args[2] {
			ts.Fatalf("%s has accepted %s logins:\n%s", host.Name, got, host.Log())
		}
	default:
		ts.Fatalf("fleet has no verb %q", args[0])
	}
}

func scriptFleet(ts *testscript.TestScript) *sshfleet.Fleet {
	if fleet, ok := fleets.Load(ts); ok {
		return fleet.(*sshfleet.Fleet)
	}
	sshfleet.Need(testOf(ts), sshfleet.Options{})
	fleet, err := sshfleet.Create(ts.Getenv("WORK") + "/.fleet")
	ts.Check(err)
	fleets.Store(ts, fleet)
	ts.Defer(func() {
		fleet.Close()
		fleets.Delete(ts)
	})
	ts.Setenv("FLEET", fleet.Dir)
	ts.Setenv("FLEET_PORT", strconv.Itoa(fleet.Port))
	ts.Setenv("FLEET_PASSWORD", fleet.Password)
	library := fmt.Appendf(nil, fleetLibrary, fleet.Network, fleet.Port, sshfleet.User, fleet.KeyFile, fleet.KnownHosts, fleet.Password)
	ts.Check(os.WriteFile(ts.Getenv("WORK")+"/fleet.star", library, 0o644))
	return fleet
}

func addHosts(ts *testscript.TestScript, fleet *sshfleet.Fleet, count int, args []string) {
	var options sshfleet.Options
	flags := flag.NewFlagSet("fleet", flag.ContinueOnError)
	options.Flags(flags)
	ts.Check(flags.Parse(args))
	sshfleet.Need(testOf(ts), options)
	for range count {
		host, err := fleet.Add(options)
		ts.Check(err)
		ts.Setenv(fmt.Sprintf("HOST%d", len(fleet.Hosts())), host.Address)
	}
}
