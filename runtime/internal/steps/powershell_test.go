package steps

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starprov/starprov/comm"
)

func TestRebootWaitsForWindowsToFinishStarting(t *testing.T) {
	up := func(id string) reply { return reply{stdout: id + "\r\n"} }
	starting := func(id string) reply { return reply{stdout: id + "\r\nstarting\r\n"} }
	reboot := func(t *testing.T, replies ...reply) (*scripted, error) {
		host := &scripted{platform: comm.Windows, replies: replies}
		_, err := Run(t.Context(), &Step{Action: &rebootAction{}}, scriptedHost{host}, host)
		return host, err
	}
	synctest.Test(t, func(t *testing.T) {
		// Updates restart the host a second time.
		host, err := reboot(t, up("1"), reply{}, starting("2"), broken, starting("3"), up("3"))
		if err != nil || host.runs != 6 {
			t.Errorf("%v after %d runs", err, host.runs)
		}

		_, err = reboot(t, up("1"), reply{}, starting("2"))
		if err == nil || !strings.Contains(err.Error(), "has not reached its logon screen") {
			t.Errorf("a host that never finished gave %v", err)
		}

		start := time.Now()
		_, err = reboot(t, starting("1"), reply{}, starting("2"))
		if waited := time.Since(start); err != nil || waited.Round(time.Minute) != startingLimit {
			t.Errorf("a host that has no logon screen gave %v after %s", err, waited)
		}
	})
}
