// Command run is the part of .ci/fleet that runs inside its network namespace.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func main() {
	err := run(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "fleet:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	usage := errors.New("usage: fleet N [OPTION...] -- COMMAND [ARG...]")
	if len(args) == 0 {
		return usage
	}
	var options sshfleet.Options
	flags := flag.NewFlagSet("fleet", flag.ContinueOnError)
	options.Flags(flags)
	count, err := strconv.Atoi(args[0])
	if flags.Parse(args[1:]) != nil || err != nil || flags.NArg() == 0 {
		return usage
	}
	fleet, err := sshfleet.Create(os.Getenv("FLEET"))
	if err != nil {
		return err
	}
	defer fleet.Close()
	fleet.Network = "127.0.1"
	fleet.Port = 22
	fleet.Password = "deploy-pw"
	for range count {
		if _, err := fleet.Add(options); err != nil {
			return err
		}
	}
	command := exec.Command(flags.Arg(0), flags.Args()[1:]...)
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	return command.Run()
}
