//go:build linux

package winrm

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

func TestConformance(t *testing.T) {
	host := fleet.Start(t, winhost.Options{Cold: need.IsFull()})
	commtest.Run(t, commtest.Target{
		Dial: func(t *testing.T) comm.Conn { return dial(t, configFor(host)) },
		Home: host.Home, Dialect: commtest.Windows(), Cut: host.Cut,
	})
	wantOnlyTheCutCommandsFile(t, host)
}

// A connection that was cut cannot remove its command's file, which holds nothing.
func wantOnlyTheCutCommandsFile(t *testing.T, host *winhost.Host) {
	t.Helper()
	left, _ := filepath.Glob(filepath.Join(host.Temp(), "*starprov*"))
	for _, name := range left {
		wantFile(t, name, "")
	}
	if len(left) > 1 {
		t.Errorf("left on the host: %q", left)
	}
}

// This keeps the way to a real host working, where there is none.
func TestConformanceByURL(t *testing.T) {
	need.Full(t) // it repeats TestConformance
	host := fleet.Start(t, winhost.Options{HTTPS: true})
	location := url.URL{Scheme: "https", User: url.UserPassword(winhost.User, winhost.Password), Host: host.Address, RawQuery: "insecure"}
	conformsAt(t, location.String())
	tree{".": "/"}.want(t, host.Home)
}
