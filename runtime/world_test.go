package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/starlarkapi"
)

// world is a cloud and its hosts, in memory. It serves provider("fake"), whose fake.box is updated
// when its size or links change and replaced when its image does, and it stands in for ssh(...).
type world struct {
	t      *testing.T
	dir    string
	store  state.Store
	inputs []starlarkapi.Input

	mu     sync.Mutex
	boxes  map[string]runtime.Value
	made   int
	log    []string
	events []runtime.Event
	// failWhen, if not nil, says which entries of the log fail.
	failWhen func(entry string) bool
	// crashOver is the label of a box that cannot be read.
	crashOver string
	// during, if not nil, is called inside each effect.
	during func(entry string)
}

func newWorld(t *testing.T) *world {
	return &world{t: t, dir: t.TempDir(), store: state.NewMemory(), boxes: map[string]runtime.Value{}}
}

func (w *world) write(name, text string) {
	w.t.Helper()
	if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o644); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) program(script string) *runtime.Program {
	w.t.Helper()
	w.write("main.star", "fake = provider(\"fake\")\n"+script)
	program, err := starlarkapi.Evaluate(w.t.Context(), filepath.Join(w.dir, "main.star"), starlarkapi.Options{Inputs: w.inputs})
	if err != nil {
		w.t.Fatalf("%v\n%s", err, script)
	}
	return program
}

func (w *world) options(options runtime.Options) runtime.Options {
	options.Providers = map[string]runtime.ProviderFactory{
		"fake": func(context.Context, runtime.ProviderRequest) (runtime.Provider, error) { return &cloud{world: w}, nil },
	}
	options.Communicators = map[string]runtime.Communicator{
		"ssh": func(arguments runtime.Value) (comm.Dialer, error) {
			return host{w, arguments.Get("host").AsString()}, nil
		},
	}
	options.Events = func(event runtime.Event) { w.events = append(w.events, event) }
	return options
}

func (w *world) tryApply(script string, options runtime.Options) (*runtime.Result, error) {
	w.log, w.events = nil, nil
	return runtime.Apply(w.t.Context(), w.program(script), w.store, w.options(options))
}

// apply applies a script, which must succeed and leave nothing to do, and returns the log.
func (w *world) apply(script string) string {
	w.t.Helper()
	if result, err := w.tryApply(script, runtime.Options{}); err != nil {
		w.t.Fatalf("apply: %v\n%s\n%s", err, failuresOf(result), script)
	}
	if left := w.plan(script, runtime.Options{}); left != "" {
		w.t.Fatalf("the plan after an apply is not empty: %s\n%s", left, script)
	}
	return strings.Join(w.log, "; ")
}

func failuresOf(result *runtime.Result) string {
	if result == nil {
		return ""
	}
	var text strings.Builder
	for _, failure := range result.Failed {
		fmt.Fprintf(&text, "%s: %v\n", failure.Address, failure.Diagnostic)
	}
	for _, change := range result.LeftOver {
		fmt.Fprintf(&text, "left over: %s %s\n", change.Action, change.Address)
	}
	return text.String()
}

func (w *world) tryPlan(script string, options runtime.Options) (*runtime.Plan, error) {
	return runtime.MakePlan(w.t.Context(), w.program(script), w.store, w.options(options))
}

// plan returns a plan as "action address; ...".
func (w *world) plan(script string, options runtime.Options) string {
	w.t.Helper()
	plan, err := w.tryPlan(script, options)
	if err != nil {
		w.t.Fatalf("plan: %v\n%s", err, script)
	}
	var entries []string
	for _, change := range plan.Changes {
		entries = append(entries, string(change.Action)+" "+change.Address)
	}
	for _, output := range plan.Outputs {
		entries = append(entries, "output "+output.Path)
	}
	return strings.Join(entries, "; ")
}

func (w *world) stored() string {
	snapshot, err := w.store.Load(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	var text strings.Builder
	for key, record := range snapshot.Records {
		fmt.Fprintf(&text, "%s %s\n", key, record)
	}
	return text.String()
}

func (w *world) effect(entry string) error {
	w.mu.Lock()
	w.log = append(w.log, entry)
	fails, during := w.failWhen != nil && w.failWhen(entry), w.during
	w.mu.Unlock()
	if during != nil {
		during(entry)
	}
	if fails {
		return errors.New("made to fail")
	}
	return nil
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got:  %s\nwant: %s", got, want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v\nwant one with %q", err, part)
		}
	}
}

// cloud sees only the boxes of its region.
type cloud struct {
	*world
	region runtime.Value
}

var boxArguments = []string{"label", "image", "size", "links"}

func (*cloud) Schema(context.Context, runtime.ResourceType) (*runtime.Schema, error) {
	return &runtime.Schema{Attributes: append([]string{"id", "ip"}, boxArguments...)}, nil
}
func (*cloud) Validate(context.Context, runtime.ResourceType, runtime.Value) error { return nil }
func (*cloud) Close() error                                                        { return nil }

func (c *cloud) Configure(_ context.Context, config runtime.Value) error {
	c.region = config.Get("region")
	return nil
}

func (c *cloud) Read(_ context.Context, _ string, prior *runtime.Object) (*runtime.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if prior.Attributes.Get("label").AsString() == c.crashOver && c.crashOver != "" {
		return nil, fmt.Errorf("crashed: %w", runtime.ErrNoAnswer)
	}
	if box, ok := c.boxes[prior.Attributes.Get("id").AsString()]; ok && string(prior.Private) == c.region.AsString() {
		return &runtime.Object{Attributes: box, Private: prior.Private}, nil
	}
	return nil, nil
}

func box(id, arguments runtime.Value) runtime.Value {
	fields := []runtime.Field{{Key: "id", Value: id}, {Key: "ip", Value: id}}
	for _, name := range boxArguments {
		fields = append(fields, runtime.Field{Key: name, Value: arguments.Get(name)})
	}
	return runtime.Map(fields...)
}

func (cloud) Plan(_ context.Context, request runtime.PlanRequest) (*runtime.Proposal, error) {
	if request.Prior == nil {
		return &runtime.Proposal{Object: runtime.Object{Attributes: box(runtime.Unknown(), request.Arguments)}, Changed: true}, nil
	}
	prior := request.Prior.Attributes
	proposal := &runtime.Proposal{Object: runtime.Object{Attributes: box(prior.Get("id"), request.Arguments), Private: request.Prior.Private}}
	if proposal.Changed = !proposal.Attributes.Equal(prior); !prior.Get("image").Equal(request.Arguments.Get("image")) {
		proposal.Replace = []string{"image"}
	}
	return proposal, nil
}

func (c *cloud) Apply(_ context.Context, request runtime.ApplyRequest) (*runtime.Object, error) {
	if request.Proposal == nil {
		id := request.Prior.Attributes.Get("id").AsString()
		if string(request.Prior.Private) != c.region.AsString() {
			return nil, errors.New("it is in another region")
		} else if err := c.effect("delete " + id); err != nil {
			return nil, err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.boxes, id)
		return nil, nil
	}
	verb, id := "update", request.Proposal.Attributes.Get("id").AsString()
	if request.Prior == nil {
		c.mu.Lock()
		c.made++
		verb, id = "create", fmt.Sprintf("%s#%d", request.Arguments.Get("label").AsString(), c.made)
		c.mu.Unlock()
	}
	if err := c.effect(verb + " " + id); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.boxes[id] = box(runtime.String(id), request.Arguments)
	return &runtime.Object{Attributes: c.boxes[id], Private: []byte(c.region.AsString())}, nil
}

// host logs each command and file. A command's output is its own text.
type host struct {
	*world
	name string
}

func (h host) Dial(context.Context, func(string)) (comm.Conn, error) { return h, nil }
func (host) Platform() comm.Platform                                 { return comm.Unix }
func (host) Close() error                                            { return nil }

func (h host) Run(_ context.Context, command comm.Command) (int, error) {
	text := strings.Join(slices.Concat(command.Lines, []string{string(command.Script)}), "")
	if _, _ = io.WriteString(command.Stdout, text+"\n"); h.effect(h.name+": "+text) != nil {
		return 1, nil
	}
	return 0, nil
}

func (h host) Upload(_ context.Context, up comm.Upload) (comm.Transfer, error) {
	if up.Entries[0].Mode.IsDir() {
		return comm.Transfer{Copied: len(up.Entries)}, h.effect(h.name + ": " + up.Destination + "/")
	}
	content, err := up.Entries[0].Open()
	if err != nil {
		return comm.Transfer{}, err
	}
	defer content.Close()
	data, _ := io.ReadAll(io.NewSectionReader(content, 0, up.Entries[0].Size))
	return comm.Transfer{Copied: 1}, h.effect(fmt.Sprintf("%s: %s=%s", h.name, up.Destination, data))
}

func (h host) Download(_ context.Context, down comm.Download) (comm.Transfer, error) {
	return comm.Transfer{Copied: 1}, errors.Join(h.effect(h.name+": get "+down.Source), os.WriteFile(down.Destination, nil, 0o600))
}

func eventIndex(events []runtime.Event, kind runtime.EventKind, address string) int {
	return slices.IndexFunc(events, func(event runtime.Event) bool { return event.Kind == kind && event.Address == address })
}
