package snapshot

import "testing"

func TestLinksStayInside(t *testing.T) {
	for target, want := range map[string]bool{
		"x": true, "./x/y": true, "../x": true, "..": true,
		"../..": false, "/etc/hosts": false, "x/../y": false, `..\..`: false, "C:/x": false, "": false,
	} {
		if got := staysInside("a/link", target); got != want {
			t.Errorf("%q: got %v", target, got)
		}
	}
}
