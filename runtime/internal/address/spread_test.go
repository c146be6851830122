package address

import (
	"fmt"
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

func TestOfferedMovesTakeOnlyWhatHasAFreePlace(t *testing.T) {
	offered := []Move{{"a.old-*", "m/a.mid-*"}, {"m", "n-0"}, {"a.x", "a.y"}, {"a.y", "a.x"}, {"a.one", "a.taken"}}
	held := []Address{"a.old-1", "a.old-1:task", "a.old-2", "a.old-kept", "a.x", "a.one", "a.taken"}
	declared := []Address{"n-0/a.mid-1", "a.old-kept", "n-0/a.mid-kept", "a.taken"}
	got := fmt.Sprint(Settle(offered, held, func(a Address) bool { return slices.Contains(declared, a) }))
	if want := "[{a.old-1 n-0/a.mid-1}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
