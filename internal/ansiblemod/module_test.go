package ansiblemod

import (
	"cmp"
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/ansibletest"
	"github.com/starprov/starprov/internal/testenv/need"
)

func TestImportsOf(t *testing.T) {
	for source, want := range map[string]string{
		"import a.b, c as d":                      "a.b c as d",
		"    from a.b import c  # d":              "a.b a.b.c",
		"from ..utils import (\n x, # y (z)\n w)": "p.utils p.utils.x p.utils.w",
		"from . import x, \\\n y":                 "p.q p.q.x p.q.y",
		"from a \\\n import b\nimportant = 1":     "a a.b",
		"from ....far import x":                   "far far.x",
	} {
		if got := strings.Join(importsOf("p/q/m.py", source), " "); got != want {
			t.Errorf("%q imports %q, want %q", source, got, want)
		}
	}
}

// ansible-doc is the oracle for which arguments a module has, with their types, choices and aliases.
func TestOptionsAreThoseOfAnsibleDoc(t *testing.T) {
	bin := ansibletest.Bin(t)
	t.Setenv("PATH", bin)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("LC_ALL", "C.UTF-8")
	names := []string{"ansible.builtin.lineinfile", "ansible.builtin.uri", "ansible.posix.mount", "community.general.ini_file", "community.postgresql.postgresql_user"}
	if need.IsFull() {
		names = runnableModules(t, builtin, "ansible.posix", "community.general")
	}
	output, err := exec.Command(filepath.Join(bin, "ansible-doc"), append([]string{"--json"}, names...)...).Output()
	var oracle map[string]struct {
		Doc struct {
			Options map[string]struct {
				Type     string
				Required bool
				Aliases  []string
			}
		}
	}
	if err := cmp.Or(err, json.Unmarshal(output, &oracle)); err != nil || len(oracle) != len(names) {
		t.Fatalf("ansible-doc described %d of %d modules: %v", len(oracle), len(names), err)
	}
	for name, described := range oracle {
		module, err := Lookup(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		want := described.Doc.Options
		delete(want, "free_form")
		if got, want := slices.Sorted(maps.Keys(module.Options)), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
			t.Errorf("%s has the options %v, want %v", name, got, want)
			continue
		}
		for key, option := range want {
			got := module.Options[key]
			if got.Type != option.Type || got.Required != option.Required || !slices.Equal(got.Aliases, option.Aliases) {
				t.Errorf("%s of %s is %+v, want %+v", key, name, got, option)
			}
		}
	}
	t.Logf("compared %d modules", len(names))
}

func runnableModules(t *testing.T, collections ...string) []string {
	in, err := Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, collection := range collections {
		paths, _ := filepath.Glob(in.pluginPath(collection, "modules", "[a-z]*") + ".py")
		for _, path := range paths {
			name := collection + "." + strings.TrimSuffix(filepath.Base(path), ".py")
			if _, err := in.module(name); err == nil {
				names = append(names, name)
			} else if !strings.Contains(err.Error(), "controller") {
				t.Error(err)
			}
		}
	}
	return names
}
