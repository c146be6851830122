package comm

import (
	"context"
	"io"
)

// Forwarder is a [Conn] whose machine makes TCP connections on our behalf.
type Forwarder interface {
	// Forward connects from the machine to a host:port, and tries that once. The stream outlives ctx, and
	// ends with the Conn. If it has a method CloseWrite, that ends only what is sent.
	Forward(ctx context.Context, address string) (io.ReadWriteCloser, error)
}
