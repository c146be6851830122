//go:build linux

package winhost

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/need"
)

// Every host answers to Name in its certificate and in the Kerberos Realm. No DNS knows it.
const (
	Name  = "windows.starprov.test"
	Realm = "STARPROV.TEST"
)

const kerberosSettings = `[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_canonicalize_hostname = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %[2]s
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
  }
[domain_realm]
  .starprov.test = %[1]s
`

// StartKDC runs MIT's KDC for the length of a test, and returns the path of its krb5.conf.
func (f *Fleet) StartKDC(t testing.TB) string {
	t.Helper()
	Need(t, Options{})
	need.Program(t, "/usr/sbin/krb5kdc", "/usr/sbin/kadmin.local", "/usr/bin/kinit")
	address, file := f.network+"254:8888", filepath.Join(f.dir, "krb5.conf")
	if err := os.WriteFile(file, fmt.Appendf(nil, kerberosSettings, Realm, address, t.TempDir()), 0o644); err != nil {
		t.Fatal(err)
	}
	command := func(name string, args ...string) *exec.Cmd {
		command := exec.Command("/usr/sbin/"+name, args...)
		command.Env = []string{"KRB5_CONFIG=" + file, "KRB5_KDC_PROFILE=" + file}
		return command
	}
	admin := command("kadmin.local")
	orders := fmt.Sprintf("addprinc +requires_preauth -pw \"%s\" %s\n", Password, User)
	for _, name := range []string{Name, "localhost"} {
		orders += fmt.Sprintf("addprinc -randkey HTTP/%s\nktadd -k %s/keytab HTTP/%[1]s\n", name, f.dir)
	}
	admin.Stdin = strings.NewReader(orders)
	for _, step := range []*exec.Cmd{command("kdb5_util", "create", "-s", "-P", "master"), admin} {
		if output, err := step.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", step, err, output)
		}
	}
	kdc := command("krb5kdc", "-n")
	if err := kdc.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = kdc.Process.Kill(), kdc.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if probe, err := net.Dial("tcp", address); err == nil {
			probe.Close()
			return file
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
