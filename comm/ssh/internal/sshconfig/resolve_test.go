package sshconfig

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func alias(context.Context, string) (string, error) { return "Real.c.test.", nil }

func resolve(ctx context.Context, file, host string) (*Settings, error) {
	current, err := user.Current()
	if err != nil {
		return nil, err
	}
	return new(Resolver).Resolve(ctx, Query{
		Host: host, File: file, Home: current.HomeDir, LocalUser: current.Username,
		Succeeds: func(ctx context.Context, command string) bool {
			return exec.CommandContext(ctx, "sh", "-c", command).Run() == nil
		},
		Resolves: func(_ context.Context, name string) bool { return name == "web.b.test." },
		CNAME:    alias,
	})
}

// compareWithSSH checks the settings for a host against those that `ssh -G` prints.
func compareWithSSH(t *testing.T, file, host string) {
	t.Helper()
	need.Program(t, "ssh")
	output, err := exec.Command("ssh", "-G", "-T", "-F", file, host).CombinedOutput()
	if err != nil {
		t.Fatalf("ssh -G: %v: %s", err, output)
	}
	want := map[string]string{}
	for line := range strings.Lines(string(output)) {
		if keyword, value, _ := strings.Cut(line, " "); !strings.HasPrefix(value, "~/.ssh/id_") {
			want[keyword] = strings.TrimSpace(want[keyword] + " " + value)
		}
	}
	s, err := resolve(t.Context(), file, host)
	if err != nil {
		t.Fatal(err)
	}
	knownHosts, _ := s.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	for keyword, got := range map[string]string{
		"hostname": s.HostName(), "user": s.User(), "port": fmt.Sprint(s.Port()), "hostkeyalias": s.Text("hostkeyalias"),
		"proxyjump": s.Proxy("proxyjump"), "proxycommand": s.Proxy("proxycommand"),
		"identityfile": strings.Join(s.values["identityfile"], " "), "userknownhostsfile": strings.Join(knownHosts, " "),
		"identitiesonly": map[bool]string{true: "yes", false: "no"}[s.Flag("identitiesonly")],
	} {
		if got != want[keyword] {
			text, _ := os.ReadFile(file)
			t.Fatalf("%s of %s is %q; ssh says %q, in:\n%s", keyword, host, got, want[keyword], text)
		}
	}
}

func TestAgreesWithSSH(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.conf", "Port 2200\nHost db\n  User included\n")
	write(t, dir+"/.hidden.conf", "Port 1\n")
	file := write(t, dir+"/config", `# a comment
IgnoreUnknown UseKeychain
UseKeychain yes
Host web-? !web-9 "quoted"
	hostname=%h.Example.COM # trailing
	USER = "two words"
	IdentityFile "/keys/with space"
	IdentityFile /keys/back\ slash
Host db*
	Include `+dir+`/*.conf `+dir+`/missing
	ProxyCommand sh -c 'nc %h %p' "#x"
	ProxyJump ignored
Match host *.example.com exec "test %n-%p = web-1-22"
	Port 2201
Match final host *.example.com !user nobody
	IdentitiesOnly yes
Host *.example.com
	HostKeyAlias second-pass
Match all
	UserKnownHostsFile ~/known_%h_%p_%r_%u %d/${HOME}/%%
	IdentityFile /keys/all
`)
	for _, host := range []string{"web-1", "web-2", "web-9", "WEB-1", "quoted", "db", "db2", "10.0.0.1", "::1"} {
		compareWithSSH(t, file, host)
	}
}

func TestRandomFilesAgreeWithSSH(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string { return pick("a", "ab", "b", "b.x") }
	glob := func() string { return pick("", "", "", "!") + pick(name(), "*", "a*", "?", "*.x") }
	criterion := func() string {
		return pick("", "", "!") + pick("host "+glob()+","+glob(), "originalhost "+glob(), "user "+glob(), "localuser *")
	}
	lines := func(extra string) (text string) {
		for range 10 {
			text += pick(
				"Host "+glob()+" "+glob(), "Match "+pick("", "", "final ")+criterion()+" "+criterion(), "Match all",
				"HostName "+pick(name(), "%h.x"), "User "+name(), "Port "+pick("1", "2", "3"), "IdentityFile /"+name(),
				pick("ProxyJump gate", "ProxyJump me@gate:1,next", "ProxyCommand nc %h", "ProxyCommand none"), extra,
			) + "\n"
		}
		return text
	}
	for range 100 {
		included := write(t, filepath.Join(dir, "included"), lines(""))
		compareWithSSH(t, write(t, filepath.Join(dir, "config"), lines("Include "+included)), name())
	}
}

func TestBeyondThisSSH(t *testing.T) {
	for text, want := range map[string]string{
		"Match novelty x\nPort 1\nMatch !novelty x\nPort 2\nNovelOption \"":                                                     "web:22",
		"Tag blue\nMatch tagged blue localnetwork 127.0.0.0/8\nPort 1":                                                          "web:1",
		"CanonicalizeHostname yes\nCanonicalDomains b.test\nCanonicalizePermittedCNAMEs *.b.test:*.c.test\nHost real.*\nPort 1": "real.c.test:1",
		"CanonicalizeHostname yes\nCanonicalDomains b.test\nCanonicalizePermittedCNAMEs *.b.test:*.d.test":                      "web.b.test:22",
		"Match host=web\nPort 1": "web:1",
		"CanonicalizeHostname yes\nCanonicalDomains a.test b.test\nHost *.test\nPort 1": "web.b.test:1",
	} {
		s, err := resolve(t.Context(), write(t, t.TempDir()+"/config", text), "web")
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := fmt.Sprintf("%s:%d", s.HostName(), s.Port()); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	file := t.TempDir() + "/config"
	for text, want := range map[string]string{
		"\nPort ssh2":        `:2: port is "ssh2"; it must be a number from 1 to 65535`,
		"User":               ":1: User needs a value",
		`User "me`:           ":1: a quote is not closed",
		"Match host":         ":1: Match host needs a value",
		"IdentitiesOnly yep": "one of yes, no",
		"Include " + file:    "does a file include itself?",
	} {
		if _, err := resolve(t.Context(), write(t, file, text), "web"); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), file) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("Host a !b\nHostName %h.x\nIdentityFile \"${HOME}/%C\"\nMatch final host * exec %\nConnectTimeout 1m3")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			return // it would read this machine's files
		}
		never := func(context.Context, string) bool { return false }
		s, err := new(Resolver).Resolve(t.Context(), Query{Host: "a", File: write(t, t.TempDir()+"/config", text), Succeeds: never, Resolves: never, CNAME: alias})
		if err != nil {
			return
		}
		_, _ = s.Paths("identityfile")
		if s.Port() < 1 || s.Port() > 65535 {
			t.Errorf("port %d", s.Port())
		}
	})
}
