package ssh

import (
	"context"
	"errors"
	"net"

	"github.com/starprov/starprov/comm"
)

// Pool makes dialers that share connections to bastions. Its methods may be called concurrently.
type Pool struct{}

// NewPool returns an empty pool.
func NewPool() *Pool { return &Pool{} }

// Dialer checks config, touching no file or host, and returns a way to reach its machine.
func (p *Pool) Dialer(config Config) (comm.Dialer, error) {
	checked, err := config.checked(0)
	if err != nil {
		return nil, err
	}
	return &dialer{checked}, nil
}

// Tunnel checks config as Dialer does, and returns a function that connects through its machine.
func (p *Pool) Tunnel(config Config) (func(ctx context.Context, network, address string) (net.Conn, error), error) {
	if _, err := config.checked(0); err != nil {
		return nil, err
	}
	return func(context.Context, string, string) (net.Conn, error) { return nil, errUnfinished }, nil
}

// Close ends the connections to bastions.
func (p *Pool) Close() error { return nil }

var errUnfinished = errors.New("connecting over SSH is not implemented yet")

type dialer struct{ config *Config }

func (d *dialer) Dial(context.Context, func(string)) (comm.Conn, error) { return nil, errUnfinished }
