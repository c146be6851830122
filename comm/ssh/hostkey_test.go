package ssh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func rekey(t *testing.T, host *sshfleet.Host) {
	host.Stop()
	must(t, host.NewKey())
	must(t, host.Start())
}

func TestNewKeyIsPinned(t *testing.T) {
	host, dir := sshfleet.Start(t, sshfleet.Options{}), newHome(t)
	pins, first := &testPins{}, host.Key
	config := with(direct(host), func(c *Config) { c.KnownHosts, c.Pins = "", pins })
	strict := with(config, func(c *Config) { c.HostKeyPolicy = "strict" })
	mustRefuse(t, strict, "is not known", ssh.FingerprintSHA256(first))
	mustLogIn(t, config)
	mustLogIn(t, strict)
	if line, _ := pins.Lookup(host.Endpoint()); line+"\n" != keyLine(first) {
		t.Errorf("pinned %q", line)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Errorf("%s was written", dir)
	}

	rekey(t, host)
	logins := host.Logins()
	mustRefuse(t, config, "has changed", ssh.FingerprintSHA256(first), ssh.FingerprintSHA256(host.Key), "starprov state forget-key "+host.Address)
	mustRefuse(t, direct(host), "has changed", host.Fleet.KnownHosts+":1", "ssh-keygen -f", fmt.Sprintf("-R '[%s]:%d'", host.Address, host.Port))
	mustRefuse(t, with(config, func(c *Config) { c.Pins = &unwritablePins{} }), "cannot record the host key", "disk is full")
	if host.Logins() != logins {
		t.Errorf("logged in to a host whose key was refused:\n%s", host.Log())
	}
	mustLogIn(t, with(config, func(c *Config) { c.Pins = &testPins{} }))
	mustLogIn(t, with(config, func(c *Config) { c.HostKeyPolicy = "off" }))
	mustLogIn(t, with(config, func(c *Config) { c.HostKey = keyLine(host.Key) }))
}

type unwritablePins struct{ testPins }

func (*unwritablePins) Pin(context.Context, string, string) error {
	return errors.New("the disk is full")
}

func TestGivenHostKey(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{})
	_, other := newKey(t)
	given := func(text string) Config { return with(direct(host), func(c *Config) { c.HostKey = text }) }
	mustLogIn(t, given(keyLine(other)+keyLine(host.Key)))
	mustLogIn(t, given(read(t, host.Fleet.KnownHosts)))
	mustLogIn(t, given(ssh.FingerprintSHA256(host.Key)))
	mustRefuse(t, given(keyLine(other)), ssh.FingerprintSHA256(host.Key), "host_key allows only ssh-ed25519 "+ssh.FingerprintSHA256(other))
	mustRefuse(t, given(ssh.FingerprintSHA256(other)), "host_key allows only")
	mustRefuse(t, given("@cert-authority "+keyLine(host.Key)), "host_key allows only @cert-authority")
}

func TestKnownHosts(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{Off: true, Config: []string{"HostKey /run/fleet/rsa"}})
	run(t, "ssh-keygen", "-t", "rsa", "-b", "2048", "-N", "", "-f", host.Dir+"/rsa")
	must(t, host.Start())
	name, key := fmt.Sprintf("[%s]:%d ", host.Address, host.Port), keyLine(host.Key)
	_, other := newKey(t)
	knowing := func(text string) Config {
		return with(direct(host), func(c *Config) { c.KnownHosts, c.HostKeyPolicy = tempFile(t, text), "strict" })
	}
	hashed := knowing(name + key)
	run(t, "ssh-keygen", "-H", "-f", hashed.KnownHosts)
	if !strings.HasPrefix(read(t, hashed.KnownHosts), "|1|") {
		t.Fatal("the file was not hashed")
	}
	mustLogIn(t, hashed)
	mustLogIn(t, knowing(name+read(t, host.Dir+"/rsa.pub")))
	mustLogIn(t, knowing("damaged\n|1|x y z\n"+name+"ssh-future AAAA\n"+name+keyLine(other)+"[127.*]:22?? "+key))
	mustLogIn(t, with(knowing("web "+key), func(c *Config) { c.SSHConfig = tempFile(t, "HostKeyAlias web") }))
	mustLogIn(t, knowing(host.Address+" "+key))
	mustRefuse(t, knowing(host.Address+" "+keyLine(other)), "is not known")
	mustRefuse(t, knowing("[*,!"+name+key), "is not known")
	mustRefuse(t, knowing("#"+name+key), "is not known")
	mustRefuse(t, knowing(name+key+"@revoked * "+key), "is revoked by", "file:2")
	mustRefuse(t, with(hashed, func(c *Config) { c.KnownHosts += ".missing" }), "known_hosts: cannot read")
	mustLogIn(t, with(hashed, func(c *Config) { c.KnownHosts, c.HostKeyPolicy = c.KnownHosts+".missing", "accept-new" }))

	// A file that a run itself writes is read again.
	pool, late := newPool(t), knowing("")
	_, err := tryDial(t.Context(), pool, late, nil)
	wantError(t, err, "is not known")
	write(t, late.KnownHosts, name+key)
	mustDial(t, pool, late)
}

func TestHostCertificates(t *testing.T) {
	authority, authorityKey := newKey(t)
	host := sshfleet.Start(t, sshfleet.Options{Off: true, Config: []string{"HostCertificate /run/fleet/key-cert.pub"}})
	sign := func(options ...string) {
		host.Stop()
		run(t, append(append([]string{"ssh-keygen", "-s", authority, "-h", "-I", "test"}, options...), host.Dir+"/key.pub")...)
		must(t, host.Start())
	}
	trusted := "@cert-authority * " + keyLine(authorityKey)
	config := with(direct(host), func(c *Config) { c.KnownHosts, c.HostKeyPolicy = tempFile(t, trusted), "strict" })
	sign("-n", host.Address)
	mustLogIn(t, config)
	mustLogIn(t, direct(host))
	mustLogIn(t, with(config, func(c *Config) { c.HostKey = trusted }))
	mustRefuse(t, with(config, func(c *Config) { c.KnownHosts = tempFile(t, trusted+"@revoked * "+keyLine(authorityKey)) }), "is revoked")
	sign("-n", "127.*")
	mustLogIn(t, config)
	config.HostKeyPolicy = "accept-new"
	sign("-n", "another-host")
	mustRefuse(t, config, "host certificate", "not valid", "another-host")
	sign("-n", host.Address, "-V", "20200101:20200102")
	mustRefuse(t, config, "has expired")
}
