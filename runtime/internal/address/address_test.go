package address

import "testing"

func FuzzMatchAddress(f *testing.F) {
	f.Add("m/*:up", "m/instance.web:up")
	f.Add("[", `a\b/instance.x`)
	f.Fuzz(func(t *testing.T, pattern, address string) {
		if address != "" && !Address(address).Matches(address) {
			t.Fatalf("%q does not match itself", address)
		}
		if Address(address).Matches(pattern) && !Address(address+":task").Matches(pattern) {
			t.Fatalf("%q matches %q and not its task", pattern, address)
		}
	})
}

func TestMatchAddress(t *testing.T) {
	for _, c := range []struct {
		pattern, address string
		want             bool
	}{
		{"instance.web", "instance.web:up", true},
		{"instance.web", "instance.web2", false},
		{"instance.web", "m/instance.web", false},
		{"m", "m/inner/instance.web:up", true},
		{"*.web?", "m/instance.web1", true},
		{"*:up", "instance.web", false},
		{"instance.web[12]", "instance.web2:up", true},
	} {
		if got := Address(c.address).Matches(c.pattern); got != c.want {
			t.Errorf("MatchAddress(%q, %q) = %v", c.pattern, c.address, got)
		}
	}
}
