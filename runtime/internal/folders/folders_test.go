//go:build unix

package folders

import (
	"testing"

	"github.com/starprov/starprov/runtime/program"
)

func example() Set {
	return Of(&program.Program{
		Dir:          "/repo/deploy",
		Libraries:    map[string]string{"/repo/deploy/vendor/lib": "@lib"},
		Declarations: program.Declarations{NearbyPaths: []string{"/repo/app", "/etc"}},
	})
}

func TestNamedReplacesWholePathsOnly(t *testing.T) {
	for text, want := range map[string]string{
		"cd /repo/deploy; ls /repo/deploy/a":        "cd .; ls ./a",
		"/repo/deploy/vendor/lib/x '/repo/app'":     "@lib//x '../app'",
		"/repo/deploy2 /old/repo/deploy /etc/hosts": "/repo/deploy2 /old/repo/deploy /etc/hosts",
	} {
		if got := example().Named(text); got != want {
			t.Errorf("%q is named %q, want %q", text, got, want)
		}
	}
}

func TestPortable(t *testing.T) {
	for path, want := range map[string]string{"/repo/deploy/a": "a", "/repo/other/a": "../other/a", "/etc/hosts": "/etc/hosts"} {
		if got := example().Portable(path); got != want {
			t.Errorf("%q is %q, want %q", path, got, want)
		}
	}
}

func TestARecordedLibraryIsUsedWhileItIsThere(t *testing.T) {
	cached := Folder{t.TempDir(), "@lib/"}
	if got := example().Relocated(cached); got != cached {
		t.Errorf("got %v", got)
	}
	if got := example().Relocated(Folder{cached.Path + "/gone", "@lib/"}); got.Path != "/repo/deploy/vendor/lib" {
		t.Errorf("got %v", got)
	}
}
