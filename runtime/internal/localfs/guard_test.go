package localfs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime/program"
)

// checkout is a folder with one source, "site", that a plan has seen.
type checkout struct {
	t      *testing.T
	source Source
	files  Cache
	guard  *Guard
}

func newCheckout(t *testing.T, saved bool, writers Writers) *checkout {
	c := &checkout{t: t, source: Source{Path: filepath.Join(t.TempDir(), "site"), Name: "site"}, guard: &Guard{}}
	if err := os.Mkdir(c.source.Path, 0o755); err != nil {
		t.Fatal(err)
	}
	c.write("a", "reviewed")
	c.write("b", "reviewed")
	c.guard.Show(c.source, c.scan(), writers)
	if saved {
		listings := c.guard.Listings("salt", nil)
		c.guard = &Guard{}
		c.guard.Follow(NewReview("salt", listings))
	}
	return c
}

func (c *checkout) write(name, text string) {
	if err := os.WriteFile(filepath.Join(c.source.Path, name), []byte(text), 0o644); err != nil {
		c.t.Fatal(err)
	}
}

func (c *checkout) scan() *Tree {
	c.files.Touched()
	tree, err := c.files.Scan(c.t.Context(), c.source.Path, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	return tree
}

func (c *checkout) begin(writers Writers) {
	c.guard.Show(c.source, c.scan(), writers)
	c.guard.Begin(c.t.Context(), &c.files, nil)
}

func (c *checkout) work(rank Writers, product string, do func()) {
	defer c.guard.Working(rank, product)()
	do()
}

func (c *checkout) expect(after Writers, refused string) {
	c.t.Helper()
	err := c.guard.Check(c.source, c.scan(), after)
	if (err == nil) != (refused == "") || err != nil && !strings.HasPrefix(err.Error(), refused+" ") {
		c.t.Fatalf("got the error %v; want a refusal of %q", err, refused)
	}
}

func TestFileIsUsedAsReviewedOrAsTheRunWroteIt(t *testing.T) {
	for _, saved := range []bool{false, true} {
		c := newCheckout(t, saved, LocalWork)
		c.write("a", "edited after review")
		c.begin(LocalWork)
		c.work(LocalWork, "", func() { c.write("c", "built") })
		c.expect(LocalWork, "site/a")
		c.work(LocalWork, "", func() { c.write("a", "built") })
		c.expect(LocalWork, "")
		c.expect(NoWriter, "site/a")
	}
}

func TestEditBetweenStepsIsNotTheRunsOwn(t *testing.T) {
	need.That(t, hasChangeTimes, "a system that keeps change times")
	c := newCheckout(t, true, LocalWork)
	c.begin(LocalWork)
	c.work(LocalWork, "", func() {})
	time.Sleep(2 * fineTick)
	c.write("a", "edited meanwhile")
	time.Sleep(2 * fineTick)
	c.work(LocalWork, "", func() {})
	c.expect(LocalWork, "site/a")
}

func TestSavedPlanTrustsNoRemoteWorkAndADownloadOnlyWithItsOwnFile(t *testing.T) {
	need.That(t, hasChangeTimes, "a system that keeps change times")
	c := newCheckout(t, true, LocalWork)
	c.begin(LocalWork)
	c.work(LocalWork, filepath.Join(c.source.Path, "a"), func() { c.write("a", "downloaded") })
	c.expect(LocalWork, "")
	c.work(RemoteWork, "", func() { c.write("b", "edited meanwhile") })
	c.expect(LocalWork, "site/b")
}

func TestFolderThatTheRunMovedOrLinkedIntoPlaceIsItsOwn(t *testing.T) {
	for _, place := range []func(from, to string) error{os.Rename, os.Symlink} {
		c, other := newCheckout(t, true, LocalWork), newCheckout(t, false, NoWriter)
		other.write("a", "made before the run")
		c.begin(LocalWork)
		time.Sleep(2 * fineTick)
		c.work(LocalWork, "", func() {
			if err := errors.Join(os.RemoveAll(c.source.Path), place(other.source.Path, c.source.Path)); err != nil {
				t.Fatal(err)
			}
		})
		c.expect(LocalWork, "")
	}
}

func TestFileThatIsMissingSinceTheReviewIsRefused(t *testing.T) {
	c := newCheckout(t, true, NoWriter)
	if err := os.Remove(filepath.Join(c.source.Path, "b")); err != nil {
		t.Fatal(err)
	}
	c.begin(NoWriter)
	if stale := c.guard.Stale(); !slices.Equal(stale, []string{"site"}) {
		t.Errorf("stale: %v", stale)
	}
	c.expect(NoWriter, "site")
}

func TestCandidatesHoldTheOwnFolderAndMentionedFilesAndTheFoldersOfIncompletePaths(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"app.conf", "conf/a.ini", "lib/own.sh", "unnamed"} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, source := range Candidates(&program.Program{Dir: dir, Sources: map[string]program.Source{
		"main.star":    {Text: `f("app.conf", 'conf/site-%s.ini', ".", "..", "/", "missing")`},
		"lib/lib.star": {Text: `path("own.sh")`},
	}}) {
		got = append(got, source.Path)
	}
	want := []string{dir, filepath.Join(dir, "app.conf"), filepath.Join(dir, "conf"), filepath.Join(dir, "lib", "own.sh")}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v\nwant %v", got, want)
	}
}
