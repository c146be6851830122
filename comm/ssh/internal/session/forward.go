package session

import (
	"context"
	"io"

	"github.com/starprov/starprov/comm"
)

var (
	_ comm.Forwarder = unixConn{}
	_ comm.Forwarder = windowsConn{}
)

// Forward implements [comm.Forwarder].
func (l *link) Forward(ctx context.Context, address string) (io.ReadWriteCloser, error) {
	stream, err := l.options.Forward(ctx, "tcp", address)
	if err != nil && l.options.Cause() != nil {
		return nil, l.lost()
	}
	return stream, err
}

func (c unixConn) Forward(ctx context.Context, address string) (io.ReadWriteCloser, error) {
	return c.link.Forward(ctx, address)
}
