package commtest

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/starprov/starprov/comm"
)

var downloadCases = []testCase{
	{"download a file", downloadFile, quick},
	{"download a folder", downloadFolder, 0},
	{"download any name", downloadAnyName, unix | quick},
	{"download special files", downloadSpecialFiles, unix},
	{"download failures", downloadFailures, 0},
	{"download cancelled", downloadCancelled, 0},
}

// download takes a source in the case's folder.
func (m *machine) download(down comm.Download) (comm.Transfer, error) {
	down.Source, down.Mode = m.remote(down.Source), 0o640
	return m.conn.Download(m.ctx, down)
}

func downloadFile(m *machine) {
	local := m.TempDir()
	for _, size := range []int{300 << 10, 1, 0} {
		m.write(m.disk("."), tree{"file": noise(size)})
		result, err := m.download(comm.Download{Source: "file", Destination: filepath.Join(local, "new", "copy")})
		m.check(err)
		m.wantTransfer(result, comm.Transfer{Copied: 1, Bytes: int64(size)})
		m.wantTree(local, tree{"new/copy": noise(size)})
		m.wantMode(filepath.Join(local, "new", "copy"), 0o640)
	}
}

func downloadFolder(m *machine) {
	content, local := sampleTree(), filepath.Join(m.TempDir(), "copy")
	m.write(m.disk("source"), content)
	m.write(m.disk("source"), tree{"deep/a.log": "x", "cache/x": "x"})
	_, err := m.download(comm.Download{Source: "source/", Destination: local, Exclude: []string{"*.log", "cache"}})
	m.check(err)
	m.wantTree(local, content)
	m.wantMode(filepath.Join(local, "deep"), 0o750)
}

func downloadAnyName(m *machine) {
	const source = "-it's\n$a {} *"
	content, local := unixNames("x"), m.TempDir()
	m.write(m.disk(source), content)
	_, err := m.download(comm.Download{Source: source, Destination: local})
	m.check(err)
	m.wantTree(local, content)
}

func downloadSpecialFiles(m *machine) {
	local := m.TempDir()
	m.expect(lines("mkfifo pipe", "echo x >file", "ln -s file link"), 0, "")
	for _, source := range []string{".", "pipe"} {
		_, err := m.download(comm.Download{Source: source, Destination: filepath.Join(local, "copy")})
		m.wantError(err, "pipe")
	}
	_, err := m.download(comm.Download{Source: "link", Destination: filepath.Join(local, "followed")})
	m.check(err)
	m.wantTree(local, tree{"followed": "x\n"})
}

func downloadFailures(m *machine) {
	before, local := tree{"file": "old", "folder/inner": "old"}, m.TempDir()
	m.write(local, before)
	m.write(m.disk("."), tree{"file": "new", "folder/inner": "new"})
	for _, c := range []struct{ source, destination, complaint string }{
		{"missing", "file", "missing"}, {"file", "folder", "is a folder"}, {"folder", "file", "is a file"},
	} {
		_, err := m.download(comm.Download{Source: c.source, Destination: filepath.Join(local, c.destination)})
		m.wantError(err, c.complaint)
		m.wantTree(local, before)
	}
}

func downloadCancelled(m *machine) {
	local := m.TempDir()
	m.write(local, tree{"file": "old"})
	m.write(m.disk("."), tree{"file": noise(8 << 20)})
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	_, err := m.conn.Download(ctx, comm.Download{
		Source: m.remote("file"), Destination: filepath.Join(local, "file"), Mode: 0o600, Progress: func(int64, int64) { cancel() },
	})
	if !errors.Is(err, context.Canceled) {
		m.Errorf("got %v, want the context's error", err)
	}
	m.wantTree(local, tree{"file": "old"})
}
