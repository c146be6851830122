package tfplugin_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/runtime/tfplugin"
)

const platform = goruntime.GOOS + "_" + goruntime.GOARCH

// registry serves the fake provider. Its packages hold a script that runs the real thing.
type registry struct {
	*providertest.Registry
	t *testing.T
}

func newRegistry(t *testing.T) *registry {
	program := "#!/bin/sh\nexec " + providertest.FakePath(sharedMirror, "2.0.0")
	r := &registry{providertest.NewRegistry(providertest.Fake, program, "1.0.0", "1.9.0", "1.10.0", "2.0.0-rc1"), t}
	r.Start()
	t.Cleanup(r.Close)
	return r
}

// project is a script's folder on one machine.
type project struct {
	t       *testing.T
	dir     string
	options tfplugin.Options
	warn    func(*runtime.Diagnostic)
}

func (r *registry) project() *project {
	return &project{t: r.t, dir: r.t.TempDir(), options: tfplugin.Options{PluginDirs: []string{}, CacheDir: r.t.TempDir(), Registry: r.URL}}
}

func (p *project) try(mode lockfile.Mode, constraint string) (version string, err error) {
	options := p.options
	options.Lock = lockfile.Open(p.dir, mode)
	catalog, err := tfplugin.Describe(p.t.Context(), runtime.ProviderRequest{Source: "Example/Fake", Version: constraint, Dir: p.dir, Warn: p.warn}, options)
	if err != nil {
		return "", err
	}
	return catalog.Version, nil
}

func (p *project) wantVersion(mode lockfile.Mode, constraint, version string) {
	p.t.Helper()
	got, err := p.try(mode, constraint)
	check(p.t, err)
	want(p.t, got, version)
}

func (p *project) wantError(mode lockfile.Mode, constraint string, parts ...string) {
	p.t.Helper()
	_, err := p.try(mode, constraint)
	wantError(p.t, err, parts...)
}

// warnings returns a function that gives the warnings from now on.
func (p *project) warnings() func() error {
	var all error
	p.warn = func(d *runtime.Diagnostic) { all = errors.Join(all, d) }
	return func() error { return all }
}

func (p *project) hashes() []string {
	contents, err := lockfile.Open(p.dir, lockfile.Frozen).Contents()
	check(p.t, err)
	return contents.Providers[0].Hashes
}

// These tests are not parallel: a program cannot be run while a child of another test, between fork
// and exec, still holds it open for writing.

func TestDownloadAndPin(t *testing.T) {
	r := newRegistry(t)
	p := r.project()
	var last tfplugin.Progress
	p.options.Progress = func(progress tfplugin.Progress) { last = progress }
	p.wantError(lockfile.Frozen, "", "has no entry")
	p.wantVersion(lockfile.Record, "", "1.10.0")
	size := len(r.Archive("1.10.0"))
	want(t, last, fmt.Sprintf("{example/fake 1.10.0 %d %[1]d true}", size))
	want(t, p.hashes()[1:], fmt.Sprintf("[zh:%s zh:%x]", providertest.OtherPlatformHash, sha256.Sum256(r.Archive("1.10.0"))))

	r.Versions = append(r.Versions, "1.11.0")
	p.wantVersion(lockfile.Record, ">= 1", "1.10.0")
	want(t, r.Downloads.Load(), "1")
	p.wantVersion(lockfile.Upgrade, "~> 1", "1.11.0")
	p.wantError(lockfile.Frozen, "< 1.10", "pins example/fake at 1.11.0")
	p.wantVersion(lockfile.Record, "~> 1.9.0", "1.9.0")
	p.wantVersion(lockfile.Record, "2.0.0-rc1", "2.0.0-rc1")
	p.wantError(lockfile.Record, "> 3", "no version of example/fake", "the newest is 1.11.0")
	p.wantError(lockfile.Record, "^1", "is not a version constraint")

	p.options.Registry = "off"
	p.wantVersion(lockfile.Frozen, "2.0.0-rc1", "2.0.0-rc1")
	p.wantError(lockfile.Record, "1.0.0", "is not on this machine", "STARPROV_PLUGIN_DIR")
}

func TestAPinHoldsOnOtherMachines(t *testing.T) {
	r := newRegistry(t)
	p := r.project()
	p.wantVersion(lockfile.Record, "", "1.10.0")

	// A lock file made on another platform knows only the signed hash of this one's archive.
	path := filepath.Join(p.dir, lockfile.Name)
	text, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, bytes.Replace(text, []byte(p.hashes()[0]), []byte("h1:other"), 1), 0o644))
	p.options.CacheDir = t.TempDir()
	p.wantVersion(lockfile.Frozen, "", "1.10.0")
	p.wantVersion(lockfile.Frozen, "", "1.10.0")
	want(t, r.Downloads.Load(), "2")

	program := providertest.FakePath(filepath.Join(p.options.CacheDir, "providers"), "1.10.0")
	check(t, os.WriteFile(program, []byte("#!/bin/sh\nexit 1"), 0o755))
	p.wantVersion(lockfile.Frozen, "", "1.10.0")
	want(t, r.Downloads.Load(), "3")

	r.Files, p.options.CacheDir = map[string]string{"added": "after the pin"}, t.TempDir()
	p.wantError(lockfile.Record, "", "does not match the hashes in starprov.lock")
	p.wantError(lockfile.Record, "", "does not match the hashes in starprov.lock")
}

func answer(suffix string, handler http.HandlerFunc) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasSuffix(request.URL.Path, suffix) {
			return false
		}
		handler(w, request)
		return true
	}
}

func body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func TestBadDownloadsAreRefused(t *testing.T) {
	for text, spoil := range map[string]func(*registry){
		"is not signed": func(r *registry) { r.Intercept = answer(goruntime.GOARCH, body(`{"filename": "here.zip"}`)) },
		"disagree about here.zip": func(r *registry) {
			r.Claimed = nil
			r.Intercept = answer("/sums", body(providertest.OtherPlatformHash+"  here.zip"))
		},
		"signature made by unknown entity":   func(r *registry) { r.Claimed = r.NewKey() },
		"invalid signature":                  func(r *registry) { r.Intercept = answer("/sums", body("other sums")) },
		"does not match its signed checksum": func(r *registry) { r.Intercept = answer("/zip", body("another archive")) },
		"is not a plain file inside it":      func(r *registry) { r.Files = map[string]string{"../outside": ""} },
		"has no provider example/fake":       func(r *registry) { r.Intercept = answer("/versions", http.NotFound) },
		"did not answer as a registry does":  func(r *registry) { r.Intercept = answer(".json", body("<html>")) },
		"does not use https": func(r *registry) {
			// The same server, by an address that does not count as loopback.
			elsewhere := strings.Replace(r.URL, "127.0.0.1", "0.0.0.0", 1)
			r.Intercept = answer("/zip", http.RedirectHandler(elsewhere, http.StatusFound).ServeHTTP)
		},
	} {
		r := newRegistry(t)
		spoil(r)
		p := r.project()
		p.wantError(lockfile.Record, "", text)
		kept, _ := filepath.Glob(filepath.Join(p.options.CacheDir, "providers/*/*/*/*/*/*"))
		pinned, _ := os.ReadDir(p.dir)
		if len(kept)+len(pinned) > 0 {
			t.Errorf("%s: there remain %v and %v", text, kept, pinned)
		}
	}
}

func TestAnExpiredKeyIsAWarning(t *testing.T) {
	r := newRegistry(t)
	r.Signing.KeyLifetimeSecs, r.Signing.Time = 3600, func() time.Time { return time.Now().AddDate(-1, 0, 0) }
	r.Signer = r.NewKey()
	r.Claimed = r.Signer
	p := r.project()
	var warning error
	p.warn = func(d *runtime.Diagnostic) { warning = d }
	p.wantVersion(lockfile.Record, "", "1.10.0")
	wantError(t, warning, "has since expired")

	r.Intercept = answer("/sums", body("other sums"))
	r.project().wantError(lockfile.Record, "", "is not valid")
}

func TestAPrivateRegistryThatFalters(t *testing.T) {
	r := newRegistry(t)
	var cuts atomic.Int32
	r.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if request.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if !strings.HasSuffix(request.URL.Path, "/zip") || cuts.Add(1) > 1 {
			return false
		}
		w.Header().Set("Content-Length", "9999")
		fmt.Fprint(w, strings.Repeat("cut short ", 500))
		return true
	}
	r.project().wantError(lockfile.Record, "", "401", "set TF_TOKEN_127_0_0_1")
	t.Setenv("TF_TOKEN_127_0_0_1", "sesame")
	r.project().wantVersion(lockfile.Record, "", "1.10.0")
}

func TestConcurrentRunsDownloadOnce(t *testing.T) {
	r := newRegistry(t)
	cache := t.TempDir()
	var runs sync.WaitGroup
	for range 4 {
		p := r.project()
		p.options.CacheDir = cache
		runs.Go(func() { p.wantVersion(lockfile.Record, "", "1.10.0") })
	}
	runs.Wait()
	want(t, r.Downloads.Load(), "1")
}

func TestMirrors(t *testing.T) {
	r := newRegistry(t)
	p := r.project()
	packed := filepath.Join(p.dir, "terraform.d/plugins/registry.terraform.io/example/fake/terraform-provider-fake_1.9.0_"+platform+".zip")
	check(t, os.MkdirAll(filepath.Dir(packed), 0o755))
	check(t, os.WriteFile(packed, r.Archive("1.9.0"), 0o644))
	p.wantVersion(lockfile.Upgrade, "", "1.9.0")
	want(t, p.hashes()[1], fmt.Sprintf("zh:%x", sha256.Sum256(r.Archive("1.9.0"))))

	// Terraform links a project's providers to its shared cache.
	linked := filepath.Dir(providertest.FakePath(filepath.Join(p.dir, ".terraform/providers"), "2.0.0"))
	check(t, os.MkdirAll(filepath.Dir(linked), 0o755))
	check(t, os.Symlink(filepath.Dir(providertest.FakePath(sharedMirror, "2.0.0")), linked))
	r.Intercept = answer(goruntime.GOARCH, http.NotFound)
	warnings := p.warnings()
	p.wantVersion(lockfile.Record, "2.0.0", "2.0.0")
	wantError(t, warnings(), "pinned to a cached copy", "404", "lock --upgrade")

	check(t, os.Remove(linked))
	check(t, os.Symlink(filepath.Dir(providertest.FakePath(sharedMirror, "1.0.0")), linked))
	p.wantError(lockfile.Record, "", "does not match the hashes", "lock --upgrade")
	want(t, r.Downloads.Load(), "0")
}

func TestAPinFromTerraformsFolderHoldsElsewhere(t *testing.T) {
	for _, pinnedOffline := range []bool{false, true} {
		r := newRegistry(t)
		p := r.project()
		otherBuild := filepath.Join(p.dir, ".terraform/providers/registry.terraform.io/example/fake/1.10.0", platform)
		check(t, os.MkdirAll(filepath.Dir(otherBuild), 0o755))
		check(t, os.Symlink(filepath.Dir(providertest.FakePath(sharedMirror, "2.0.0")), otherBuild))
		mode := lockfile.Record
		if pinnedOffline {
			warnings := p.warnings()
			p.options.Registry = "off"
			p.wantVersion(lockfile.Record, "", "1.10.0")
			wantError(t, warnings(), "downloads are off", "lock --upgrade")
			p.options.Registry = r.URL
			mode = lockfile.Upgrade
		} else {
			r.Versions = append(r.Versions, "1.11.0") // the version that Terraform used is kept
		}
		p.wantVersion(mode, "", "1.10.0")

		check(t, os.RemoveAll(filepath.Join(p.dir, ".terraform")))
		p.options.CacheDir = t.TempDir()
		p.wantVersion(lockfile.Frozen, "", "1.10.0")
	}
}
