//go:build linux

// Command serve runs stand-in Windows hosts for as long as a command does.
//
//	go run ./internal/testenv/winhost/serve [-hosts N] [-shells N] [-https] [-basic] [-cold] [-wine] COMMAND...
//
// The command gets STARPROV_VAR_hosts (a JSON list of addresses), STARPROV_VAR_password, and
// WINHOST_DIR, below which each host has its files.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"github.com/starprov/starprov/internal/testenv/winhost"
)

func main() {
	var options winhost.Options
	count := flag.Int("hosts", 1, "how many hosts")
	flag.IntVar(&options.MaxShells, "shells", 30, "the quota of shells")
	flag.BoolVar(&options.HTTPS, "https", false, "speak HTTPS, with the certificate in $WINHOST_DIR/ca.pem")
	flag.BoolVar(&options.Basic, "basic", false, "allow Basic logins")
	flag.BoolVar(&options.Cold, "cold", false, "start a new PowerShell for each command")
	flag.BoolVar(&options.Wine, "wine", false, "run commands in the Windows build of PowerShell, under Wine")
	flag.Parse()
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is for the command, which needs its hosts to stop
	if err := serve(*count, options, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func serve(count int, options winhost.Options, argv []string) error {
	if len(argv) == 0 {
		return errors.New("name a command to run, such as bash")
	}
	fleet, err := winhost.New(4)
	if err != nil {
		return err
	}
	defer fleet.Close()
	var addresses []string
	for range count {
		host, err := fleet.Add(options)
		if err != nil {
			return err
		}
		addresses = append(addresses, host.Address)
	}
	list, _ := json.Marshal(addresses) // strings always can be
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	command.Env = append(os.Environ(), "STARPROV_VAR_hosts="+string(list), "STARPROV_VAR_password="+winhost.Password, "WINHOST_DIR="+filepath.Dir(fleet.CAFile))
	return command.Run()
}
