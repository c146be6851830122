package deferred

import "sync"

// Tally adds up amounts that are worked out again each time a program is planned or applied, so
// that each counts once. It is safe for concurrent use.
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
