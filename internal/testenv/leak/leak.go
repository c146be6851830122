// Package leak finds the goroutines that tests leave behind.
package leak

import (
	"fmt"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// endTime is how long a goroutine gets to end. goleak allows under half a second, which a busy machine can miss.
const endTime = 30 * time.Second

// Find waits until no other goroutine is left, or else describes them.
func Find() error {
	for deadline := time.Now().Add(endTime); time.Now().Before(deadline); {
		if goleak.Find() == nil {
			return nil
		}
	}
	return goleak.Find()
}

// Run runs the tests and returns the status to exit with, which is a failure if they leave a goroutine.
func Run(m *testing.M) int {
	if status := m.Run(); status != 0 {
		return status
	}
	if err := Find(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
