//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

const ceilingScript = `for i in range(%d):
    address = "127.2.%%d.%%d" %% (i // 250, i %% 250 + 1)
    host = instance("h%%d" %% i, ssh(address, port = %d, private_key_file = %q, known_hosts = "known_hosts"))
    host.provision("work", [%s])
`

// ceilingWork provisions many light hosts with the default parallelism.
func ceilingWork(dir string, hosts int) (*work, error) {
	return lightWork(dir, hosts, 1, `file("name", content = address), remote_exec("cat name"), remote_exec("mv name done")`, "")
}

// crowdWork has every host connected at once: none answers until all have logged in. Their shells share
// this machine, and with more than one step the last would not start within a step's patience.
func crowdWork(dir string, hosts int) (*work, error) {
	return lightWork(dir, hosts, hosts, `remote_exec("printf " + address + " >done")`, fmt.Sprint(" --parallelism ", hosts))
}

func lightWork(dir string, hosts, quorum int, steps, flags string) (*work, error) {
	keyFile := filepath.Join(dir, "key")
	key, err := sshfleet.WriteKey(keyFile)
	if err != nil {
		return nil, err
	}
	// Loopback is the only interface in the benchmark's network, so this serves all of 127/8 and no more.
	listener, err := net.ListenTCP("tcp4", nil)
	if err != nil {
		return nil, err
	}
	s := &lightServer{homes: filepath.Join(dir, "homes"), quorum: int64(quorum)}
	s.config.PublicKeyCallback = func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if ssh.FingerprintSHA256(offered) != ssh.FingerprintSHA256(key.PublicKey()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}
	s.config.AddHostKey(key)
	go s.accept(listener)
	w := alone(fmt.Sprintf(ceilingScript, hosts, listener.Addr().(*net.TCPAddr).Port, keyFile, steps),
		phase{name: "apply", command: "starprov apply --yes" + flags, check: func(_, _ string) error { return s.check(hosts) }},
		phase{name: "apply again", command: "starprov apply --yes", check: func(_, _ string) error { return s.check(hosts) }})
	w.entrants[0].files["known_hosts"] = ""
	w.reset, w.close = s.reset, func() { listener.Close() }
	return w, nil
}

// lightServer is an SSH host at every loopback address, each with a home of its own.
type lightServer struct {
	config ssh.ServerConfig
	homes  string
	quorum int64
	logins atomic.Int64
	open   atomic.Pointer[chan struct{}] // closed at the quorum
}

func (s *lightServer) reset() error {
	s.logins.Store(0)
	s.open.Store(new(make(chan struct{})))
	return os.RemoveAll(s.homes)
}

// check also holds for an apply with nothing to do, which must not log in.
func (s *lightServer) check(hosts int) error {
	if logins := s.logins.Load(); logins != int64(hosts) {
		return fmt.Errorf("%d hosts had %d logins", hosts, logins)
	}
	for i := range hosts {
		address := fmt.Sprintf("127.2.%d.%d", i/250, i%250+1)
		if name, err := os.ReadFile(filepath.Join(s.homes, address, "done")); string(name) != address {
			return errors.Join(fmt.Errorf("%s holds %q", address, name), err)
		}
	}
	return nil
}

func (s *lightServer) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go s.serve(conn)
	}
}

func (s *lightServer) serve(conn net.Conn) {
	defer conn.Close()
	home := filepath.Join(s.homes, netip.MustParseAddrPort(conn.LocalAddr().String()).Addr().String())
	_, channels, requests, err := ssh.NewServerConn(conn, &s.config)
	if err != nil || os.MkdirAll(home, 0o700) != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	open := *s.open.Load()
	if s.logins.Add(1) == s.quorum {
		close(open)
	}
	for opening := range channels {
		if channel, requests, err := opening.Accept(); err == nil {
			go serveSession(channel, requests, home, open)
		}
	}
}

func serveSession(channel ssh.Channel, requests <-chan *ssh.Request, home string, open <-chan struct{}) {
	defer channel.Close()
	for request := range requests {
		var payload struct{ Command string }
		isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &payload) == nil
		_ = request.Reply(isExec, nil)
		if isExec {
			go ssh.DiscardRequests(requests)
			<-open
			_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{runShell(channel, payload.Command, home)}))
			return
		}
	}
}

// shells bounds the processes that stand in for the hosts, which share this machine.
var shells = make(chan struct{}, 512)

func runShell(channel ssh.Channel, command, home string) uint32 {
	shells <- struct{}{}
	defer func() { <-shells }()
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	cmd.Stdout = channel
	cmd.Stderr = channel.Stderr()
	stdin, err := cmd.StdinPipe()
	if err == nil {
		go func() {
			_, _ = io.Copy(stdin, channel)
			stdin.Close()
		}()
		_ = cmd.Run()
	}
	return uint32(cmd.ProcessState.ExitCode())
}
