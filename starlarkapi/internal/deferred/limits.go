package deferred

import (
	goruntime "runtime"
	"runtime/metrics"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/overlimit"
)

// The limits of one evaluation, or of one deferred computation.
const (
	MaxSteps = 100_000_000
	// MaxMemory bounds how much the process's live heap may grow.
	MaxMemory = 384 << 20
	// MaxSize bounds a string, and a value that is formatted, encoded or handed to the runtime.
	MaxSize = 32 << 20
	// MaxItems bounds a list, tuple, dict or set that one operation makes.
	MaxItems   = 1_000_000
	MaxNesting = 200
	MaxIntBits = 1 << 16
	// MaxChain bounds the deferred operations that lead to one value.
	MaxChain = 100_000
	// MaxResults bounds the results of all of a script's deferred operations together.
	MaxResults = 128 << 20
)

const (
	itemSize           = 16
	convertedItemSize  = 160 // of a runtime.Value
	bytesPerStep       = 256
	stepsBetweenChecks = 20_000
	// memorySlack is the garbage allowed above MaxMemory before a collection is forced.
	memorySlack = 96 << 20
)

type meter struct {
	nextCheck uint64
	copied    int
	baseline  uint64 // the heap at the first check; zero before it
}

// Limitf returns the error for a limit that is passed, which ends the evaluation.
func Limitf(format string, args ...any) *Problem {
	problem := Errorf(format, args...).Fatal().Safe()
	problem.Cause = overlimit.Err
	return problem
}

// Charge counts work that a builtin does as steps.
func (e *Engine) Charge(steps int) error {
	e.Thread.Steps += uint64(steps)
	if e.Thread.Steps < max(e.meter.nextCheck, stepsBetweenChecks) {
		return nil
	}
	return e.checkLimits()
}

// copying is called for each item of a copy or a conversion. These take far more memory than the
// original, whose items may be shared.
func (e *Engine) copying() error {
	e.meter.copied++
	if e.meter.copied%stepsBetweenChecks != 0 {
		return nil
	}
	return e.checkLimits()
}

// chargeText charges for one pass over v, if it is a long string.
func (e *Engine) chargeText(v starlark.Value) error {
	if text, ok := v.(starlark.String); ok && len(text) > bytesPerStep {
		return e.Charge(len(text) / bytesPerStep / 4)
	}
	return nil
}

// Reserve checks that a string of size bytes may be made, and charges for it.
func (e *Engine) Reserve(size int) error {
	if size > MaxSize {
		return tooLarge()
	}
	return e.Charge(size / bytesPerStep)
}

// ReserveItems checks that a container of count items may be made, and charges for it.
func (e *Engine) ReserveItems(count int) error {
	if count > MaxItems {
		return Limitf("this would make a value of more than %d items, which is the limit", MaxItems).
			Hint("look for a list that grows by mistake, or a count that is too large")
	}
	return e.Charge(count * itemSize / bytesPerStep)
}

func tooLarge() error {
	return Limitf("this value would be larger than the limit of %d MiB", MaxSize>>20).
		Hint("look for a value that grows by mistake; to send a large file, use file(..., source = ...)")
}

func tooDeep() error {
	return Limitf("this value is nested more than %d deep, which is the limit, or contains itself", MaxNesting).
		Hint("look for a list or dict that is put inside itself")
}

func (e *Engine) checkLimits() error {
	if err := e.ctx.Err(); err != nil {
		return err
	}
	if e.Thread.Steps > MaxSteps {
		return Limitf("the script takes more than %d million steps, which is the limit", MaxSteps/1_000_000).
			Hint("look for a loop that is far too long, or work that can move out of a loop")
	}
	e.meter.nextCheck = e.Thread.Steps + stepsBetweenChecks
	e.Thread.SetMaxExecutionSteps(e.meter.nextCheck)
	return e.meter.checkMemory()
}

func (m *meter) checkMemory() error {
	heap := heapSize()
	if m.baseline == 0 || heap < m.baseline {
		m.baseline = heap
	}
	if heap <= m.baseline+MaxMemory+memorySlack {
		return nil
	}
	goruntime.GC()
	if heapSize() <= m.baseline+MaxMemory {
		return nil
	}
	return Limitf("the script needs more than %d MiB of memory, which is the limit", MaxMemory>>20).
		Hint("look for a list or dict that grows by mistake")
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// itemCount returns how many items v yields, counting no further than is needed to refuse it.
func itemCount(v starlark.Value) int {
	iterable, ok := v.(starlark.Iterable)
	if !ok {
		return 0
	}
	count := starlark.Len(v)
	if count < 0 {
		count = 0
		for range starlark.Elements(iterable) {
			count++
			if count > MaxItems {
				break
			}
		}
	}
	return min(count, MaxItems+1)
}

// intBits returns the size of an int, or 64 for all that fit in that.
func intBits(i starlark.Int) int {
	if _, small := i.Int64(); small {
		return 64
	}
	return i.BigInt().BitLen()
}

func intTooLarge() error {
	return Limitf("this int would have more than %d bits, which is the limit", MaxIntBits).Hint("look for a number that grows by mistake")
}
