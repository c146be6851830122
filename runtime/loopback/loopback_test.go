package loopback

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

func newProvider(t *testing.T, dir string) *provider {
	t.Helper()
	p, err := New(t.Context(), runtime.ProviderRequest{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p.(*provider)
}

func create(t *testing.T, p *provider, token string) *runtime.Object {
	t.Helper()
	request := runtime.PlanRequest{Type: resourceType, Arguments: runtime.Map()}
	proposal, err := p.Plan(t.Context(), request)
	if err != nil || !proposal.Changed || proposal.Attributes.IsKnown() {
		t.Fatalf("the plan to create is %+v, %v", proposal, err)
	}
	object, err := p.Apply(t.Context(), runtime.ApplyRequest{PlanRequest: request, Proposal: proposal, Token: token})
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func connect(t *testing.T, p *provider, object *runtime.Object) comm.Conn {
	t.Helper()
	dialer, stop, err := p.Start(t.Context(), object)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	conn, err := dialer.Dial(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func output(t *testing.T, conn comm.Conn, line string) string {
	t.Helper()
	var stdout bytes.Buffer
	if status, err := conn.Run(t.Context(), comm.Command{Lines: []string{line}, Stdout: &stdout}); status != 0 || err != nil {
		t.Fatalf("%s: status %d, %v", line, status, err)
	}
	return strings.TrimSpace(stdout.String())
}

func text(object *runtime.Object, name string) string { return object.Attributes.Get(name).AsString() }

func TestCommandsRunInTheMachinesOwnFolder(t *testing.T) {
	home := t.TempDir()
	if err := os.CopyFS(home, os.DirFS("testdata/home")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", home)
	t.Setenv("STARPROV_PASSPHRASE", "for this process alone")
	p := newProvider(t, t.TempDir())
	first, second := create(t, p, "first"), create(t, p, "second")
	if text(first, "dir") == text(second, "dir") || text(first, "host") == text(second, "host") {
		t.Errorf("two machines share a folder or an address: %s, %s", text(first, "dir"), text(first, "host"))
	}
	for _, object := range []*runtime.Object{first, second} {
		got := output(t, connect(t, p, object), `echo "$HOME $(pwd) ${SSH_CONNECTION#* * }${STARPROV_PASSPHRASE:-}"`)
		want := strings.Join([]string{text(object, "dir"), text(object, "dir"), text(object, "host"), object.Attributes.Get("port").AsInt().String()}, " ")
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestConformance(t *testing.T) {
	p := newProvider(t, t.TempDir())
	object := create(t, p, "token")
	commtest.Run(t, commtest.Target{
		Dial: func(t *testing.T) comm.Conn { return connect(t, p, object) },
		Home: text(object, "dir"), Dialect: commtest.Unix(), Quick: !need.IsFull(),
	})
}

func TestReadFollowsTheFolder(t *testing.T) {
	before, after := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	object := create(t, newProvider(t, before), "token")
	if err := os.Rename(before, after); err != nil {
		t.Fatal(err)
	}
	p := newProvider(t, after)
	moved, err := p.Read(t.Context(), resourceType, object)
	if want := filepath.Join(after, ".starprov/loopback", text(object, "id")); err != nil || text(moved, "dir") != want {
		t.Fatalf("after a move: %+v, %v; want dir %s", moved, err, want)
	}
	if proposal, err := p.Plan(t.Context(), runtime.PlanRequest{Prior: moved}); err != nil || proposal.Changed {
		t.Errorf("the plan after a move is %+v, %v", proposal, err)
	}
	output(t, connect(t, p, moved), "mkdir -p a/b && chmod 500 a")
	if left, err := p.Apply(t.Context(), runtime.ApplyRequest{PlanRequest: runtime.PlanRequest{Prior: moved}}); left != nil || err != nil {
		t.Fatalf("deleting gave %+v, %v", left, err)
	}
	if gone, err := p.Read(t.Context(), resourceType, moved); gone != nil || err != nil {
		t.Errorf("after deleting: %+v, %v", gone, err)
	}
	if _, _, err := p.Start(t.Context(), moved); err == nil || !strings.Contains(err.Error(), "is gone") {
		t.Errorf("starting a deleted machine: %v", err)
	}
}

func TestRecoverFindsAnInterruptedCreate(t *testing.T) {
	p := newProvider(t, t.TempDir())
	if found, err := p.Recover(t.Context(), resourceType, "token"); found != nil || err != nil {
		t.Fatalf("before the create: %+v, %v", found, err)
	}
	object := create(t, p, "token")
	found, err := p.Recover(t.Context(), resourceType, "token")
	if err != nil || !found.Attributes.Equal(object.Attributes) {
		t.Fatalf("found %+v, %v", found, err)
	}
	output(t, connect(t, p, found), "true")
}

func TestServerLivesWhileItIsNeeded(t *testing.T) {
	dir := t.TempDir()
	p := newProvider(t, dir)
	object := create(t, p, "token")
	dialer, stopFirst, _ := p.Start(t.Context(), object)
	_, stopSecond, _ := p.Start(t.Context(), object)
	output(t, connect(t, newProvider(t, dir), object), "true") // a second run, while the port is taken
	stopFirst()
	stopFirst()
	conn, err := dialer.Dial(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	stopSecond()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := dialer.Dial(ctx, func(string) { cancel() }); err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("after the last stop: %v", err)
	}
}

func storedObject(id, host string) *runtime.Object {
	return &runtime.Object{
		Private: []byte(`{"host_key":"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=","login_key":"AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI="}`),
		Attributes: runtime.Map(
			runtime.Field{Key: "id", Value: runtime.String(id)},
			runtime.Field{Key: "host", Value: runtime.String(host)},
			runtime.Field{Key: "port", Value: runtime.Int(20001)},
		),
	}
}

func TestStoredFormat(t *testing.T) {
	const id = "lo-3c469e9d6c5875d3"
	p := newProvider(t, t.TempDir())
	if got := text(create(t, p, "token"), "id"); got != id {
		t.Fatalf("the id for a token is now %s", got)
	}
	output(t, connect(t, p, storedObject(id, "127.9.9.9")), "true")
	for _, damaged := range []*runtime.Object{storedObject("..", "127.9.9.9"), storedObject("", "127.9.9.9"), storedObject(id, "0.0.0.0")} {
		if _, err := p.Apply(t.Context(), runtime.ApplyRequest{PlanRequest: runtime.PlanRequest{Prior: damaged}}); err == nil {
			t.Errorf("deleted %q at %s", text(damaged, "id"), text(damaged, "host"))
		}
	}
}
