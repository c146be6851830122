//go:build windows

// Command agent runs inside a Wine machine, and starts its processes as Windows' services do: with
// pipes, a console that has no window, and a job object. It is reached over SSH.
//
// Copied under another name, it stands in for a program that Wine lacks, or has only a stub of.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	run := serve
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe") {
	case "shutdown":
		run = shutdown
	case "icacls":
		run = icacls
	case "sleep":
		run = sleep
	}
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

// serve takes the password as its argument, prints its address, and runs until its input ends.
func serve(args []string) error {
	if err := recordBoot(); err != nil {
		return err
	}
	keepDesktop()
	config, err := serverConfig(args[0])
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go accept(listener, config)
	fmt.Println(listener.Addr())
	_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
	return nil
}
