package source

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/fstest"
)

func TestNamesAreTheSameInEveryCheckout(t *testing.T) {
	root := t.TempDir()
	files := &Files{Dir: filepath.Join(root, "project")}
	files.AddLibrary(&Library{Name: "@outer", Dir: filepath.Join(root, "lib")})
	files.AddLibrary(&Library{Name: "@inner", Dir: filepath.Join(root, "lib", "inner")})
	for path, want := range map[string]string{
		"a/../b.star":         "b.star",
		"../near/c.star":      "../near/c.star",
		"../lib/d.star":       "@outer//d.star",
		"../lib/inner/e.star": "@inner//e.star",
	} {
		if got := files.NameOf(files.Locate(path)); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestReadingALibrary(t *testing.T) {
	files := &Files{Dir: t.TempDir()}
	library := files.AddLibrary(&Library{Name: "@lib", Dir: files.Dir, Files: fstest.MapFS{"dir/a": {Data: []byte("12345")}}})
	if content, err := files.Read(files.Locate("dir/a"), 5); string(content) != "12345" || err != nil {
		t.Errorf("got %q, %v", content, err)
	}
	if _, err := files.Read(files.Locate("dir/a"), 4); !errors.Is(err, ErrTooLarge) {
		t.Errorf("past the limit: got %v", err)
	}
	if _, err := files.Read(files.Locate("dir"), 5); !errors.Is(err, errNotAFile) {
		t.Errorf("a folder: got %v", err)
	}
	if (Location{Path: filepath.Dir(files.Dir), Library: library}).CheckInside() == nil {
		t.Error("a path out of the library was allowed")
	}
}
