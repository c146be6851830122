package tfplugin_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

// The tests share these, to build the fake provider and to ask for each schema only once.
var sharedMirror, sharedCache string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tfplugin-")
	sharedMirror, sharedCache = filepath.Join(dir, "mirror"), filepath.Join(dir, "cache")
	if err == nil {
		err = providertest.BuildFake(sharedMirror)
	}
	// Nothing of the user's own is searched, and nothing is downloaded unless a test names a registry.
	err = errors.Join(err, os.Setenv("STARPROV_REGISTRY", "off"), os.Unsetenv("TF_PLUGIN_CACHE_DIR"),
		os.Setenv("HOME", dir), os.Setenv("XDG_DATA_HOME", dir), os.Setenv("XDG_DATA_DIRS", dir))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := leak.Run(m)
	os.RemoveAll(dir)
	os.Exit(status)
}

// client drives one provider as the runtime does.
type client struct {
	runtime.Provider
	t    *testing.T
	dir  string
	kind string

	mu       sync.Mutex
	warnings []string
}

func open(t *testing.T, dir, source, version string) *client {
	t.Helper()
	mirror := sharedMirror
	if source != providertest.Fake {
		mirror = providertest.RealMirror(t)
	}
	c := &client{t: t, dir: dir, kind: "fake_thing"}
	factory := tfplugin.Factory(tfplugin.Options{PluginDirs: []string{mirror}, CacheDir: sharedCache})
	var err error
	c.Provider, err = factory(t.Context(), runtime.ProviderRequest{Source: source, Version: version, Dir: dir, Warn: func(d *runtime.Diagnostic) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.warnings = append(c.warnings, d.Summary)
	}})
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

func openFake(t *testing.T, dir, version string) *client {
	t.Helper()
	c := open(t, dir, providertest.Fake, version)
	check(t, c.Configure(t.Context(), parse(`{"dir": "cloud"}`)))
	return c
}

// parse reads JSON in which "?" is unknown, and a string that starts with "!" is secret.
func parse(text string) runtime.Value {
	var v runtime.Value
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		panic(text + ": " + err.Error())
	}
	return schema.Rewrite(v, func(part runtime.Value) runtime.Value {
		if rest, secret := strings.CutPrefix(part.AsString(), "!"); secret {
			return runtime.String(rest).Secret()
		} else if rest == "?" {
			return runtime.Unknown()
		}
		return part
	})
}

func (c *client) request(prior *runtime.Object, arguments string, ignore ...string) runtime.PlanRequest {
	return runtime.PlanRequest{Type: c.kind, Prior: prior, Arguments: parse(arguments), IgnoreChanges: ignore}
}

func (c *client) plan(prior *runtime.Object, arguments string, ignore ...string) *runtime.Proposal {
	c.t.Helper()
	proposal, err := c.Plan(c.t.Context(), c.request(prior, arguments, ignore...))
	check(c.t, err)
	return proposal
}

func (c *client) tryApply(prior *runtime.Object, arguments string, ignore ...string) (*runtime.Object, error) {
	request := c.request(prior, arguments, ignore...)
	proposal, err := c.Plan(c.t.Context(), request)
	if err != nil {
		return nil, err
	}
	return c.Apply(c.t.Context(), runtime.ApplyRequest{PlanRequest: request, Proposal: proposal})
}

func (c *client) apply(prior *runtime.Object, arguments string, ignore ...string) *runtime.Object {
	c.t.Helper()
	object, err := c.tryApply(prior, arguments, ignore...)
	check(c.t, err)
	return object
}

func (c *client) read(prior *runtime.Object) *runtime.Object {
	c.t.Helper()
	object, err := c.Read(c.t.Context(), c.kind, prior)
	check(c.t, err)
	return object
}

func (c *client) delete(prior *runtime.Object) (*runtime.Object, error) {
	return c.Apply(c.t.Context(), runtime.ApplyRequest{PlanRequest: runtime.PlanRequest{Type: c.kind, Prior: prior}})
}

func (c *client) wantSettled(object *runtime.Object, arguments string, ignore ...string) {
	c.t.Helper()
	for _, prior := range []*runtime.Object{object, c.read(object)} {
		if proposal := c.plan(prior, arguments, ignore...); proposal.Changed {
			c.t.Errorf("a change is planned\nfrom %s\n  to %s", prior.Attributes, proposal.Attributes)
		}
	}
}

// fault tells the fake provider how to fail for one thing.
func (c *client) fault(name, words string) {
	c.t.Helper()
	path := filepath.Join(c.dir, "cloud", name+".fault")
	check(c.t, os.WriteFile(path+".new", []byte(words), 0o644))
	check(c.t, os.Rename(path+".new", path))
}

func (c *client) cloudFile(name string) string {
	data, _ := os.ReadFile(filepath.Join(c.dir, "cloud", name))
	return string(data)
}

func (c *client) awaitCall(call string, times int) {
	c.t.Helper()
	await(c.t, call, func() bool { return strings.Count(c.cloudFile("calls"), call+"\n") >= times })
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks an error as it is shown, hints included.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	var shown string
	for _, diagnostic := range runtime.Diagnostics(err) {
		shown += diagnostic.Error() + "\n"
	}
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			t.Errorf("the error lacks %q:\n%s", part, shown)
		}
	}
}

func want[T any](t *testing.T, got T, text string) {
	t.Helper()
	if fmt.Sprint(got) != text {
		t.Errorf("got  %v\nwant %s", got, text)
	}
}
