package commtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync/atomic"

	"github.com/starprov/starprov/comm"
)

// uploadCases are about content.
var uploadCases = []testCase{
	{"upload a file", uploadFile, quick},
	{"upload a folder", uploadFolder, quick},
	{"upload any name", uploadAnyName, unix | quick},
	{"upload sends what differs", uploadSendsWhatDiffers, 0},
	{"upload deletes", uploadDeletes, 0},
	{"upload conflicts", uploadConflicts, 0},
	{"upload of a changing source", uploadOfChangingSource, 0},
	{"upload cancelled", uploadCancelled, 0},
}

func uploadFile(m *machine) {
	for _, size := range append(m.sizes(), 0) {
		var progress atomic.Int64
		content := noise(size)
		result := m.upload(comm.Upload{Destination: "new/parents/file/", Entries: file(content), Progress: func(done, total int64) {
			if done == total {
				progress.Store(done)
			}
		}})
		m.wantTransfer(result, comm.Transfer{Copied: 1, Bytes: int64(size)})
		m.wantTree(m.disk("."), tree{"new/parents/file": content})
		if progress.Load() != int64(size) {
			m.Errorf("progress never reached %d bytes", size)
		}
	}
}

func sampleTree() tree {
	return tree{
		"a.txt": "a\n", "empty": "", "empty folder/": "", ".hidden": "h", "deep/er/binary": noise(1000),
		"it's é 日本語/[x] $y %z% &.txt": "odd",
	}
}

func uploadFolder(m *machine) {
	content := sampleTree()
	m.wantTransfer(m.upload(comm.Upload{Destination: "copy", Entries: m.entries(content)}), comm.Transfer{Copied: 5, Bytes: 1006})
	m.wantTree(m.disk("copy"), content)
	m.wantTransfer(m.upload(comm.Upload{Destination: "copy/", Entries: m.entries(content)}), comm.Transfer{Unchanged: 5})
	m.wantTree(m.disk("copy"), content)
}

func unixNames(text string) tree {
	content := tree{"link": linkTo + "a b", "dangling\n": linkTo + "-/no 'where\n", "up": linkTo + ".."}
	for _, name := range []string{
		"a b", "new\nline", "end\n", "cr\r", `"q'`, `back\slash`, `\n`, "-rf", "*", "?", "{}", "$(touch x)", "`x`", "%s", " ", "..a", "...",
		"\xff\xfe", "\x01\x81", "a:b", "~", strings.Repeat("n", 255),
	} {
		content[name+"/"+name] = text + name
	}
	return content
}

func uploadAnyName(m *machine) {
	const destination = "-it's\n$a {} *"
	for _, text := range []string{"small", noise(4 << 10)} {
		content := unixNames(text)
		up := comm.Upload{Destination: destination, Entries: m.entries(content), Delete: true}
		m.upload(up)
		m.wantTree(m.disk(destination), content)
		m.wantTransfer(m.upload(up), comm.Transfer{Unchanged: len(content)})
	}
	m.upload(comm.Upload{Destination: destination, Entries: m.entries(nil), Delete: true})
	m.wantTree(m.disk("."), tree{destination + "/": ""})
}

func uploadSendsWhatDiffers(m *machine) {
	content := tree{}
	for i := range 60 {
		content[fmt.Sprintf("d%d/f%d", i%5, i)] = noise(1024 + i)
	}
	m.upload(comm.Upload{Destination: "copy", Entries: m.entries(content)})

	// Neither size nor time gives this change away.
	changed := m.disk("copy/d0/f0")
	before, err := os.Stat(changed)
	m.check(err)
	m.check(os.WriteFile(changed, make([]byte, 1024), 0o644))
	m.check(os.Chtimes(changed, before.ModTime(), before.ModTime()))
	m.wantTransfer(m.upload(comm.Upload{Destination: "copy", Entries: m.entries(content)}), comm.Transfer{Copied: 1, Unchanged: 59, Bytes: 1024})
	m.wantTree(m.disk("copy"), content)
}

func uploadDeletes(m *machine) {
	wanted := tree{"keep": "k", "sub/keep": "k"}
	spared := tree{"app.log": "l", "sub/cache/x": "c", "old/deep/last.log": "l"}
	all := tree{"gone": "g", "sub/.gone": "g", "old/deep/gone": "g", "dead/er/": ""}
	maps.Copy(all, spared)
	m.upload(comm.Upload{Destination: "copy", Entries: m.entries(all)})
	up := comm.Upload{Destination: "copy", Entries: m.entries(wanted), Exclude: []string{"*.log", "sub/cache"}}
	m.upload(up)
	maps.Copy(all, wanted)
	m.wantTree(m.disk("copy"), all)

	_, err := m.tryUpload(comm.Upload{Destination: "copy", Entries: up.Entries, Delete: true, Exclude: []string{"*.{log"}})
	m.wantError(err, "not a valid glob")

	up.Delete = true
	m.wantTransfer(m.upload(up), comm.Transfer{Unchanged: 2, Deleted: 5})
	maps.Copy(wanted, spared)
	m.wantTree(m.disk("copy"), wanted)
}

func uploadConflicts(m *machine) {
	before := tree{"folder/inner": "i", "file": "f"}
	m.upload(comm.Upload{Destination: ".", Entries: m.entries(before)})
	swapped := tree{"folder": "f", "file/inner": "i"}
	for complaint, up := range map[string]comm.Upload{
		"is a folder": {Destination: "folder", Entries: file("x"), Delete: true},
		"is a file":   {Destination: "file", Entries: m.entries(before), Delete: true},
		"cannot beco": {Destination: ".", Entries: m.entries(swapped)},
		"file":        {Destination: "file/below", Entries: file("x")},
	} {
		_, err := m.tryUpload(up)
		m.wantError(err, complaint)
		m.wantTree(m.disk("."), before)
	}
	m.upload(comm.Upload{Destination: ".", Entries: m.entries(swapped), Delete: true})
	m.wantTree(m.disk("."), swapped)
}

func uploadOfChangingSource(m *machine) {
	m.upload(comm.Upload{Destination: "file", Entries: file("old")})
	for _, size := range m.sizes() {
		content := noise(size)
		for _, actual := range []string{content[1:] + "x", content[1:], content + "x"} {
			entries := file(content)
			entries[0].Open = file(actual)[0].Open
			_, err := m.tryUpload(comm.Upload{Destination: "file", Entries: entries})
			m.wantError(err, "changed")
			m.awaitOnly("file", "old")
			if size > 1<<20 {
				break
			}
		}
	}
}

// awaitOnly waits until nothing is left in the case's folder but one file, which must be whole.
func (m *machine) awaitOnly(name, content string) {
	m.Helper()
	m.await("nothing is left behind", func() bool {
		names, err := os.ReadDir(m.disk("."))
		return err == nil && len(names) <= 1
	})
	m.wantTree(m.disk("."), tree{name: content})
}

// stalling returns a file that calls interrupt before each read past its middle.
func stalling(size int, interrupt func()) []comm.Entry {
	entries := file(noise(size))
	open := entries[0].Open
	entries[0].Open = func() (comm.Content, error) {
		content, err := open()
		return stallingContent{content, int64(size / 2), interrupt}, err
	}
	return entries
}

type stallingContent struct {
	comm.Content
	middle    int64
	interrupt func()
}

func (c stallingContent) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > c.middle {
		c.interrupt()
	}
	return c.Content.ReadAt(p, offset)
}

func uploadCancelled(m *machine) {
	m.upload(comm.Upload{Destination: "file", Entries: file("old")})
	for _, size := range m.sizes()[1:] {
		ctx, cancel := context.WithCancel(m.ctx)
		_, err := m.conn.Upload(ctx, comm.Upload{Destination: m.remote("file"), Entries: stalling(size, cancel)})
		cancel()
		if !errors.Is(err, context.Canceled) {
			m.Errorf("got %v, want the context's error", err)
		}
		m.awaitOnly("file", "old")
	}
}

func brokenMidUpload(m *machine) {
	for _, size := range m.sizes()[1:] {
		m.dialAlone()
		m.upload(comm.Upload{Destination: "file", Entries: file("old")})
		_, err := m.tryUpload(comm.Upload{Destination: "file", Entries: stalling(size, m.Cut)})
		if !errors.Is(err, comm.ErrLost) {
			m.Errorf("got %v, want a lost connection", err)
		}
		m.awaitOnly("file", "old")
	}
}
