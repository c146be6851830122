package address

import (
	"slices"
	"testing"
)

func TestASpreadModuleHoldsWhatStandsBesideIt(t *testing.T) {
	const spread = Address("app/a.web-*")
	for addr, want := range map[Address]bool{
		"app/a.web-0": true, "app/a.web-eu-west:task": true, "app/a.web": false, "app/a.webs-0": false, "a.web-0": false,
	} {
		if addr.IsInside(spread) != want || slices.Contains(slices.Collect(addr.Holders()), spread) != want {
			t.Errorf("%s: want %v", addr, want)
		}
	}
}

func TestOfferedMovesTellAKeyFromALongerName(t *testing.T) {
	offers := NewOffers([]Move{{"a.old[*]", "m/a.mid[*]"}, {"m", "n[0]"}, {"a.x", "a.y"}, {"a.y", "a.x"}, {"site[*]", "zone[*]"}})
	stays := func(a Address) bool { return a == "a.old[kept]" }
	for from, want := range map[Address]Address{
		"a.old[1]": "n[0]/a.mid[1]", "a.old-1": "a.old-1", "a.old[kept]": "a.old[kept]", "a.x": "a.x",
		"site[e]u]/a.b[0]": "zone[e]u]/a.b[0]", "site-eu/a.b": "site-eu/a.b",
	} {
		if got := offers.Follow(from, stays); got != want {
			t.Errorf("%s: got %s, want %s", from, got, want)
		}
	}
	if got := offers.Guess("a.old-1", stays); got != "n-0/a.mid-1" {
		t.Errorf("got %s", got)
	}
}
