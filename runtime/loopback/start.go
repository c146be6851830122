package loopback

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	goruntime "runtime"
	"sync"
	"time"

	cryptossh "golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/loopback/internal/server"
)

type runningServer struct {
	*server.Server
	dialer comm.Dialer
	users  int
}

func (p *provider) CanReboot() bool { return false }

func (p *provider) Start(_ context.Context, object *runtime.Object) (comm.Dialer, func(), error) {
	m, err := machineOf(object)
	if err != nil {
		return nil, nil, err
	}
	if there, err := p.exists(m.id); err != nil {
		return nil, nil, err
	} else if !there {
		return nil, nil, comm.WithHint(fmt.Errorf("the machine is gone: there is no folder %s", p.dir(m.id)), "the next apply makes a new one")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	running := p.running[m.id]
	if running == nil {
		running, err = p.serve(m)
		if err != nil {
			return nil, nil, err
		}
		p.running[m.id] = running
	}
	running.users++
	return running.dialer, sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		running.users--
		if running.users == 0 {
			delete(p.running, m.id)
			running.Close()
		}
	}), nil
}

// findShell prefers sh also on Windows, where Git Bash brings one, as most scripts are for Unix.
func findShell() (string, comm.Platform, error) {
	for _, name := range []string{"/bin/sh", "sh"} {
		if shell, err := exec.LookPath(name); err == nil {
			return shell, comm.Unix, nil
		}
	}
	if goruntime.GOOS == "windows" {
		return cmp.Or(os.Getenv("ComSpec"), "cmd.exe"), comm.Windows, nil
	}
	return "", "", errors.New("a loopback instance needs sh, which is not on PATH")
}

func (p *provider) serve(m *machine) (*runningServer, error) {
	shell, platform, err := findShell()
	if err != nil {
		return nil, err
	}
	loginKey := ed25519.NewKeyFromSeed(m.keys.Login)
	hostKey, hostErr := cryptossh.NewSignerFromKey(ed25519.NewKeyFromSeed(m.keys.Host))
	authorized, publicErr := cryptossh.NewPublicKey(loginKey.Public())
	block, privateErr := cryptossh.MarshalPrivateKey(loginKey, "")
	if err := errors.Join(hostErr, publicErr, privateErr); err != nil {
		return nil, err
	}
	// Another run may be serving this machine at its own port just now.
	listener, err := listen(m.address)
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	dialer, err := p.pool.Dialer(ssh.Config{
		Host: address.IP.String(), Port: address.Port, User: "loopback", PrivateKey: string(pem.EncodeToMemory(block)),
		HostKey: string(cryptossh.MarshalAuthorizedKey(hostKey.PublicKey())), SSHConfig: "none", Timeout: time.Minute,
		Platform: platform,
	})
	if err != nil {
		listener.Close()
		return nil, err
	}
	config := server.Config{HostKey: hostKey, Authorized: authorized, Home: p.dir(m.id), Shell: shell, Windows: platform == comm.Windows}
	return &runningServer{Server: server.Serve(listener, config), dialer: dialer}, nil
}

func (p *provider) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, running := range p.running {
		running.Close()
	}
	return p.pool.Close()
}
