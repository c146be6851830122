package sshfleet

import (
	"os"
	"strings"
	"testing"
	"time"
)

func output(t *testing.T, host *Host, command string) string {
	t.Helper()
	session, err := host.Client(t).NewSession()
	if err != nil {
		t.Fatal(err)
	}
	text, err := session.CombinedOutput(command)
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, text)
	}
	return strings.TrimSpace(string(text))
}

func TestHostsAreApartFromThisMachine(t *testing.T) {
	for _, options := range []Options{{NoexecTmp: true}, {Dropbear: true, NoexecTmp: true, RTT: time.Millisecond}} {
		host := Start(t, options)
		got := output(t, host, `sudo touch /etc/fleet-mark; cp /bin/true /tmp; /tmp/true 2>/dev/null || echo noexec
			hostname; cat /proc/1/comm; ls /run/systemd /sys/kernel 2>/dev/null; sudo test -w /proc/sys/kernel/hostname || echo guarded`)
		if want := "noexec\nhost-1\nsh\nguarded"; got != want {
			t.Errorf("%+v: got %q, want %q", options, got, want)
		}
		if _, err := os.Stat(host.Path("/etc/fleet-mark")); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat("/etc/fleet-mark"); err == nil {
			t.Error("the host wrote to this machine's /etc")
		}
		if got := host.Logins(); got != 1 {
			t.Errorf("%d logins, want 1:\n%s", got, host.Log())
		}
	}
}

func TestRebootChangesTheBootID(t *testing.T) {
	host := Start(t, Options{})
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before, idle := output(t, host, bootID), host.Client(t)
	output(t, host, "cmp /usr/sbin/reboot /usr/sbin/shutdown && grep -q 'kill -HUP 1' /usr/sbin/reboot")
	if session, err := host.Client(t).NewSession(); err == nil {
		_ = session.Run("sudo /usr/sbin/reboot") // the host may go before the status comes
	}
	_ = idle.Wait()
	for deadline := time.Now().Add(time.Minute); strings.Count(host.Log(), "Server listening") < 2; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the host did not come back:\n%s", host.Log())
		}
	}
	if after := output(t, host, bootID); after == before || len(after) != 36 {
		t.Errorf("the boot id went from %q to %q", before, after)
	}
}
