// Package relay copies between two streams.
package relay

import (
	"io"
	"sync"
)

// Join copies each stream to the other until both have ended, and closes them. The end of one
// direction is passed on, so a peer can still answer a client that has no more to say.
func Join(a, b io.ReadWriteCloser) {
	closeBoth := sync.OnceFunc(func() {
		a.Close()
		b.Close()
	})
	defer closeBoth()
	pass := func(to, from io.ReadWriteCloser) {
		_, err := io.Copy(to, from)
		half, canHalfClose := to.(interface{ CloseWrite() error })
		if err != nil || !canHalfClose || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(a, b) })
	pass(b, a)
	passing.Wait()
}
