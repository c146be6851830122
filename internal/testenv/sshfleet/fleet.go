// Package sshfleet runs real OpenSSH and Dropbear hosts for the project's tests. It needs Linux and root.
//
// A host has its own processes, host name and boot id, and a throwaway copy-on-write view of this
// machine's root, so a test may install, add users and reboot on it. Only the network is shared: each
// host has its own loopback address. Hosts know one another by name, which nothing else does, so a
// name can be reached only through a bastion.
package sshfleet

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/freeport"
	"github.com/starprov/starprov/internal/testenv/need"
)

// The accounts on every host, beside root. User and root accept the fleet's key.
const (
	User      = "deploy"
	UserID    = 4242
	OtherUser = "app"
	OtherID   = 4243
)

// Options says how a host differs from a stock OpenSSH one whose user may sudo freely.
type Options struct {
	Dropbear bool
	// NewOpenSSH runs the server of [NewOpenSSH] instead of Debian's.
	NewOpenSSH bool
	// Shell is the path of User's login shell.
	Shell                           string
	NoexecTmp, NoSFTP, SudoPassword bool
	// Config holds lines of sshd_config, which win over the usual ones. The host sees its Dir as /run/fleet.
	Config []string
	// RTT, if not zero, puts a [Relay] with that round-trip time before the host.
	RTT time.Duration
	// Off leaves the host to be started later.
	Off bool
}

// Flags lets a command line set o.
func (o *Options) Flags(flags *flag.FlagSet) {
	flags.BoolVar(&o.Dropbear, "dropbear", false, "run Dropbear instead of OpenSSH")
	flags.BoolVar(&o.NewOpenSSH, "new-openssh", false, "run conda-forge's OpenSSH instead of Debian's")
	flags.StringVar(&o.Shell, "shell", "", "the login shell's `path`")
	flags.BoolVar(&o.NoexecTmp, "noexec-tmp", false, "mount /tmp with noexec")
	flags.BoolVar(&o.NoSFTP, "no-sftp", false, "serve no SFTP")
	flags.BoolVar(&o.SudoPassword, "sudo-password", false, "make sudo ask for the password")
	flags.DurationVar(&o.RTT, "rtt", 0, "the round-trip time to each host")
	flags.BoolVar(&o.Off, "off", false, "do not start the hosts")
	flags.Func("config", "a `line` of sshd_config; may be repeated", func(line string) error {
		o.Config = append(o.Config, line)
		return nil
	})
}

// NewOpenSSH returns the path of a program of OpenSSH 10.5 or later, or skips the test.
func NewOpenSSH(t testing.TB, program string) string {
	t.Helper()
	return need.Tool(t, "openssh/bin/"+program)
}

// Need skips a test unless hosts with these options can run. They have this machine's programs, and
// tests take those to be Debian's, with what .ci/setup.d/ssh.sh installs.
func Need(t testing.TB, options Options) {
	t.Helper()
	need.Sandbox(t)
	need.Program(t, "dpkg", "/usr/sbin/sshd", "ssh", "sudo", "ps", "busybox", "setfacl", "setfattr", cmp.Or(options.Shell, "/bin/sh"))
	if options.Dropbear {
		need.Program(t, "/usr/sbin/dropbear")
	}
	if options.NewOpenSSH {
		NewOpenSSH(t, "sshd")
	}
}

// Fleet is a set of hosts that accept one key.
type Fleet struct {
	// Dir holds a folder for each host, KeyFile, and KnownHosts, which lists each host's first key.
	Dir, KeyFile, KnownHosts string
	Key                      ssh.Signer
	// Network is the first three parts of the hosts' addresses. It, Port and Password are chosen by
	// Create, and may be changed before a host is added.
	Network  string
	Port     int
	Password string

	mu    sync.Mutex
	hosts []*Host
}

// New returns an empty fleet that ends with the test.
func New(t testing.TB) *Fleet {
	t.Helper()
	Need(t, Options{})
	fleet, err := Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	return fleet
}

// Start returns the running host of a new fleet of one.
func Start(t testing.TB, options Options) *Host {
	t.Helper()
	return New(t).MustAdd(t, options)
}

// Create returns an empty fleet that keeps its files in dir.
func Create(dir string) (*Fleet, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("test hosts need root")
	}
	network, err := freeport.Network()
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		Dir: dir, KeyFile: filepath.Join(dir, "id_ed25519"), KnownHosts: filepath.Join(dir, "known_hosts"),
		Network: network, Port: 2222, Password: rand.Text(),
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f.Key, err = WriteKey(f.KeyFile)
	if err != nil {
		return nil, err
	}
	return f, os.WriteFile(filepath.Join(dir, "hosts"), []byte("127.0.0.1 localhost\n"), 0o644)
}

// MustAdd is Add for a test.
func (f *Fleet) MustAdd(t testing.TB, options Options) *Host {
	t.Helper()
	Need(t, options)
	host, err := f.Add(options)
	if err != nil {
		t.Fatal(err)
	}
	return host
}

// Add makes the next host, host-1 being the first, and returns once it listens.
func (f *Fleet) Add(options Options) (*Host, error) {
	host, err := f.register(options)
	if err != nil || options.Off {
		return host, err
	}
	return host, host.Start()
}

func (f *Fleet) register(options Options) (*Host, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	number := len(f.hosts) + 1
	if number > 250 {
		return nil, errors.New("a fleet has at most 250 hosts")
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(f.Password), bcrypt.MinCost)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("host-%d", number)
	host := &Host{
		Fleet: f, Name: name, Address: fmt.Sprintf("%s.%d", f.Network, number), Port: f.Port,
		Dir: filepath.Join(f.Dir, name), options: options, passwordHash: string(hash),
	}
	f.hosts = append(f.hosts, host)
	if err := host.create(); err != nil {
		return nil, err
	}
	names := host.Address + "," + name
	if f.Port != 22 {
		names = fmt.Sprintf("[%s]:%d,[%s]:%[2]d", host.Address, f.Port, name)
	}
	return host, errors.Join(
		appendText(f.KnownHosts, names+" "+string(ssh.MarshalAuthorizedKey(host.Key))),
		appendText(filepath.Join(f.Dir, "hosts"), host.Address+" "+name+"\n"),
	)
}

// Hosts lists the hosts in the order they were added.
func (f *Fleet) Hosts() []*Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hosts
}

// Close ends every host and all that runs on it.
func (f *Fleet) Close() {
	for _, host := range f.Hosts() {
		host.Stop()
	}
}

// WriteKey writes a new ed25519 key to path, and its public half to path.pub.
func WriteKey(path string) (ssh.Signer, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, err
	}
	return signer, errors.Join(
		os.WriteFile(path, pem.EncodeToMemory(block), 0o600),
		os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(signer.PublicKey()), 0o644),
	)
}

func appendText(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
