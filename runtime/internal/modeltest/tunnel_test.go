package modeltest

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// tunnelArguments leads a provider through the first box that it waits for anyway, and can name.
func (r *renderer) tunnelArguments(it *item) []string {
	awaited := slices.Clone(it.dependsOn)
	for _, read := range it.links {
		awaited = append(awaited, read.to)
	}
	at := slices.IndexFunc(awaited, func(i id) bool { return r.byID[i].kind == box && r.byID[i].module == 0 })
	if !it.tunnels || at < 0 {
		return nil
	}
	bastion := variable(awaited[at]) + ".ip"
	return []string{"bastion = " + bastion, fmt.Sprintf(`port = tunnel(ssh(%s), "api", 443).port`, bastion)}
}

// greeting is a far end that says which machine it was reached through.
type greeting struct {
	io.Reader
	io.Writer
}

func (greeting) Close() error { return nil }

func (l login) Forward(context.Context, string) (io.ReadWriteCloser, error) {
	return greeting{strings.NewReader(l.host), io.Discard}, nil
}

// Configure fails unless a port leads through the machine that the configuration names, however old that is.
func (c cloud) Configure(_ context.Context, config runtime.Value) error {
	port, bastion := config.Get("port"), config.Get("bastion").AsString()
	if port.IsNull() {
		return nil
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+port.String())
	if err != nil {
		return err
	}
	defer conn.Close()
	through, err := io.ReadAll(conn)
	if err != nil || string(through) != bastion {
		return fmt.Errorf("the tunnel leads through %q, not %s: %w", through, bastion, err)
	}
	c.tunnelled.Store(true)
	return nil
}
