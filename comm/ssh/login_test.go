package ssh

import (
	"crypto/ed25519"
	"encoding/binary"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func withoutKey(host *sshfleet.Host) Config {
	return with(direct(host), func(c *Config) { c.PrivateKeyFile = "" })
}

func onBothServers(t *testing.T, test func(*testing.T, *sshfleet.Host)) {
	for name, options := range map[string]sshfleet.Options{"OpenSSH": {}, "Dropbear": {Dropbear: true}} {
		t.Run(name, func(t *testing.T) { test(t, sshfleet.Start(t, options)) })
	}
}

func TestKeysAndPasswords(t *testing.T) {
	onBothServers(t, func(t *testing.T, host *sshfleet.Host) {
		wantOutput(t, mustDial(t, newPool(t), direct(host)), "echo $USER@$(hostname)", "deploy@host-1")
		mustLogIn(t, with(withoutKey(host), func(c *Config) { c.Password = host.Fleet.Password }))
		for _, kind := range [][]string{{"-t", "rsa", "-b", "2048", "-m", "PEM"}, {"-t", "ecdsa"}, {"-t", "ed25519"}} {
			dir := t.TempDir()
			run(t, append([]string{"ssh-keygen", "-a", "1", "-N", "open sesame", "-f", dir + "/key"}, kind...)...)
			authorize(t, host, dir+"/key.pub")
			config := with(direct(host), func(c *Config) { c.Dir, c.PrivateKeyFile = dir, "key" })
			mustRefuse(t, config, dir+"/key: it is encrypted", "ssh-add")
			mustRefuse(t, with(config, func(c *Config) { c.Passphrase = "close sesame" }), "cannot use "+dir+"/key")
			mustLogIn(t, with(config, func(c *Config) { c.Passphrase = "open sesame" }))
		}
	})
}

func TestRejectedLoginSaysWhatWasTried(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{})
	path, key := newKey(t)
	config := with(direct(host), func(c *Config) { c.PrivateKeyFile, c.Password = path, "wrong" })
	if pauses := mustFail(t, config, "as deploy: it rejected "+path, ssh.FingerprintSHA256(key), "the password", "takes publickey, password"); pauses != 2 {
		t.Errorf("a rejected login was retried %d times, want 2", pauses)
	}
	mustFail(t, with(config, func(c *Config) { c.User, c.Password = "", "" }), "no user was given")
	mustRefuse(t, withoutKey(host), "there is no key or password to offer")

	// As when cloud-init adds the key a moment after the server is up.
	conn, err := tryDial(t.Context(), newPool(t), config, func(string) { authorize(t, host, path+".pub") })
	must(t, err)
	conn.Close()
}

func TestConnectionThatBreaksDuringTheLoginIsNoRejection(t *testing.T) {
	keyFile, _ := newKey(t)
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	hostKey, err := ssh.NewSignerFromKey(private)
	must(t, err)
	for round, breaks := range map[string]int32{"none": 6, "publickey": 2} {
		var connections atomic.Int32
		config := serveTCP(t, "127.0.0.1:0", func(conn net.Conn) {
			broken := connections.Add(1) <= breaks
			answer := func(method string, err error) error {
				if broken && method == round {
					conn.Close()
				}
				return err
			}
			server := &ssh.ServerConfig{
				NoClientAuth:         true,
				NoClientAuthCallback: func(ssh.ConnMetadata) (*ssh.Permissions, error) { return nil, answer("none", os.ErrPermission) },
				PublicKeyCallback:    func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, answer("publickey", nil) },
			}
			server.AddHostKey(hostKey)
			if client, _, _, err := ssh.NewServerConn(conn, server); err == nil {
				_ = client.Wait()
			}
		})
		config.PrivateKeyFile, config.HostKey = keyFile, keyLine(hostKey.PublicKey())
		conn, err := tryDial(t.Context(), newPool(t), config, func(reason string) {
			if !strings.Contains(reason, "closed during the login") {
				t.Errorf("broken at %s, it said: %s", round, reason)
			}
		})
		must(t, err)
		conn.Close()
	}
}

func TestPromptsAndSeveralFactors(t *testing.T) {
	fleet := sshfleet.New(t)
	prompting := fleet.MustAdd(t, sshfleet.Options{Config: []string{"UsePAM yes", "AuthenticationMethods keyboard-interactive"}})
	mustLogIn(t, with(withoutKey(prompting), func(c *Config) { c.Password = fleet.Password }))

	both := fleet.MustAdd(t, sshfleet.Options{Config: []string{"AuthenticationMethods publickey,password"}})
	mustLogIn(t, with(direct(both), func(c *Config) { c.Password = fleet.Password }))
	mustFail(t, direct(both), "publickey was accepted but is not enough", "the server takes password")
}

func TestPasswordIsNotGivenAsACode(t *testing.T) {
	server := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		if answers, err := ask("", "", []string{"Verification code: "}, []bool{false}); err == nil {
			t.Errorf("the prompt was answered with %q", answers)
		}
		return nil, os.ErrPermission
	}}
	mustFail(t, with(lightHost(t, "127.0.0.1:0", server), func(c *Config) { c.Password = "secret" }), `the prompt "Verification code:" needs a person`)
}

func TestUserCertificates(t *testing.T) {
	authority, _ := newKey(t)
	host := sshfleet.Start(t, sshfleet.Options{Config: []string{"TrustedUserCAKeys /run/fleet/ca.pub"}})
	write(t, host.Dir+"/ca.pub", read(t, authority+".pub"))
	key, _ := newKey(t)
	run(t, "ssh-keygen", "-s", authority, "-I", "test", "-n", "deploy", key+".pub")
	certificate := read(t, key+"-cert.pub")
	byFile := with(direct(host), func(c *Config) { c.PrivateKeyFile = key })
	byText := with(withoutKey(host), func(c *Config) { c.PrivateKey = read(t, key) })

	mustLogIn(t, byFile)
	mustLogIn(t, with(byText, func(c *Config) { c.Certificate = certificate }))
	mustLogIn(t, with(byText, func(c *Config) { c.Certificate = key + "-cert.pub" }))
	mustLogIn(t, with(byText, func(c *Config) { c.SSHConfig = tempFile(t, "CertificateFile "+key+"-cert.pub") }))
	mustRefuse(t, with(direct(host), func(c *Config) { c.Certificate = certificate }), "certificate is for the key")
	mustRefuse(t, with(byText, func(c *Config) { c.Certificate = key + ".pub" }), "not an SSH user certificate")
	startAgent(t, key)
	mustLogIn(t, withoutKey(host))

	run(t, "ssh-keygen", "-s", authority, "-I", "test", "-n", "deploy", "-V", "20200101Z:20200102Z", key+".pub")
	mustFail(t, byFile, "that expired at 2020-01-02")
}

func TestAgent(t *testing.T) {
	onBothServers(t, func(t *testing.T, host *sshfleet.Host) {
		mustRefuse(t, with(direct(host), func(c *Config) { c.Agent = new(true) }), "agent is set, but there is no SSH agent")
		mustRefuse(t, with(direct(host), func(c *Config) { c.ForwardAgent = new(true) }), "forward_agent is set")
		key := filepath.Join(t.TempDir(), "rsa")
		run(t, "ssh-keygen", "-t", "rsa", "-b", "2048", "-N", "", "-C", "held by the agent", "-f", key)
		authorize(t, host, key+".pub")
		startAgent(t, key)
		run(t, "ssh-keygen", "-p", "-a", "1", "-N", "open sesame", "-f", key)

		wantOutput(t, mustDial(t, newPool(t), withoutKey(host)), `echo "${SSH_AUTH_SOCK:-none}"`, "none")
		mustRefuse(t, with(withoutKey(host), func(c *Config) { c.Agent = new(false) }), "no key or password")
		mustLogIn(t, with(direct(host), func(c *Config) { c.PrivateKeyFile = key }))
		mustLogIn(t, with(direct(host), func(c *Config) { c.PrivateKeyFile = key + ".pub" }))
		forwarding := mustDial(t, newPool(t), with(direct(host), func(c *Config) { c.ForwardAgent = new(true) }))
		wantOutput(t, forwarding, "ssh-add -T /dev/stdin <<EOF\n"+read(t, key+".pub")+"EOF\nssh-add -L | cut -d' ' -f3-", "held by the agent")
	})
}

func TestMoreKeysThanTheServerAllowsTries(t *testing.T) {
	onBothServers(t, func(t *testing.T, host *sshfleet.Host) {
		var keys []string
		for range 12 {
			path, _ := newKey(t)
			keys = append(keys, path)
		}
		startAgent(t, append(keys, host.Fleet.KeyFile)...)
		pool := newPool(t)
		mustDial(t, pool, withoutKey(host))
		failures := func() int {
			return strings.Count(host.Log(), "aximum authentication") + strings.Count(host.Log(), "Max auth tries")
		}
		before := failures()
		mustDial(t, pool, withoutKey(host))
		mustLogIn(t, with(withoutKey(host), func(c *Config) { c.Password = host.Fleet.Password }))
		if after := failures(); after != before {
			t.Errorf("the wrong keys were offered again:\n%s", host.Log())
		}
		only := tempFile(t, "IdentitiesOnly yes\nIdentityFile "+keys[0])
		mustFail(t, with(withoutKey(host), func(c *Config) { c.SSHConfig = only }), "it rejected "+keys[0])
	})
}

func TestUnusableKeys(t *testing.T) {
	path, _ := newKey(t)
	nowhere := Config{Host: "127.0.0.1", Port: 1, SSHConfig: "none"}
	for text, want := range map[string]string{
		path:                           "private_key_file its path",
		read(t, path+".pub"):           "it is a public key",
		read(t, path)[:200]:            "it is damaged",
		"PuTTY-User-Key-File-3: ssh-…": "puttygen",
	} {
		mustRefuse(t, with(nowhere, func(c *Config) { c.PrivateKey = text }), want)
	}
	mustRefuse(t, with(nowhere, func(c *Config) { c.PrivateKeyFile = "~/missing" }), "cannot read "+os.Getenv("HOME")+"/missing: no such file")
	mustRefuse(t, with(nowhere, func(c *Config) { c.PrivateKeyFile = "/dev/zero" }), "not a regular file")
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{})
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"no last line end":  strings.TrimSpace,
		"BOM and CRLF":      func(text string) string { return "\ufeff" + crlf(text) },
		"PowerShell":        func(text string) string { return inUTF16(binary.LittleEndian, "\ufeff"+crlf(text)) },
		"big-endian UTF-16": func(text string) string { return inUTF16(binary.BigEndian, "\ufeff"+text) },
		"indented":          func(text string) string { return "\n  " + strings.ReplaceAll(text, "\n", " \n  ") },
	} {
		t.Run(name, func(t *testing.T) {
			dir := newHome(t)
			write(t, dir+"/config", save("Host web\nHostName "+host.Address+"\nUser deploy\nStrictHostKeyChecking yes\n"))
			write(t, dir+"/id_ed25519", save(read(t, host.Fleet.KeyFile)))
			write(t, dir+"/known_hosts", save(read(t, host.Fleet.KnownHosts)))
			mustLogIn(t, Config{Host: "web", Port: host.Port})
		})
	}
}
