package gitload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
)

// repository is a temporary bare repository, used for one fetch.
type repository struct {
	dir    string
	source Source
}

const fetchedRef = "refs/starprov/fetched"

var commitPrefix = lazyre.New(`^[0-9a-f]{7,64}$`)

// fetch gets the pinned commit, or else the source's ref, and returns the commit's id.
func (r repository) fetch(ctx context.Context, pinned string) (string, error) {
	want := cmp.Or(pinned, r.source.Ref)
	commit, err := r.fetchAs(ctx, want, len(want) == 64 && commitPrefix().MatchString(want))
	if saysAny(err, "mismatched algorithms") {
		commit, err = r.fetchAs(ctx, want, true)
	}
	switch {
	case errors.Is(err, errNoSuchRef) && pinned != "":
		return "", comm.WithHint(fmt.Errorf("%s no longer has commit %s, which %s pins", r.source.URL, pinned, lockfile.Name),
			"its history was rewritten; `starprov lock --upgrade` pins what "+r.source.Ref+" names now")
	case errors.Is(err, errNoSuchRef):
		return "", comm.WithHint(fmt.Errorf("%s has no tag, branch or commit %q", r.source.URL, want),
			runtime.DidYouMean(want, r.remoteRefs(ctx)))
	case err != nil:
		err = fmt.Errorf("cannot fetch %s: %w", r.source.URL, err)
		return "", comm.WithHint(err, cmp.Or(comm.Hint(err), "check that `git ls-remote "+r.source.URL+"` works here without asking anything"))
	}
	return commit, nil
}

var errNoSuchRef = errors.New("no such ref")

func (r repository) fetchAs(ctx context.Context, want string, sha256 bool) (string, error) {
	if err := r.create(ctx, sha256); err != nil {
		return "", err
	}
	refspec := want + ":" + fetchedRef
	err := r.download(ctx, "--depth=1", refspec)
	if saysAny(err, "does not support shallow") {
		err = r.download(ctx, "--force", refspec)
	}
	if err == nil {
		return r.commitOf(ctx, fetchedRef)
	}
	if !saysAny(err, "couldn't find remote ref", "not our ref", "unadvertised object") {
		return "", err
	}
	if !commitPrefix().MatchString(want) {
		return "", errNoSuchRef
	}
	// A short id, or a server that hands out only the tips of its refs, needs the whole history.
	if err := r.download(ctx, "--force", "refs/heads/*:refs/starprov/heads/*", "refs/tags/*:refs/starprov/tags/*"); err != nil {
		return "", err
	}
	return r.commitOf(ctx, want)
}

func (r repository) create(ctx context.Context, sha256 bool) error {
	if err := os.RemoveAll(r.dir); err != nil {
		return err
	}
	format := "--object-format=sha1"
	if sha256 {
		format = "--object-format=sha256"
	}
	_, err := r.output(ctx, "init", "--quiet", "--bare", "--template=", format)
	return err
}

func (r repository) download(ctx context.Context, option string, refspecs ...string) error {
	arguments := []string{"fetch", "--progress", "--no-tags", "--no-recurse-submodules", option, "--", r.source.fetchURL}
	_, err := r.output(ctx, append(arguments, refspecs...)...)
	return err
}

func (r repository) commitOf(ctx context.Context, revision string) (string, error) {
	commit, err := r.output(ctx, "rev-parse", "--verify", revision+"^{commit}")
	if saysAny(err, "Needed a single revision") {
		return "", errNoSuchRef
	}
	return strings.TrimSpace(commit), err
}

// remoteRefs lists the names of the server's tags and branches, as far as it tells.
func (r repository) remoteRefs(ctx context.Context) (names []string) {
	listing, _ := r.output(ctx, "ls-remote", "--refs", "--tags", "--heads", "--", r.source.fetchURL)
	for line := range strings.Lines(listing) {
		if parts := strings.SplitN(strings.TrimSpace(line), "/", 3); len(parts) == 3 {
			names = append(names, parts[2])
		}
	}
	return names
}

// saysAny looks at git's words, which are in English because of how it is run.
func saysAny(err error, phrases ...string) bool {
	for _, phrase := range phrases {
		if err != nil && strings.Contains(err.Error(), phrase) {
			return true
		}
	}
	return false
}
