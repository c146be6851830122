//go:build linux

package winrm

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

func randomBytes(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func wantFile(t testing.TB, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); err != nil || string(got) != want {
		t.Errorf("%s holds %.200q (%v), want %.200q", name, got, err, want)
	}
}

// tree maps a path to a file's content, to "/" for a folder, or to "-> target" for a link.
type tree map[string]string

func (files tree) write(t *testing.T, root string) string {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else if content == "/" {
			err = os.MkdirAll(name, 0o755)
		} else {
			err = os.WriteFile(name, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func (files tree) entries(t *testing.T) []comm.Entry {
	t.Helper()
	entries, err := comm.Scan(t.Context(), files.write(t, t.TempDir()), nil, comm.HashFile)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func (files tree) want(t *testing.T, root string) {
	t.Helper()
	got := tree{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if target, err := os.Readlink(filepath.Join(root, name)); err == nil {
			got[name] = "-> " + target
		} else if content, err := os.ReadFile(filepath.Join(root, name)); err == nil {
			got[name] = string(content)
		} else if inside, _ := os.ReadDir(filepath.Join(root, name)); len(inside) == 0 {
			got[name] = "/"
		}
		return err
	})
	if err != nil || !maps.Equal(got, files) {
		t.Errorf("%s holds (%v)\n%q, want\n%q", root, err, got, files)
	}
}

func TestFolderThereAndBack(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	files := tree{
		"a [1] $x `n 'é’ & %PATH%.txt": "a\r\n", "世界/empty": "", "hollow": "/", ".hidden": "h",
		"2024-01-01T00": "date", "a link": "-> 世界", "dangling": "-> ../nothing",
	}
	entries := files.entries(t)
	for _, step := range []struct {
		destination string
		want        comm.Transfer
	}{{`C:\Program Files\[my] app\`, comm.Transfer{Copied: 6, Bytes: 8}}, {"c:/Program Files/[my] app", comm.Transfer{Unchanged: 6}}} {
		if got, err := conn.Upload(t.Context(), comm.Upload{Destination: step.destination, Entries: entries}); err != nil || got != step.want {
			t.Errorf("got %+v, %v; want %+v", got, err, step.want)
		}
	}
	files.want(t, filepath.Join(host.Dir, "C/Program Files/[my] app"))

	back := filepath.Join(t.TempDir(), "back")
	if _, err := conn.Download(t.Context(), comm.Download{Source: `..\..\Program Files/[my] app`, Destination: back, Mode: 0o600, Exclude: []string{".*"}}); err != nil {
		t.Fatal(err)
	}
	delete(files, ".hidden")
	files.want(t, back)
}

func TestDeleteNeverFollowsLinks(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	tree{
		"outside/keep": "k", "app/way out": "-> ../outside", "app/sub": "-> ../outside", "app/old/x": "x",
		"app/logs/a.log": "l", "app/B.LOG": "l", "app/logs/junk": "j", "app/was folder/y": "y", "app/link": "-> ../outside/keep",
	}.write(t, host.Home)
	up := comm.Upload{Destination: "app", Entries: tree{"sub/keep": "k", "was folder": "file", "link": "mine"}.entries(t), Exclude: []string{"*.log"}}
	_, err := conn.Upload(t.Context(), up)
	wantError(t, err, `"app/sub" is a link, so it cannot become a folder`)
	up.Delete = true
	if _, err := conn.Upload(t.Context(), up); err != nil {
		t.Fatal(err)
	}
	tree{"outside/keep": "k", "app/sub/keep": "k", "app/was folder": "file", "app/link": "mine", "app/logs/a.log": "l", "app/B.LOG": "l"}.want(t, host.Home)
}

// protection is how icacls is called for a file that is still empty.
func protection(account string) string {
	return "0 /inheritance:r /grant:r " + account + ":F *S-1-5-32-544:F *S-1-5-18:F /remove:g *S-1-3-4 /l /q"
}

// wantIcacls checks, and forgets, the calls so far: the file's size, and the arguments after its name.
func wantIcacls(t *testing.T, host *winhost.Host, want ...string) {
	t.Helper()
	name := filepath.Join(host.Dir, "icacls.log")
	log, _ := os.ReadFile(name)
	os.Remove(name)
	got := regexp.MustCompile(`(?m)^(\d+) \S+`).ReplaceAllString(string(log), "$1")
	if got != strings.Join(want, "\n")+"\n" {
		t.Errorf("icacls was called so:\n%swant\n%s", log, strings.Join(want, "\n"))
	}
}

// OpenSSH refuses a key that any account but its user, the administrators and the system can reach.
func TestPrivateFileIsForOneAccount(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	for destination, account := range map[string]string{
		".ssh/authorized_keys":                              "*S-1-5-21-0-0-0-1000",
		`C:\ProgramData\ssh\administrators_authorized_keys`: "*S-1-5-32-544",
	} {
		if _, err := conn.Upload(t.Context(), comm.Upload{Destination: destination, Entries: comm.Bytes([]byte("key")), Mode: new(uint32(0o600))}); err != nil {
			t.Fatal(err)
		}
		wantIcacls(t, host, protection(account))
	}
}

func TestPrivateFileIsProtectedBeforeItHoldsAnything(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	up := comm.Upload{Destination: "key", Entries: comm.Bytes([]byte("secret")), Mode: new(uint32(0o600)), Owner: `CORP\a b`}
	if _, err := conn.Upload(t.Context(), up); err != nil {
		t.Fatal(err)
	}
	wantIcacls(t, host, protection(`CORP\a b`), `6 /setowner CORP\a b /l /q`)
	up.Owner = "nobody-known"
	_, err := conn.Upload(t.Context(), up)
	wantError(t, err, "nobody-known", "No mapping")
}

func TestTransfersThatCannotBeDone(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	tree{"file": "f"}.write(t, host.Home)
	for says, up := range map[string]comm.Upload{
		`"a:b" cannot be a name`:        {Destination: "x", Entries: tree{"a:b": ""}.entries(t)},
		`"d/NUL.txt" cannot be a name`:  {Destination: "x", Entries: tree{"d/NUL.txt": ""}.entries(t)},
		`"..\\up" cannot be a name`:     {Destination: "x", Entries: tree{`..\up`: ""}.entries(t)},
		`"nul" cannot be a name`:        {Destination: `C:\logs\nul\`, Entries: comm.Bytes(nil)},
		`"Read" and "read" are one`:     {Destination: "x", Entries: tree{"Read": "", "read": ""}.entries(t)},
		"has no group":                  {Destination: "x", Entries: comm.Bytes(nil), Group: "g"},
		"sudo is not available":         {Destination: "x", Entries: comm.Bytes(nil), Sudo: "root"},
		"drive with the name 'Q' does ": {Destination: `Q:\x`, Entries: comm.Bytes(nil)},
		host.Home + "/file":             {Destination: `file\x`, Entries: comm.Bytes(randomBytes(3 << 20))},
	} {
		_, err := conn.Upload(t.Context(), up)
		wantError(t, err, says)
	}
	_, err := conn.Download(t.Context(), comm.Download{Source: `C:\nope`, Destination: filepath.Join(host.Home, "got")})
	wantError(t, err, `C:\nope does not exist`)
	tree{"file": "f"}.want(t, host.Home)
}

func TestInterruptedUploadLeavesOnlyTheOldFile(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	tree{"app": "old"}.write(t, host.Home)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := conn.Upload(ctx, comm.Upload{Destination: "app", Entries: comm.Bytes(randomBytes(8 << 20)), Progress: func(done, _ int64) {
		if done > 2<<20 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	tree{"app": "old"}.want(t, host.Home)
}

// The benchmark's result follows from this count, whatever the machine.
func TestMebibyteTakesFewRequests(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	if _, err := conn.Upload(t.Context(), comm.Upload{Destination: "a", Entries: comm.Bytes(randomBytes(1 << 20))}); err != nil {
		t.Fatal(err)
	}
	if requests := host.Stats().Requests; requests["Send"] > 7 || requests["Command"] != 1 {
		t.Errorf("requests: %v", requests)
	}
}
