package commtest

import (
	"os"
	"path/filepath"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/need"
)

// outcomeCases are left out for a connection that is no [comm.BackupUploader]. Those came with Adjusted.
var outcomeCases = []testCase{
	{"new folders count", newFoldersCount, 0},
	{"modes count", modesCount, unix},
	{"backups", backups, 0},
}

func (m *machine) backupUploader() comm.BackupUploader {
	m.Helper()
	uploader, ok := m.conn.(comm.BackupUploader)
	need.That(m, ok, "a connection that is a comm.BackupUploader")
	return uploader
}

func (m *machine) wantAdjusted(got comm.Transfer, want int) {
	m.Helper()
	if got.Adjusted != want || got.Copied != 0 {
		m.Errorf("got %+v, want %d adjusted and none copied", got, want)
	}
}

func newFoldersCount(m *machine) {
	m.backupUploader()
	up := comm.Upload{Destination: "copy", Entries: m.entries(tree{"empty/": ""})}
	down := comm.Download{Source: "copy", Destination: filepath.Join(m.TempDir(), "back")}
	for _, want := range []int{2, 0} {
		m.wantAdjusted(m.upload(up), want)
		result, err := m.download(down)
		m.check(err)
		m.wantAdjusted(result, want)
	}
}

func modesCount(m *machine) {
	m.backupUploader()
	up := comm.Upload{Destination: "file", Entries: file("x")}
	m.upload(up)
	down := comm.Download{Source: "file", Destination: filepath.Join(m.TempDir(), "back")}
	_, err := m.download(down)
	m.check(err)
	up.Mode = new(uint32(0o640))
	m.check(os.Chmod(down.Destination, 0o600))
	for _, want := range []int{1, 0} {
		m.wantAdjusted(m.upload(up), want)
		result, err := m.download(down)
		m.check(err)
		m.wantAdjusted(result, want)
	}
}

func backups(m *machine) {
	uploader := m.backupUploader()
	m.upload(comm.Upload{Destination: "copy", Entries: m.entries(tree{"same": "s", "sub/a b": "old"}), Mode: new(uint32(0o640))})
	before, err := os.Stat(m.disk("copy/sub/a b"))
	m.check(err)
	up := comm.Upload{Destination: m.remote("copy"), Entries: m.entries(tree{"same": "s", "sub/a b": "new", "added": "a"}), Mode: new(uint32(0o644))}
	for suffix, want := range []int{1, 0} {
		result, err := uploader.UploadWithBackups(m.ctx, up, []string{".1~", ".2~"}[suffix])
		m.check(err)
		if result.BackedUp != want {
			m.Errorf("got %+v, want %d backed up", result, want)
		}
	}
	m.wantTree(m.disk("copy"), tree{"same": "s", "sub/a b": "new", "sub/a b.1~": "old", "added": "a"})
	m.wantMode(m.disk("copy/sub/a b.1~"), before.Mode())
}
