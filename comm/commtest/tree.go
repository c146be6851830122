package commtest

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// tree is a folder's content by path. An empty folder's path ends in a slash, and a link's
// content is linkTo and its target.
type tree map[string]string

const linkTo = "-> "

func (m *machine) write(root string, content tree) {
	m.Helper()
	for name, text := range content {
		full := filepath.Join(root, name)
		m.check(os.MkdirAll(filepath.Dir(full), 0o755))
		if target, isLink := strings.CutPrefix(text, linkTo); isLink {
			m.check(os.Symlink(target, full))
		} else if strings.HasSuffix(name, "/") {
			m.check(os.MkdirAll(full, 0o755))
		} else {
			m.check(os.WriteFile(full, []byte(text), 0o644))
		}
	}
}

func read(root string) (tree, error) {
	content := tree{}
	return content, filepath.WalkDir(root, func(full string, item fs.DirEntry, err error) error {
		if err != nil || full == root {
			return err
		}
		name := filepath.ToSlash(full[len(root)+1:])
		delete(content, filepath.ToSlash(filepath.Dir(name))+"/")
		var data []byte
		switch {
		case item.IsDir():
			content[name+"/"] = ""
		case item.Type() == fs.ModeSymlink:
			content[name], err = os.Readlink(full)
			content[name] = linkTo + content[name]
		default:
			data, err = os.ReadFile(full)
			content[name] = string(data)
		}
		return err
	})
}

// wantTree also finds whatever a transfer has left behind.
func (m *machine) wantTree(root string, want tree) {
	m.Helper()
	got, err := read(root)
	m.check(err)
	all := maps.Clone(got)
	maps.Copy(all, want)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		have, exists := got[name]
		if text, wanted := want[name]; have != text || exists != wanted {
			m.Errorf("%q: exists %t with %.40q (%d bytes), want %t with %.40q (%d bytes)", name, exists, have, len(have), wanted, text, len(text))
		}
	}
}

func (m *machine) entries(content tree) []comm.Entry {
	m.Helper()
	root := m.TempDir()
	m.write(root, content)
	entries, err := comm.Scan(m.ctx, root, nil, comm.HashFile)
	m.check(err)
	return entries
}

// tryUpload takes a destination in the case's folder.
func (m *machine) tryUpload(up comm.Upload) (comm.Transfer, error) {
	up.Destination = m.remote(up.Destination)
	return m.conn.Upload(m.ctx, up)
}

func (m *machine) upload(up comm.Upload) comm.Transfer {
	m.Helper()
	result, err := m.tryUpload(up)
	m.check(err)
	return result
}

func (m *machine) wantTransfer(got, want comm.Transfer) {
	m.Helper()
	got.Adjusted = 0 // which a connection need not count
	if got != want {
		m.Errorf("got %+v, want %+v", got, want)
	}
}

func (m *machine) wantMode(full string, want fs.FileMode) {
	m.Helper()
	info, err := os.Stat(full)
	m.check(err)
	// Files on Windows have access lists instead.
	if got := info.Mode() &^ fs.ModeDir; got != want && runtime.GOOS != "windows" {
		m.Errorf("%s has the mode %v, want %v", full, got, want)
	}
}

func file(content string) []comm.Entry { return comm.Bytes([]byte(content)) }

// noise returns the same bytes for the same size.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return string(data)
}

// sizes returns sizes of file that take each way of sending.
func (m *machine) sizes() []int {
	if m.Quick || m.say.Platform == comm.Windows {
		return []int{100, 300 << 10}
	}
	return []int{100, 300 << 10, 17 << 20}
}
