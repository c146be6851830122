package deferred

import "sync"

// Tally adds up amounts under keys, for a limit on their total. A program may be planned and applied many
// times, so an amount replaces the earlier one under its key. It is safe for concurrent use.
type Tally struct {
	mutex sync.Mutex
	total int
	parts map[tallyKey]int
}

type tallyKey struct {
	scope  string
	number int
}

// Set replaces the amount that scope and number name, and returns the total.
func (t *Tally) Set(scope string, number, amount int) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.parts == nil {
		t.parts = map[tallyKey]int{}
	}
	key := tallyKey{scope, number}
	t.total += amount - t.parts[key]
	t.parts[key] = amount
	return t.total
}
