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
	// firstGrowth puts the first collection at 12 MiB, which a small plan never reaches.
	firstGrowth = 300
	largeHeap   = 256 << 20
)

// manyGoroutines is a sign of many open connections. Their packets are garbage at once, so collecting does free much.
const manyGoroutines = 1000

// A process that would double to a little over 1 GiB collects sooner, and stays under that. One that
// has no hope of it gets room again, since each collection takes long.
const (
	tightMemory = 960 << 20
	mostSaved   = 500 << 20
)

// memoryFor returns how much memory a process may take before it is collected, if it needs that much.
func memoryFor(needed uint64) int64 { return max(tightMemory, 2*int64(needed)-mostSaved) }

// growthFor returns by how many percent a heap of that size may grow before it is collected.
func growthFor(live uint64) int {
	if live == 0 { // nothing has been collected yet
		return firstGrowth
	}
	return int(min(earlyGrowth, max(usualGrowth, usualGrowth*largeHeap/live)))
}

// paceCollector sets the growth now and after each collection, unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	live, stacks := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	growth := growthFor(live)
	if runtime.NumGoroutine() > manyGoroutines {
		growth = usualGrowth
	}
	debug.SetGCPercent(growth)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryFor(live + stacks))
	}
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}
