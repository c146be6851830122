package sources

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/gitload"
)

// site is a project's folder, with a registry on loopback that has the module team/net/aws.
type site struct {
	t      *testing.T
	dir    string
	server *httptest.Server

	mu sync.Mutex
	// locations maps each version to where the registry says it is.
	locations map[string]string
	archives  map[string][]byte
	inBody    bool
	token     string
	requests  []string
}

const module = "team/net/aws"

func newSite(t *testing.T) *site {
	s := &site{t: t, dir: t.TempDir(), locations: map[string]string{}, archives: map[string][]byte{}}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(s.server.Close)
	t.Setenv("STARPROV_REGISTRY", s.server.URL)
	s.emptyCache()
	return s
}

func (s *site) emptyCache() { s.t.Setenv("STARPROV_CACHE_DIR", s.t.TempDir()) }

func (s *site) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r.URL.RequestURI())
	rest, isModule := strings.CutPrefix(r.URL.Path, "/api/"+module+"/")
	location := s.locations[strings.TrimSuffix(rest, "/download")]
	switch {
	case r.URL.Path == "/.well-known/terraform.json":
		fmt.Fprint(w, `{"modules.v1": "/api/", "login.v1": {"client": "x"}}`)
	case s.token != "" && r.Header.Get("Authorization") != "Bearer "+s.token:
		w.WriteHeader(http.StatusUnauthorized)
	case isModule && rest == "versions":
		var versions []string
		for version := range s.locations {
			versions = append(versions, fmt.Sprintf(`{"version": %q}`, version))
		}
		fmt.Fprintf(w, `{"modules": [{"versions": [%s]}]}`, strings.Join(versions, ","))
	case isModule && s.inBody:
		_ = json.NewEncoder(w).Encode(map[string]string{"location": location})
	case isModule:
		w.Header().Set("X-Terraform-Get", location)
		w.WriteHeader(http.StatusNoContent)
	case s.archives[r.URL.Path] != nil:
		_, _ = w.Write(s.archives[r.URL.Path])
	default:
		http.NotFound(w, r)
	}
}

func (s *site) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

// release offers a version whose main.tf holds text.
func (s *site) release(version, text string) {
	s.offer(version, "/files/"+version+".zip", zipOf(s.t, entry{name: "main.tf", text: text}, entry{name: "modules/a/main.tf", text: "inner " + text}))
}

func (s *site) offer(version, location string, archive []byte) {
	s.change(func() {
		s.locations[version] = location
		if a, err := split(strings.TrimPrefix(location, s.server.URL)); err == nil {
			s.archives[a.location] = archive
		}
	})
}

// read returns the main.tf of a module, as a new run finds it.
func (s *site) read(mode lockfile.Mode, source, version string) (string, error) {
	loader := Loader{Git: &gitload.Loader{Lock: lockfile.Open(s.dir, mode)}}
	found, err := loader.Open(s.t.Context(), Request{source, version})
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(found.Dir, found.Folder, "main.tf"))
	return string(text), err
}

func (s *site) want(mode lockfile.Mode, source, version, want string) {
	s.t.Helper()
	if got, err := s.read(mode, source, version); err != nil || got != want {
		s.t.Errorf("%s %s gave %q, %v; want %q", source, version, got, err, want)
	}
}

func (s *site) refuses(mode lockfile.Mode, source, version, want string) {
	s.t.Helper()
	_, err := s.read(mode, source, version)
	if got := fmt.Sprintf("%v; %s", err, hint.Of(err)); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
		s.t.Errorf("%s %s: got %s; want %q", source, version, got, want)
	}
}

type entry struct {
	name, text string
	mode       fs.FileMode
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func zipOf(t *testing.T, entries ...entry) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name}
		header.SetMode(e.mode | 0o644)
		file, err := writer.CreateHeader(header)
		check(t, err)
		_, err = file.Write([]byte(e.text))
		check(t, err)
	}
	check(t, writer.Close())
	return archive.Bytes()
}

func tarballOf(t *testing.T, entries ...entry) []byte {
	var archive bytes.Buffer
	packer := gzip.NewWriter(&archive)
	writer := tar.NewWriter(packer)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: int64(e.mode.Perm() | 0o644), Size: int64(len(e.text))}
		if e.mode&fs.ModeSymlink != 0 {
			header = &tar.Header{Name: e.name, Typeflag: tar.TypeSymlink, Linkname: e.text}
		}
		check(t, writer.WriteHeader(header))
		_, err := writer.Write([]byte(e.text)[:header.Size])
		check(t, err)
	}
	check(t, writer.Close(), packer.Close())
	return archive.Bytes()
}

// commit makes a repository's next commit, and moves the tag v1 there.
func commit(t *testing.T, dir, text string) {
	need.Program(t, "git")
	check(t, os.MkdirAll(filepath.Join(dir, "sub"), 0o777),
		os.WriteFile(filepath.Join(dir, "main.tf"), []byte(text), 0o666), os.WriteFile(filepath.Join(dir, "sub", "main.tf"), []byte("inner "+text), 0o666))
	git := exec.CommandContext(t.Context(), "sh", "-ec", "git init -q; git add -A; git -c user.name=t -c user.email=t@example.test commit -qm t; git tag -f v1")
	git.Dir = dir
	git.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1") // the user's settings may ask for signatures
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestAPinHoldsUntilItIsUpgraded(t *testing.T) {
	s := newSite(t)
	s.release("1.0.0", "one")
	s.release("v1.1.0", "two")
	s.release("1.2.0-rc1", "candidate")
	s.release("2.0.0", "next")
	s.refuses(lockfile.Frozen, module, "~> 1.0", "--frozen forbids")
	s.want(lockfile.Record, module, "~> 1.0", "two")
	s.release("1.3.0", "three")
	s.want(lockfile.Frozen, module+"//modules/a", "~> 1.0", "inner two")
	s.want(lockfile.Record, module, ">= 1.0", "two")
	s.emptyCache()
	s.want(lockfile.Frozen, module, "~> 1.0", "two")
	s.want(lockfile.Upgrade, module, "~> 1.0", "three")
	s.want(lockfile.Record, module, "1.0.0", "one")
	s.want(lockfile.Record, module, "1.2.0-rc1", "candidate")
	s.refuses(lockfile.Record, module, "> 2", "the newest is 2.0.0")
	s.refuses(lockfile.Record, module+"//modules/b", "1.0.0", "has no folder modules/b")
	s.refuses(lockfile.Record, "team/other/aws", "", "has no module team/other/aws")

	s.server.Close()
	s.want(lockfile.Frozen, module, "~> 1.0", "three")
	s.emptyCache()
	t.Setenv("STARPROV_REGISTRY", "off")
	s.refuses(lockfile.Record, module, "~> 1.0", "downloads are off")
}

func TestOtherFilesThanThosePinnedAreRefused(t *testing.T) {
	s := newSite(t)
	s.release("1.0.0", "one")
	s.want(lockfile.Record, module, "", "one")
	cached, _ := filepath.Glob(filepath.Join(os.Getenv("STARPROV_CACHE_DIR"), "modules/*/*/files/main.tf"))
	check(t, os.WriteFile(cached[0], []byte("edited"), 0o666))
	s.want(lockfile.Frozen, module, "", "one")

	s.release("1.0.0", "swapped")
	s.emptyCache()
	s.refuses(lockfile.Record, module, "", "but starprov.lock expects sha256:")
	s.want(lockfile.Upgrade, module, "", "swapped")
}

func TestEveryWayToPointAtTheFiles(t *testing.T) {
	s := newSite(t)
	repository := t.TempDir()
	commit(t, repository, "git")
	nested := tarballOf(t, entry{name: "./team-net-1a2b/real.tf", text: "tar"}, entry{"team-net-1a2b/main.tf", "real.tf", fs.ModeSymlink})
	s.offer("1.0.0", s.server.URL+"/tarball//*?z=a%2Fb&archive=tar.gz&a=1", nested)
	s.offer("2.0.0", "git::file://"+repository+"//sub?ref=v1", nil)
	s.offer("3.0.0", "../../../../../files/3.zip", nil)
	s.change(func() { s.archives["/files/3.zip"] = zipOf(t, entry{name: "main.tf", text: "zip"}) })
	s.offer("4.0.0", "s3::https://example.test/a.zip", nil)
	s.offer("5.0.0", "/page", []byte("<html>"))
	for _, inBody := range []bool{false, true} {
		s.change(func() { s.inBody = inBody })
		s.emptyCache()
		s.want(lockfile.Record, module, "1.0.0", "tar")
		s.want(lockfile.Record, module, "2.0.0", "inner git")
		s.want(lockfile.Record, module, "3.0.0", "zip")
		s.refuses(lockfile.Record, module, "4.0.0", "s3:: sources are not supported")
		s.refuses(lockfile.Record, module, "5.0.0", "is not a zip")
	}
	s.change(func() {
		if !slices.Contains(s.requests, "/tarball?z=a%2Fb&a=1") {
			t.Errorf("the archive's query was changed: %v", s.requests)
		}
	})
}

func TestTheTokenGoesOnlyToTheRegistry(t *testing.T) {
	s := newSite(t)
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(zipOf(t, entry{name: "main.tf", text: "token: " + r.Header.Get("Authorization")}))
	}))
	defer storage.Close()
	s.offer("1.0.0", storage.URL+"/a.zip", nil)
	s.offer("2.0.0", "/missing.zip?signature=hunter2", nil)
	s.change(func() { s.token = "hunter2" })
	s.refuses(lockfile.Record, module, "1.0.0", "set TF_TOKEN_127_0_0_1")
	t.Setenv("TF_TOKEN_127_0_0_1", "hunter2")
	s.want(lockfile.Record, module, "1.0.0", "token: ")
	s.refuses(lockfile.Record, module, "2.0.0", "404")
}

func TestAnArchiveWritesNothingOutsideItsFolder(t *testing.T) {
	s := newSite(t)
	outside := t.TempDir()
	cases := map[string][]entry{
		`"../x" is not a path inside`: {{name: "../x"}},
		`x" is not a path inside`:     {{name: outside + "/x"}},
		`\\x" is not a path inside`:   {{name: `..\x`}},
		"exists":                      {{name: "x"}, {name: "./x"}},
		// The link is left out, so neither it nor what follows leads anywhere.
		"no such file": {{"main.tf", outside, fs.ModeSymlink}, {"a", outside, fs.ModeSymlink}, {name: "a/x"}},
	}
	for i, want := range slices.Sorted(maps.Keys(cases)) {
		for j, pack := range []func(*testing.T, ...entry) []byte{zipOf, tarballOf} {
			version := fmt.Sprintf("%d.%d.0", i, j)
			s.offer(version, "/"+version, pack(t, cases[want]...))
			s.refuses(lockfile.Record, module, version, want)
		}
	}
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("%v was written", left)
	}
}

func TestRepackingKeepsTheHash(t *testing.T) {
	s := newSite(t)
	a, b := entry{name: "main.tf", text: "a"}, entry{"run.sh", "b", 0o755}
	s.offer("1.0.0", "/a", zipOf(t, a, b))
	s.want(lockfile.Record, module, "", "a")
	s.offer("1.0.0", "/a", tarballOf(t, b, a))
	s.emptyCache()
	s.want(lockfile.Frozen, module, "", "a")
}

func TestAModuleInGitIsPinnedAsALibraryIs(t *testing.T) {
	s := newSite(t)
	repository := t.TempDir()
	source := "git::file://" + repository
	commit(t, repository, "one")
	s.want(lockfile.Record, source+"?ref=v1", "", "one")
	commit(t, repository, "two")
	s.want(lockfile.Frozen, source+"//sub?ref=v1&depth=1", "", "inner one")
	s.want(lockfile.Upgrade, source+"?ref=v1//sub", "", "inner two")
	s.want(lockfile.Record, source, "", "two")
	s.refuses(lockfile.Record, source, "1.0", "only a module from a registry has a version")
}

func TestWhatASourceNames(t *testing.T) {
	for source, want := range map[string]string{
		"./a": "local", `..\a`: "local", ".": "local", "/srv/a": "local",
		"github.com/team/net":                             "git::https://github.com/team/net.git?ref=HEAD .",
		"github.com/team/net.git/a//b/?ref=v1+x":          "git::https://github.com/team/net.git?ref=v1+x a/b",
		"bitbucket.org/team/net?ref=feature%2Fa":          "git::https://bitbucket.org/team/net.git?ref=feature/a .",
		"git@example.test:team/net.git//a?ref=v1":         "git::git@example.test:team/net.git?ref=v1 a",
		"git::ssh://git@example.test:2222/net.git":        "git::ssh://git@example.test:2222/net.git?ref=HEAD .",
		"git::https://ci:hunter2@example.test/net.git//a": "git::https://example.test/net.git?ref=HEAD a",
		"team/net/aws//modules/a":                         "registry.opentofu.org/team/net/aws",
		"Example.test:8443/team/net/aws":                  "example.test:8443/team/net/aws",
		"git::https://example.test/a.git//../b":           "must stay inside",
		"git::ssh://example.test/a.git?sshkey=hunter2":    "takes only ref and depth",
		"git::https://example.test/a.git?ref=--upload":    "must be the name of a tag",
		"github.com/team":                                 "OWNER/NAME",
		"https://ci:hunter2@example.test/a.zip":           "a plain https:// source is not supported",
		"hg::http://example.test/a":                       "hg:: sources are not supported",
		"oci://example.test/a":                            "a plain oci:// source is not supported",
		"modules/net":                                     "is not a local folder",
		"a/b/c/d":                                         "is not a local folder",
		"team/../aws":                                     "is not a local folder",
		"":                                                "is not a local folder",
	} {
		if got := describe(source); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}

func describe(source string) string {
	a, err := split(source)
	switch name, isListed := a.listed(); {
	case IsLocal(source):
		return "local"
	case err == nil && a.isGit():
		repository, folder, err := a.repository()
		if err != nil {
			return err.Error()
		}
		return repository.Name() + " " + folder
	case err == nil && isListed:
		return name.full()
	}
	return cmp.Or(err, a.unsupported()).Error()
}
