// Package facts finds out what a machine is, with one command that changes nothing and needs no Python.
package facts

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/runtime/value"
)

// The scripts print lines of the form name=value, which [parse] makes sense of.
var (
	//go:embed unix.sh
	unixScript string
	//go:embed windows.ps1
	windowsScript string
)

const timeLimit = 2 * time.Minute

// Gather reads the facts of the machine at conn, as the login sees them.
func Gather(ctx context.Context, conn comm.Conn) (value.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	script := unixScript
	if conn.Platform() == comm.Windows {
		script = windowsScript
	}
	stdout, stderr := &text.Tail{Size: 1 << 20}, &text.Tail{Size: 2 << 10}
	status, err := conn.Run(ctx, comm.Command{Lines: []string{script}, Stdout: stdout, Stderr: stderr})
	if err != nil {
		return value.Value{}, fmt.Errorf("reading facts: %w", err)
	}
	if status != 0 {
		return value.Value{}, fmt.Errorf("reading facts: exit status %d: %s", status, strings.TrimSpace(stderr.WholeLines()))
	}
	return parse(stdout.WholeLines()), nil
}

// Cache reads the facts of each connection once. The zero Cache is ready, and may be used concurrently.
type Cache struct {
	known sync.Map // comm.Conn to value.Value
}

// Of returns the facts of the machine at conn.
func (c *Cache) Of(ctx context.Context, conn comm.Conn) (value.Value, error) {
	if known, ok := c.known.Load(conn); ok {
		return known.(value.Value), nil
	}
	gathered, err := Gather(ctx, conn)
	if err != nil {
		return gathered, err
	}
	first, _ := c.known.LoadOrStore(conn, gathered)
	return first.(value.Value), nil
}
