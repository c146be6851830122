package revoked

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T, name string) ssh.Signer {
	t.Helper()
	key, err := sshfleet.WriteKey(name)
	must(t, err)
	return key
}

func line(key ssh.PublicKey) string { return string(ssh.MarshalAuthorizedKey(key)) }

func TestListsAgreeWithSSHKeygen(t *testing.T) {
	need.Program(t, "ssh-keygen")
	t.Chdir(t.TempDir())
	authorities := []ssh.Signer{newKey(t, "ca"), newKey(t, "other-ca")}
	host := newKey(t, "host").PublicKey()
	keys := []ssh.PublicKey{host, newKey(t, "other").PublicKey()}
	for _, authority := range authorities {
		for _, serial := range []uint64{0, 1, 2, 3, 8, 9, 10, 999, 1000, 90000, 90001, 1 << 40, 1<<63 + 1} {
			certificate := &ssh.Certificate{Key: host, CertType: ssh.HostCert, ValidPrincipals: []string{"web"}, Serial: serial, KeyId: fmt.Sprint("id", serial)}
			must(t, certificate.SignCert(rand.Reader, authority))
			keys = append(keys, certificate)
		}
	}
	query := []string{"-Q", "-f", "krl"}
	for i, key := range keys {
		query = append(query, fmt.Sprint(i, ".pub"))
		must(t, os.WriteFile(query[len(query)-1], []byte(line(key)), 0o600))
	}
	for _, c := range []struct{ authority, rules string }{
		{"ca.pub", "serial: 1\nserial: 3\nserial: 5\nserial: 7\nserial: 9\nserial: 1000-90000\nserial: 1099511627776\n"},
		{"ca.pub", "id: id2\n"},
		{"none", "id: id3\nserial: 8\n"},
		{"ca.pub", "key: " + line(host)},
		{"ca.pub", "sha1: " + line(authorities[1].PublicKey())},
		{"ca.pub", "sha256: " + line(keys[1])},
	} {
		must(t, os.WriteFile("rules", []byte(c.rules), 0o600))
		must(t, exec.Command("ssh-keygen", "-k", "-f", "krl", "-s", c.authority, "rules").Run())
		data, err := os.ReadFile("krl")
		must(t, err)
		list, err := Parse("krl", data)
		must(t, err)
		output, _ := exec.Command("ssh-keygen", query...).Output() // it fails if any is revoked
		verdicts := strings.Split(strings.TrimSpace(string(output)), "\n")
		if len(verdicts) != len(keys) || !strings.Contains(string(output), "REVOKED") {
			t.Fatalf("ssh-keygen printed %q", output)
		}
		for i, verdict := range verdicts {
			if list.Has(keys[i]) != strings.HasSuffix(verdict, "REVOKED") {
				t.Errorf("with %q, ssh-keygen says %q and we do not", c.rules, verdict)
			}
		}
		for _, damaged := range [][]byte{data[:len(data)-1], data[:20], append(data, 99, 0, 0, 0, 0)} {
			if _, err := Parse("krl", damaged); err == nil {
				t.Errorf("with %q, a damaged list of %d bytes was accepted", c.rules, len(damaged))
			}
		}
	}
}

func TestTextList(t *testing.T) {
	t.Chdir(t.TempDir())
	key, other := newKey(t, "key").PublicKey(), newKey(t, "other").PublicKey()
	list, err := Parse("list", []byte("\ufeff# stolen\r\n\r\nssh-new AAAAB3NzaC1uZXc=\r\n  "+strings.TrimSpace(line(key))+" a comment\r\n"))
	must(t, err)
	if !list.Has(key) || list.Has(other) {
		t.Errorf("revoked: the key %t, another %t", list.Has(key), list.Has(other))
	}
	for _, bad := range []string{"web " + line(key), line(key)[:40], ssh.FingerprintSHA256(key)} {
		if _, err := Parse("list", []byte("\n"+bad)); err == nil || err.Error() != "list:2 is not a public key" {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}
