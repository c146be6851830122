//go:build linux

package winhost

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

func newFleet(t *testing.T) *Fleet {
	fleet, err := New(1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fleet.Close() })
	return fleet
}

func TestGuardHidesWhatCouldRestartThisMachine(t *testing.T) {
	need.Sandbox(t)
	check := exec.Command(source("bin/guard"), "sh", "-c", `
		for program in /sbin/shutdown /sbin/reboot /sbin/halt /sbin/poweroff /bin/systemctl $(command -v shutdown reboot); do
			! [ -e $program ] || [ $program -ef "$WINHOST_BIN/shutdown.exe" ] || echo $program
		done`)
	check.Env = environment(t.TempDir())
	if output, err := check.CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("%v; still within reach: %s", err, output)
	}
}

const pywinrm = `
import sys, winrm
address, user, password, transport = sys.argv[1:]
session = winrm.Session(address, (user, password if transport == "ntlm" else password.encode()), transport=transport, server_cert_validation="ignore")
result = session.run_ps("'x' * 200000; [Environment]::Exit(7)")
print(result.status_code, len(result.std_out))
result = session.run_cmd("echo", ["%COMPUTERNAME%", ">&2"])
print(result.status_code, result.std_err.decode()[:5])
shell = session.protocol.open_shell()
try:
    session.protocol.open_shell()
except Exception as error:
    print("quota" if "2150859173" in str(error) else error)
session.protocol.close_shell(shell)
`

// A server that only our own client had ever used would prove little.
func TestPywinrmTakesItForWindows(t *testing.T) {
	Need(t, Options{})
	need.That(t, exec.Command("/usr/bin/python3", "-c", "import winrm").Run() == nil, "pywinrm, for /usr/bin/python3")
	fleet := newFleet(t)
	for transport, options := range map[string]Options{"ntlm": {MaxShells: 1}, "ssl": {MaxShells: 1, HTTPS: true, Basic: true}} {
		host, scheme := fleet.Start(t, options), "http://"
		if options.HTTPS {
			scheme = "https://"
		}
		client := exec.Command("/usr/bin/python3", "-W", "ignore", "-c", pywinrm, scheme+host.Endpoint(), User, Password, transport)
		client.Env = []string{"PYTHONUTF8=1", "OPENSSL_CONF=" + source("md4.cnf")}
		output, err := client.CombinedOutput()
		if got := strings.TrimSpace(string(output)); err != nil || got != "7 200001\n0 host-\nquota" {
			t.Errorf("%s: %v\n%s", transport, err, got)
		}
	}
}
