package ssh

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// A rule is lines of ssh_config, and a part of the error that they cause, if any.
type rule struct{ lines, refusal string }

func startNewOpenSSH(t *testing.T, config ...string) *sshfleet.Host {
	return sshfleet.Start(t, sshfleet.Options{NewOpenSSH: true, Config: config})
}

// configFor puts lines before what it takes to reach host.
func configFor(t *testing.T, host *sshfleet.Host, lines string) string {
	return tempFile(t, fmt.Sprintf("%s\nHost *\nUser deploy\nPort %d\nUserKnownHostsFile %s\nStrictHostKeyChecking yes\n",
		lines, host.Port, host.Fleet.KnownHosts))
}

// compareRules checks that both starprov and ssh log in under each rule, or that both refuse.
func compareRules(t *testing.T, host *sshfleet.Host, identity, password string, rules []rule) {
	t.Helper()
	askpass := tempFile(t, "#!/bin/sh\necho "+password+"\n")
	must(t, os.Chmod(askpass, 0o700))
	for _, r := range rules {
		file := configFor(t, host, r.lines+"\nIdentityFile "+identity)
		reference := exec.Command(sshfleet.NewOpenSSH(t, "ssh"), "-F", file, host.Address, "true")
		reference.Env = append(os.Environ(), "SSH_ASKPASS="+askpass, "SSH_ASKPASS_REQUIRE=force")
		if output, err := reference.CombinedOutput(); (err == nil) != (r.refusal == "") {
			t.Errorf("%q: ssh itself gave %v: %s", r.lines, err, output)
		}
		logins := host.Logins()
		conn, err := tryDial(t.Context(), newPool(t), Config{Host: host.Address, SSHConfig: file, Password: password}, nil)
		switch {
		case err == nil:
			// So that the line is not counted for the next rule.
			awaitLog(t, host, "the login", func() bool { return host.Logins() > logins })
			conn.Close()
			if r.refusal != "" {
				t.Errorf("%q was ignored", r.lines)
			}
		case r.refusal == "" || !strings.Contains(err.Error(), r.refusal) || host.Logins() != logins:
			t.Errorf("%q: got %v, want %q", r.lines, err, r.refusal)
		}
	}
}

func TestHostKeyRules(t *testing.T) {
	host := startNewOpenSSH(t, "PerSourcePenalties no")
	_, other := newKey(t)
	own, krl := host.Dir+"/key.pub", host.Dir+"/krl"
	run(t, "ssh-keygen", "-k", "-f", krl, own)
	harmless := tempFile(t, keyLine(other))
	const command = "UserKnownHostsFile none\nKnownHostsCommand /bin/echo %H "
	compareRules(t, host, host.Fleet.KeyFile, "", []rule{
		{"RefuseConnection \"use the new bastion\"", ":1: RefuseConnection: use the new bastion"},
		{"RevokedHostKeys " + harmless, ""},
		{"RevokedHostKeys none", ""},
		{"RevokedHostKeys " + harmless + " " + own, "is revoked by " + own},
		{"RevokedHostKeys " + krl + "\nStrictHostKeyChecking no", "is revoked by " + krl},
		{"RevokedHostKeys " + krl + ".missing", "RevokedHostKeys: cannot read"},
		{"RevokedHostKeys " + host.Fleet.KnownHosts, ":1 is not a public key"},
		{command + "%t %K", ""},
		{command + keyLine(other) + "StrictHostKeyChecking accept-new", "has changed"},
		{"KnownHostsCommand /bin/echo @revoked %H " + keyLine(host.Key), "is revoked by KnownHostsCommand"},
		{"KnownHostsCommand /bin/false", "KnownHostsCommand failed"},
		{"HostKeyAlgorithms rsa-sha2-512", "no host key in common"},
		{"BindInterface lo", ""},
		{"BindInterface missing0", "BindInterface missing0"},
		{"ConnectTimeout 1d", ""},
	})
	revoking := with(direct(host), func(c *Config) { c.SSHConfig = tempFile(t, "RevokedHostKeys "+own) })
	mustRefuse(t, with(revoking, func(c *Config) { c.HostKey = keyLine(host.Key) }), "is revoked")
	mustRefuse(t, with(revoking, func(c *Config) { c.HostKeyPolicy = "off" }), "is revoked")
	mustRefuse(t, through(revoking, host), "bastion: ", "is revoked")

	forwarder := with(direct(host), func(c *Config) { c.SSHConfig = tempFile(t, "SessionType none") })
	mustRefuse(t, forwarder, "SessionType none")
	mustLogIn(t, through(forwarder, host))
}

func TestRSAAndCertificateRules(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{NewOpenSSH: true, Off: true, Config: []string{
		"PerSourcePenalties no", "HostKey /run/fleet/rsa", "HostCertificate /run/fleet/key-cert.pub",
	}})
	rsa := host.Dir + "/rsa"
	run(t, "ssh-keygen", "-t", "rsa", "-b", "2048", "-N", "", "-f", rsa)
	run(t, "ssh-keygen", "-s", rsa, "-t", "rsa-sha2-256", "-h", "-I", "test", "-n", host.Address, host.Dir+"/key.pub")
	authorize(t, host, rsa+".pub")
	must(t, host.Start())
	byRSA := "HostKeyAlgorithms rsa-sha2-512\nUserKnownHostsFile " + tempFile(t, "* "+read(t, rsa+".pub"))
	byAuthority := "UserKnownHostsFile " + tempFile(t, "@cert-authority * "+read(t, rsa+".pub"))
	compareRules(t, host, host.Fleet.KeyFile, "", []rule{
		{byRSA + "\nRequiredRSASize 2048", ""},
		{byRSA + "\nRequiredRSASize 3072", "RequiredRSASize is 3072"},
		{byAuthority, ""},
		{byAuthority + "\nCASignatureAlgorithms -rsa-sha2-256", "CASignatureAlgorithms"},
		{byAuthority + "\nRevokedHostKeys " + rsa + ".pub", "is revoked"},
		{"HostKeyAlgorithms ssh-ed25519-cert-v01@openssh.com", "does not allow a plain ssh-ed25519 key"},
	})
	compareRules(t, host, rsa, "", []rule{
		{"PubkeyAcceptedAlgorithms rsa-sha2-512", ""},
		{"PubkeyAcceptedAlgorithms ssh-rsa", "it rejected"}, // the server takes no SHA-1
		{"PubkeyAcceptedKeyTypes -rsa-*", "PubkeyAcceptedAlgorithms does not allow"},
		{"RequiredRSASize 3072", "RequiredRSASize is 3072"},
	})
}

func TestLoginMethodRules(t *testing.T) {
	host := startNewOpenSSH(t, "PerSourcePenalties no")
	compareRules(t, host, host.Fleet.KeyFile, "", []rule{
		{"PubkeyAuthentication no", "PubkeyAuthentication forbids"},
		{"PubkeyAuthentication unbound\nPasswordAuthentication no", ""},
		{"PreferredAuthentications gssapi-with-mic", "PreferredAuthentications forbids"},
	})

	// Only Debian's build has PAM, and so prompts.
	host = sshfleet.Start(t, sshfleet.Options{Config: []string{"UsePAM yes"}})
	_, other := newKey(t)
	const noPrompt = "KbdInteractiveAuthentication no\n"
	lax := func(known string) string {
		return "StrictHostKeyChecking no\nUpdateHostKeys no\nUserKnownHostsFile " + tempFile(t, known)
	}
	compareRules(t, host, "none", host.Fleet.Password, []rule{
		{noPrompt, ""},
		{"PasswordAuthentication no", ""},
		{noPrompt + "PasswordAuthentication no", "PasswordAuthentication forbids password; KbdInteractiveAuthentication forbids"},
		{"NumberOfPasswordPrompts 0", "NumberOfPasswordPrompts forbids"},
		{"PreferredAuthentications publickey", "PreferredAuthentications forbids password"},
		{lax(""), ""},
		{lax("* " + keyLine(other)), "the password is not sent, as the host key"},
		{lax("@revoked * " + keyLine(host.Key)), "is revoked"},
	})
	mustLogIn(t, with(direct(host), func(c *Config) {
		c.Password, c.SSHConfig = host.Fleet.Password, tempFile(t, "PreferredAuthentications password,publickey")
	}))
	if strings.Contains(host.Log(), "Accepted publickey") {
		t.Error("the key came before the preferred password")
	}

	startAgent(t, host.Fleet.KeyFile)
	doubted := Config{Host: host.Address, SSHConfig: configFor(t, host, "ForwardAgent yes\n"+lax("* "+keyLine(other)))}
	wantOutput(t, mustDial(t, newPool(t), doubted), `echo "${SSH_AUTH_SOCK:-none}"`, "none")
	mustRefuse(t, with(doubted, func(c *Config) { c.ForwardAgent = new(true) }), "the agent is not forwarded", "has changed")
}

func TestAlgorithmsThatWeLackAreNamed(t *testing.T) {
	for _, line := range []string{
		"KexAlgorithms sntrup761x25519-sha512", "MACs umac-128-etm@openssh.com", "Ciphers aes256-cbc", "Ciphers -*",
		"HostKeyAlgorithms ssh-mldsa44-ed25519@openssh.com",
	} {
		mustRefuse(t, Config{Host: "127.0.0.1", Port: 1, SSHConfig: tempFile(t, line)}, line+" leaves no algorithm", "allow one of")
	}
}

func TestRekeyLimitAndOtherUsersHome(t *testing.T) {
	host := sshfleet.Start(t, sshfleet.Options{Config: []string{"LogLevel DEBUG1"}})
	t.Setenv("LOGIN", sshfleet.User)
	file := configFor(t, host, "RekeyLimit 64K\nUser ${LOGIN}\nIdentityFile ~root/.."+host.Fleet.KeyFile)
	wantOutput(t, mustDial(t, newPool(t), Config{Host: host.Address, SSHConfig: file}), "head -c 8000000 /dev/zero >&2; id -un", sshfleet.User)
	if exchanges := strings.Count(host.Log(), "SSH2_MSG_KEXINIT received"); exchanges < 2 {
		t.Errorf("there were %d key exchanges", exchanges)
	}
}

// Like ssh, CheckHostIP passes over loopback addresses, so no server can take part.
func TestCheckHostIP(t *testing.T) {
	_, key := newKey(t)
	_, other := newKey(t)
	known := tempFile(t, "web "+keyLine(key)+"192.0.2.1 "+keyLine(other)+"192.0.2.2 "+keyLine(key))
	for _, c := range []struct {
		setting, address string
		refused          bool
	}{{"yes", "192.0.2.1", true}, {"yes", "192.0.2.2", false}, {"yes", "192.0.2.3", false}, {"no", "192.0.2.1", false}} {
		hop, err := newPool(t).route(t.Context(), &Config{Host: "web", KnownHosts: known, SSHConfig: tempFile(t, "CheckHostIP "+c.setting)}, 0)
		must(t, err)
		verifier, err := hop.newVerifier(t.Context())
		must(t, err)
		verifier.address = netip.MustParseAddr(c.address)
		if err := verifier.verify(t.Context(), key); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

// failTogether dials every config at once, and wants each to report a rejection.
func failTogether(t *testing.T, pool *Pool, configs ...Config) {
	var group sync.WaitGroup
	for _, config := range configs {
		group.Go(func() {
			_, err := tryDial(t.Context(), pool, config, nil)
			if err == nil || !strings.Contains(err.Error(), "it rejected") {
				t.Errorf("got %v", err)
			}
		})
	}
	group.Wait()
}

func TestRejectionsDoNotGetTheAddressBanned(t *testing.T) {
	t.Parallel()
	host, pool := startNewOpenSSH(t, "LogLevel VERBOSE"), newPool(t)
	mustDial(t, pool, direct(host))
	wrongKey, _ := newKey(t)
	var configs []Config
	for range 6 {
		configs = append(configs, with(direct(host), func(c *Config) { c.PrivateKeyFile = wrongKey }))
	}
	if need.IsFull() { // logins that differ each wait out a penalty
		for i := range configs {
			configs[i].User = fmt.Sprint("user", i)
		}
	}
	failTogether(t, pool, configs...)
	mustDial(t, pool, direct(host))
	awaitLog(t, host, "a penalty", func() bool { return strings.Contains(host.Log(), "deferred penalty") })
	if log := host.Log(); strings.Contains(log, "activating") {
		t.Errorf("there was a ban:\n%s", log)
	}
}

func TestRejectionIsReportedAfterABan(t *testing.T) {
	t.Parallel()
	host, pool := startNewOpenSSH(t, "PerSourcePenalties authfail:10m"), newPool(t)
	wrongKey, _ := newKey(t)
	failTogether(t, pool, with(direct(host), func(c *Config) { c.PrivateKeyFile = wrongKey }))
	awaitLog(t, host, "a ban", func() bool { return strings.Contains(host.Log(), "penalty: failed authentication") })
}

func TestRejectionsAreCountedForEachServer(t *testing.T) {
	host, pool := sshfleet.Start(t, sshfleet.Options{Config: []string{"LogLevel VERBOSE"}}), newPool(t)
	const users = 6
	for i := range users {
		_, err := tryDial(t.Context(), pool, with(direct(host), func(c *Config) { c.User = fmt.Sprint("user", i) }), nil)
		wantError(t, err, fmt.Sprintf("as user%d: it rejected", i))
		if failure, _ := errors.AsType[*transientError](err); failure == nil || !failure.rejected {
			t.Errorf("got %#v", err)
		}
	}
	// The first two use up the repeats, and each of the others is tried once.
	if got, want := strings.Count(host.Log(), "Connection from"), maxRejections+users-2; got != want {
		t.Errorf("the server saw %d connections, want %d", got, want)
	}
	mustDial(t, pool, direct(host))
}
