package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go collects garbage whenever the heap has doubled. A plan keeps most of what it allocates, so the
// early collections free little. A small heap may therefore triple, and a large one doubles as usual.
const (
	usualGrowth = 100 // percent
	earlyGrowth = 200
	largeHeap   = 256 << 20
)

// growthFor returns by how many percent a heap of that size may grow before it is collected.
func growthFor(live uint64) int {
	return int(min(earlyGrowth, max(usualGrowth, usualGrowth*largeHeap/max(live, 1))))
}

// paceCollector sets the growth now and after each collection, unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthFor(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
