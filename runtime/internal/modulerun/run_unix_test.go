//go:build unix

package modulerun

import (
	"os"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/internal/testenv/ansibletest"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime/value"
)

// plainConn is a connection as a program may add it, which keeps nothing running.
type plainConn struct{ comm.Conn }

func TestCallsShareOnePythonWhereTheConnectionAllows(t *testing.T) {
	bin := ansibletest.Bin(t)
	need.Program(t, "python3", "ps")
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("HOME", t.TempDir())
	conn := local.New(t.TempDir())
	defer conn.Close()
	var arguments value.Value
	if err := arguments.UnmarshalJSON([]byte(`{"argv": ["sh", "-c", "ps -o ppid= -p $PPID"]}`)); err != nil {
		t.Fatal(err)
	}
	python := func(conn comm.Conn) string {
		report, err := Run(t.Context(), conn, Request{Module: "command", Arguments: arguments})
		if err != nil || report.Err(false) != nil {
			t.Fatalf("got %v, %v", report, err)
		}
		return report.Result.Get("stdout").AsString()
	}
	first := python(conn)
	if second := python(conn); first == "" || second != first {
		t.Errorf("the processes %q and %q served two calls", first, second)
	}
	if python(plainConn{conn}) == first {
		t.Error("a connection that keeps nothing running used the same process")
	}
	_, err := Run(t.Context(), conn, Request{Module: "ping", Python: "/bin/true"})
	if err == nil || !strings.HasSuffix(err.Error(), "ended without an answer") {
		t.Errorf("a program that is no Python gave %v", err)
	}
}
