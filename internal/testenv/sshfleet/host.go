package sshfleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/need"
)

// ownFolders are kept in a host's Dir, so they outlast Stop and can be seen from outside.
var ownFolders = []string{"tmp", "srv", "home", "root"}

// Host is one machine. Its methods are not for concurrent use.
type Host struct {
	Fleet         *Fleet
	Name, Address string
	Port          int
	// Dir holds the host's tmp, srv, home and root folders, its key and key.pub, and sshd.log.
	Dir string
	Key ssh.PublicKey
	// Relay is set while a host with an RTT runs.
	Relay *Relay

	options      Options
	passwordHash string
	initPID      atomic.Int64
	stop         func()
}

// Endpoint returns the host's address and port.
func (h *Host) Endpoint() string { return net.JoinHostPort(h.Address, strconv.Itoa(h.Port)) }

// Path returns where this machine sees a path of the host's. A relative one starts at User's home.
func (h *Host) Path(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = "/home/" + User + "/" + path
	}
	for _, folder := range ownFolders {
		if strings.HasPrefix(path+"/", "/"+folder+"/") {
			return filepath.Join(h.Dir, path)
		}
	}
	return fmt.Sprintf("/proc/%d/root%s", h.initPID.Load(), path)
}

// Log returns what the server has logged.
func (h *Host) Log() string {
	text, _ := os.ReadFile(filepath.Join(h.Dir, "sshd.log"))
	return string(text)
}

// Logins counts the logins that the server has accepted.
func (h *Host) Logins() int {
	log := h.Log()
	return strings.Count(log, "Accepted ") + strings.Count(log, "auth succeeded")
}

// Client logs in as User, until the test ends.
func (h *Host) Client(t testing.TB) *ssh.Client {
	t.Helper()
	return h.ClientAs(t, User)
}

// ClientAs is Client for User or root.
func (h *Host) ClientAs(t testing.TB, user string) *ssh.Client {
	t.Helper()
	client, err := ssh.Dial("tcp", h.Endpoint(), &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(h.Fleet.Key)}, HostKeyCallback: ssh.FixedHostKey(h.Key),
		HostKeyAlgorithms: []string{h.Key.Type()}, Config: ssh.Config{KeyExchanges: []string{ssh.KeyExchangeCurve25519}},
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, h.Log())
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// NewKey gives the host another host key, which it uses from its next start.
func (h *Host) NewKey() error {
	path := filepath.Join(h.Dir, "key")
	key, err := WriteKey(path)
	if err != nil {
		return err
	}
	h.Key = key.PublicKey()
	if h.options.Dropbear {
		if output, err := exec.Command("dropbearconvert", "openssh", "dropbear", path, path+".dropbear").CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
	}
	return nil
}

func (h *Host) create() error {
	for _, folder := range []string{"tmp", "srv", "rootfs", "root/.ssh", "home/" + User + "/.ssh", "home/" + OtherUser} {
		if err := os.MkdirAll(filepath.Join(h.Dir, folder), 0o755); err != nil {
			return err
		}
	}
	authorized := ssh.MarshalAuthorizedKey(h.Fleet.Key.PublicKey())
	err := errors.Join(
		os.Chmod(h.Path("/tmp"), 0o777|fs.ModeSticky),
		os.WriteFile(h.Path(".ssh/authorized_keys"), authorized, 0o600),
		os.WriteFile(h.Path("/root/.ssh/authorized_keys"), authorized, 0o600),
		os.WriteFile(filepath.Join(h.Dir, "sshd_config"), []byte(h.sshdConfig()), 0o644),
		os.Chown(h.Path("/home/"+OtherUser), OtherID, OtherID),
		h.NewKey(),
	)
	for _, path := range []string{"/srv", ".", ".ssh", ".ssh/authorized_keys"} {
		err = errors.Join(err, os.Chown(h.Path(path), UserID, UserID))
	}
	return err
}

// serverEndpoint is where the server itself listens, behind the relay if there is one.
func (h *Host) serverEndpoint() string {
	if h.options.RTT == 0 {
		return h.Endpoint()
	}
	return net.JoinHostPort(h.Address, strconv.Itoa(h.Port+1))
}

func (h *Host) sshdConfig() string {
	first := []string{"ListenAddress " + h.serverEndpoint(), "HostKey /run/fleet/key", "PidFile /run/fleet/sshd.pid"}
	if !h.options.NoSFTP {
		first = append(first, "Subsystem sftp internal-sftp")
	}
	return strings.Join(append(append(first, "PrintMotd no"), h.options.Config...), "\n") + "\n"
}

func (h *Host) serverCommand() []string {
	if h.options.Dropbear {
		return []string{"/usr/sbin/dropbear", "-F", "-E", "-m", "-r", "/run/fleet/key.dropbear", "-P", "/run/fleet/sshd.pid", "-p", h.serverEndpoint()}
	}
	program := "/usr/sbin/sshd"
	if h.options.NewOpenSSH {
		program = need.ToolPath("openssh/bin/sshd")
	}
	return []string{program, "-D", "-e", "-f", "/run/fleet/sshd_config"}
}

// Start boots a host that is off, on a fresh root, and returns once it listens.
func (h *Host) Start() error {
	if h.stop != nil {
		return fmt.Errorf("%s is already running", h.Name)
	}
	if _, err := os.Stat(h.serverCommand()[0]); err != nil {
		return err
	}
	pidFile := filepath.Join(h.Dir, "sshd.pid")
	if err := os.RemoveAll(pidFile); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		ended <- h.run(ctx)
	}()
	h.stop = func() { cancel(); <-ended }
	err := awaitFile(pidFile, ended)
	if err == nil && h.options.RTT != 0 {
		h.Relay, err = NewRelay(h.Endpoint(), h.serverEndpoint(), h.options.RTT)
	}
	if err != nil {
		h.Stop()
		return fmt.Errorf("starting %s: %w\n%s", h.Name, err, h.Log())
	}
	return nil
}

// awaitFile waits for the file that a server writes once it listens. A trial connection would
// count against the server's limits.
func awaitFile(path string, ended <-chan error) error {
	deadline := time.After(2 * time.Minute)
	for {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		select {
		case err := <-ended:
			return errors.Join(errors.New("the server ended"), err)
		case <-deadline:
			return errors.New("the server did not start in two minutes")
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Stop ends the server and every process on the host.
func (h *Host) Stop() {
	if h.Relay != nil {
		h.Relay.Close()
		h.Relay = nil
	}
	if h.stop != nil {
		h.stop()
		h.stop = nil
	}
}
