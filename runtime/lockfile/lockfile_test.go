package lockfile

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var (
	web   = Git{URL: "https://git.example/ops/web.git", Ref: "v1.2.0", Commit: "0123456789abcdef0123456789abcdef01234567", Hash: "sha256:00ff"}
	moved = Git{URL: web.URL, Ref: web.Ref, Commit: strings.Repeat("b", 40), Hash: "sha256:bb"}
	cloud = Provider{Source: "registry.example/acme/cloud", Version: "6.46.0", Constraints: "~> 6.0", Hashes: []string{"h1:q83v+/==", "zh:abcdef"}}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileText(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func fixture(t testing.TB) string { return fileText(t, "testdata", "format1.lock") }

func folderWith(t *testing.T, content string) string {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, Name), []byte(content), 0o644))
	return dir
}

func wantContents(t *testing.T, dir string, want Contents) {
	t.Helper()
	got, err := Open(dir, Record).Contents()
	must(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestWritesTheFixture(t *testing.T) {
	dir := t.TempDir()
	lock := Open(dir, Record)
	for _, hash := range []string{cloud.Hashes[1], cloud.Hashes[0]} {
		partial := cloud
		partial.Hashes = []string{hash}
		must(t, lock.PinProvider(t.Context(), partial))
	}
	_, err := lock.PinGit(t.Context(), web)
	must(t, err)
	if got := fileText(t, dir, Name); got != fixture(t) {
		t.Fatalf("wrote:\n%s", got)
	}
}

func TestSavedByOtherEditorsIsReadAndLeftAlone(t *testing.T) {
	crlf := strings.ReplaceAll(fixture(t), "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	for _, content := range []string{fixture(t), crlf, "\ufeff" + crlf, utf16} {
		dir := folderWith(t, content)
		wantContents(t, dir, Contents{Git: []Git{web}, Providers: []Provider{cloud}})
		// A folder in the guard's place makes any write fail, even root's.
		must(t, os.Mkdir(filepath.Join(dir, Name+".busy"), 0o755))
		for _, mode := range []Mode{Record, Frozen, Upgrade} {
			lock := Open(dir, mode)
			_, err := lock.PinGit(t.Context(), web)
			must(t, err)
			must(t, lock.PinProvider(t.Context(), cloud))
			must(t, lock.Prune(t.Context()))
		}
		if _, err := Open(dir, Upgrade).PinGit(t.Context(), moved); err == nil || fileText(t, dir, Name) != content {
			t.Fatalf("the file was written (error %v)", err)
		}
	}
}

func TestFrozenRefusesDrift(t *testing.T) {
	lock := Open(folderWith(t, fixture(t)), Frozen)
	newer := cloud
	newer.Version = "7.0.0"
	_, _, missing := lock.Git(web.URL, "v2")
	_, repinned := lock.PinGit(t.Context(), moved)
	for _, err := range []error{missing, repinned, lock.PinProvider(t.Context(), newer)} {
		if err == nil || !strings.Contains(err.Error(), "--frozen") {
			t.Errorf("got %v", err)
		}
	}
}

func TestUpgradeHidesEntriesUntilPinned(t *testing.T) {
	dir := folderWith(t, fixture(t))
	lock := Open(dir, Upgrade)
	if _, found, err := lock.Git(web.URL, web.Ref); found || err != nil {
		t.Fatalf("found %v, error %v", found, err)
	}
	_, err := lock.PinGit(t.Context(), moved)
	must(t, err)
	if got, _, _ := lock.Git(web.URL, web.Ref); got != moved {
		t.Fatalf("got %+v", got)
	}
	wantContents(t, dir, Contents{Git: []Git{moved}, Providers: []Provider{cloud}})
	newer := Provider{Source: cloud.Source, Version: "7.0.0", Hashes: []string{"zh:77"}}
	must(t, lock.PinProvider(t.Context(), newer))
	wantContents(t, dir, Contents{Git: []Git{moved}, Providers: []Provider{newer}})
}

func TestPruneKeepsWhatWasUsed(t *testing.T) {
	dir := folderWith(t, fixture(t))
	lock := Open(dir, Record)
	_, _, err := lock.Provider(cloud.Source)
	must(t, err)
	must(t, lock.Prune(t.Context()))
	wantContents(t, dir, Contents{Providers: []Provider{cloud}})
}

func TestFirstPinWins(t *testing.T) {
	dir := t.TempDir()
	late := Open(dir, Record)
	_, _, err := late.Git(web.URL, web.Ref)
	must(t, err)
	_, err = Open(dir, Record).PinGit(t.Context(), web)
	must(t, err)
	if holds, err := late.PinGit(t.Context(), moved); holds != web || err != nil {
		t.Fatalf("got %+v, %v", holds, err)
	}
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var want Contents
	var writers sync.WaitGroup
	for i := range 24 {
		entry := web
		entry.Ref = fmt.Sprintf("v%02d", i)
		want.Git = append(want.Git, entry)
		writers.Go(func() {
			if _, err := Open(dir, Record).PinGit(t.Context(), entry); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	wantContents(t, dir, want)
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Fatalf("left %v", files)
	}
}

func TestDamageIsNamedAndNeverOverwritten(t *testing.T) {
	good := fixture(t)
	for content, want := range map[string]string{
		strings.Replace(good, "[[git]]", "<<<<<<< HEAD\n[[git]]", 1): "starprov.lock:5: the lock file has an unresolved merge conflict",
		"format = 3\n[[oci]]\nx = 1\n":                               "has format 3",
		"":                                                           "no `format` line",
		"format = 'one'":                                             "a value has the wrong type",
		"format = 1\ngit = 3":                                        "a value has the wrong type",
		strings.Replace(good, "commit =", "comit =", 1):          `starprov.lock:8:1: the lock file is damaged: unknown key "git.comit"`,
		strings.Replace(good, web.Commit, "../../etc", 1):        "where a full commit id belongs",
		strings.Replace(good, "6.46.0", "../x", 1):               "where a version belongs",
		good + "[[git]]" + strings.SplitN(good, "[[git]]", 2)[1]: "two entries for",
		good[:len(good)-8]: "damaged",
	} {
		dir := folderWith(t, content)
		_, err := Open(dir, Upgrade).PinGit(t.Context(), moved)
		if err == nil || !strings.Contains(err.Error(), want) || fileText(t, dir, Name) != content {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(fixture(f)))
	f.Add([]byte("\xff\xfef\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		contents, err := parse(data)
		if err != nil {
			return
		}
		written, err := contents.marshal()
		must(t, err)
		again, err := parse(written)
		must(t, err)
		if !reflect.DeepEqual(again, contents) {
			t.Fatalf("%+v came back as %+v", contents, again)
		}
	})
}
