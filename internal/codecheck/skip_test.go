package codecheck

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

// .ci/test lists only the skips that go through internal/testenv/need, and fails only for those.
func TestEverySkipSaysWhatItNeeds(t *testing.T) {
	skips := map[string]*regexp.Regexp{
		".go":    regexp.MustCompile(`\b(?:[tbfm]|tb)\.Skip(?:f|Now)?\(`),
		".txtar": regexp.MustCompile(`(?m)^(?:\[\S+\] )*skip(?: '|$)`),
	}
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		pattern := skips[path.Ext(name)]
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || name == "internal/testenv/need"):
			return fs.SkipDir
		case pattern == nil:
			return nil
		}
		content, err := fs.ReadFile(root, name)
		if found := pattern.Find(content); found != nil {
			t.Errorf("%s has %q: use internal/testenv/need, or in a script the command need", name, found)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
