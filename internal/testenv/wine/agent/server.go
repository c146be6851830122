//go:build windows

package main

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/windows"
)

// shells gives, by the name that logs in, the command line that runs a command. All but "direct"
// are what OpenSSH for Windows does with that default shell.
var shells = map[string]func(command string) string{
	"direct":         func(command string) string { return command },
	"cmd":            func(command string) string { return `"cmd.exe" /c "` + command + `"` },
	"powershell":     func(command string) string { return `"powershell.exe" -c ` + windows.EscapeArg(command) },
	"powershell-7.7": func(command string) string { return `"powershell.exe" -c "` + command + `"` },
}

func serverConfig(password string) (*ssh.ServerConfig, error) {
	config := &ssh.ServerConfig{PasswordCallback: func(login ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
		if string(given) != password || shells[login.User()] == nil {
			return nil, errors.New("refused")
		}
		return nil, nil
	}}
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		return nil, err
	}
	config.AddHostKey(key)
	return config, nil
}

func accept(listener net.Listener, config *ssh.ServerConfig) {
	for {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		go serveConnection(socket, config)
	}
}

func serveConnection(socket net.Conn, config *ssh.ServerConfig) {
	defer socket.Close()
	conn, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		channel, requests, err := opening.Accept()
		if err == nil {
			go serveSession(conn.User(), channel, requests)
		}
	}
}

// serveSession takes the working folder from the variable CD. Only a direct session obeys a signal.
func serveSession(user string, channel ssh.Channel, requests <-chan *ssh.Request) {
	dir := os.Getenv("USERPROFILE")
	var environment []string
	var running *process
	for request := range requests {
		var variable struct{ Name, Value string }
		var command struct{ Text string }
		known := true
		switch {
		case request.Type == "env" && ssh.Unmarshal(request.Payload, &variable) == nil:
			if variable.Name == "CD" {
				dir = variable.Value
			} else {
				environment = append(environment, variable.Name+"="+variable.Value)
			}
		case request.Type == "exec" && ssh.Unmarshal(request.Payload, &command) == nil:
			_ = request.Reply(true, nil) // if the client has gone, the loop ends
			var err error
			running, err = start(shells[user](command.Text), dir, environment)
			if err != nil {
				fmt.Fprintln(channel.Stderr(), "cannot start the process:", err)
				finish(channel, 1)
			} else {
				go attend(running, channel, user != "direct")
			}
			continue
		case request.Type == "signal" && user == "direct" && running != nil:
			running.kill()
		default:
			known = false
		}
		_ = request.Reply(known, nil)
	}
	if user == "direct" && running != nil {
		running.kill()
	}
}

// attend passes on a process's streams and its status. A copy fails only when one side has gone.
func attend(p *process, channel ssh.Channel, jobEndsWithShell bool) {
	go func() {
		_, _ = io.Copy(p.stdin, channel)
		p.stdin.Close()
		_, _ = io.Copy(io.Discard, channel)
	}()
	var output sync.WaitGroup
	for pipe, target := range map[*os.File]io.Writer{p.stdout: channel, p.stderr: channel.Stderr()} {
		output.Go(func() {
			defer pipe.Close()
			_, _ = io.Copy(target, pipe)
		})
	}
	status := p.wait()
	if jobEndsWithShell {
		p.kill()
	}
	output.Wait()
	finish(channel, status)
}

func finish(channel ssh.Channel, status uint32) {
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{status}))
	channel.Close()
}
