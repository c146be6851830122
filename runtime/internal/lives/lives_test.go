package lives

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// regional is a provider that finds objects only in the region "west", and cannot look in "down".
type regional struct {
	provider.Provider
	region string
}

func (r *regional) Configure(_ context.Context, config value.Value) error {
	r.region = config.AsString()
	return nil
}

func (r *regional) Read(_ context.Context, _ string, prior *provider.Object) (*provider.Object, error) {
	switch r.region {
	case "west":
		return prior, nil
	case "down":
		return nil, errors.New("no answer")
	}
	return nil, nil
}

// newStore returns an empty store for the script in dir, and the warnings that it gives.
func newStore(dir string) (*Store, *[]error) {
	records, _ := record.Load(&state.Snapshot{})
	secrets, _ := vault.New(records.Table, nil)
	start := func(context.Context, provider.ProviderRequest) (provider.Provider, error) { return &regional{}, nil }
	var warnings []error
	return &Store{
		Records: records,
		Codec:   codec.New(records.Table, secrets, dir),
		Secrets: secrets,
		Plugins: &plugins.Set{Others: start},
		Warn:    func(warning error) { warnings = append(warnings, warning) },
	}, &warnings
}

func (s *Store) in(region string) *plugins.Bound {
	return s.Plugins.Get("cloud", &program.ProviderConfig{Source: "cloud"}).Bind(value.String(region))
}

func TestAnObjectIsGoneOnlyIfItsEarlierConfigurationMissesItToo(t *testing.T) {
	for _, c := range []struct {
		recorded, now           string
		gone, elsewhere, warned bool
	}{
		{recorded: "west", now: "west"},
		{recorded: "west", now: "east", elsewhere: true},
		{recorded: "east", now: "east", gone: true},
		{recorded: "north", now: "east", gone: true},
		{recorded: "down", now: "east", gone: true, warned: true},
	} {
		s, warnings := newStore("")
		l := s.Records.Begin("cloud_vm.a")
		l.Refreshed = false
		s.RecordProvider(l, s.in(c.recorded))
		err := s.Refresh(t.Context(), l, s.in(c.now), nil, false)
		if err != nil || l.Gone != c.gone || (l.Home != nil) != c.elsewhere || (len(*warnings) > 0) != c.warned {
			t.Errorf("%+v: %+v, %v, %v", c, l, *warnings, err)
		}
	}
}

func TestARecordInDoubtIsReadEvenWithTrust(t *testing.T) {
	for intent, wantRead := range map[plan.Action]bool{"": false, plan.Delete: true} {
		s, _ := newStore("")
		l := s.Records.Begin("cloud_vm.a")
		l.Refreshed, l.Intent = false, intent
		s.RecordProvider(l, s.in("east"))
		if err := s.Refresh(t.Context(), l, s.in("east"), nil, true); err != nil || l.Gone != wantRead {
			t.Errorf("with the intent %q: gone is %v, %v", intent, l.Gone, err)
		}
	}
}

func TestAnUnansweredCreationSaysWhatToLookFor(t *testing.T) {
	s, warnings := newStore("")
	l := s.Records.Begin("cloud_vm.a")
	l.Attributes = s.Codec.Encode(value.Map(value.Field{Key: "name", Value: value.String("web")}))
	err := s.Recover(t.Context(), l, s.in("west"))
	if got := fmt.Sprint(*warnings); err != nil || s.Records.Holds(l.Address) || !strings.Contains(got, `name = "web"`) {
		t.Errorf("%v, with the warnings %s", err, got)
	}
}

func scriptIn(dir string) Script {
	return Script{Dir: dir, Folders: folders.Of(&program.Program{Dir: dir}), Kinds: steps.NewTable(nil)}
}

func TestDestroyStepsRunFromStateInAnotherCheckout(t *testing.T) {
	here, there := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(here, "bye.sh"), []byte("echo bye"), 0o644); err != nil {
		t.Fatal(err)
	}
	script := scriptIn(here)
	arguments := value.Map(value.Field{Key: "script", Value: value.String("bye.sh")}, value.Field{Key: "cwd", Value: value.Path(here)})
	declared, err := script.Kinds[program.LocalExec].Decode(diag.Pos{}, arguments, script.Folders)
	if err := errors.Join(err, declared.FindSource(t.Context(), new(localfs.Cache).Scan)); err != nil {
		t.Fatal(err)
	}
	s, _ := newStore(here)
	stored, err := s.DestroyRecords([]*steps.Step{declared}, script)
	if err != nil {
		t.Fatal(err)
	}
	l := s.Records.Begin("null_resource.a")
	l.SetTask("first", &record.Task{Index: 0, Destroy: stored})
	l.SetTask("plain", &record.Task{Index: 1})
	l.SetTask("last", &record.Task{Index: 2, Destroy: stored})

	tasks, err := s.DestroyTasks(l, scriptIn(there))
	if err != nil || len(tasks) != 2 || tasks[0].Name != "last" {
		t.Fatalf("%+v, %v", tasks, err)
	}
	st := tasks[0].Steps[0]
	content, err := steps.ReadEntry(st.Tree.Entries[0])
	if cwd := st.Arguments.Get("cwd").AsString(); err != nil || string(content) != "echo bye" || cwd != there || !st.OnDestroy {
		t.Errorf("it runs %q in %s (%v)", content, cwd, err)
	}
}
