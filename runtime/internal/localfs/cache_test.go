package localfs

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestBuildThatKeepsSizeAndTimeIsNoticed(t *testing.T) {
	name := filepath.Join(t.TempDir(), "artifact")
	var cache Cache
	build := func(content string) [32]byte {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		} else if err := os.Chtimes(name, time.Time{}, time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
		cache.Touched()
		tree, err := cache.Recent(t.Context(), name, nil)
		if err != nil {
			t.Fatal(err)
		}
		return tree.Digest
	}
	if first, second, third := build("one"), build("two"), build("one"); first == second || first != third {
		t.Fatalf("the digests are %x, %x and %x", first, second, third)
	}
}
