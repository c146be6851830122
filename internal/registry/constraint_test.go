package registry

import "testing"

func TestNewest(t *testing.T) {
	versions := []string{"5.9.0", "5.10.1", "6.0.0", "6.1.0", "6.1.2", "6.2.0-beta1", "7.0.0", "8.0.0-rc1", "v9.0.0", "notes"}
	for text, newest := range map[string]string{
		"": "7.0.0", "~> 6": "6.1.2", "~> 5.9": "5.10.1", "~>6.0.0": "6.0.0", ">= 6, < 7, != 6.1.2": "6.1.0",
		"6.1": "6.1.0", "= 6.2.0-beta1": "6.2.0-beta1", "> 7": "",
	} {
		constraint, err := ParseConstraint(text)
		if got := constraint.Newest(versions); err != nil || got != newest {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, newest)
		}
	}
}
