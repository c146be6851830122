package cli

import "testing"

func TestOnlyASmallHeapMayTriple(t *testing.T) {
	for live, want := range map[uint64]int{0: 300, 1: 200, 128 << 20: 200, 200 << 20: 128, 256 << 20: 100, 8 << 30: 100} {
		if got := growthFor(live); got != want {
			t.Errorf("%d bytes: %d%%, want %d%%", live, got, want)
		}
	}
}

func TestEveryHeapHasRoomToGrow(t *testing.T) {
	for needed, want := range map[uint64]int64{0: 960, 730: 960, 1000: 1500, 8000: 15500} {
		if got := memoryFor(needed<<20) >> 20; got != want {
			t.Errorf("%d MiB may grow to %d, want %d", needed, got, want)
		}
	}
}
