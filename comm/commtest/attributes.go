package commtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/starprov/starprov/comm"
)

// attributeCases are about modes, owners and links on Unix.
var attributeCases = []testCase{
	{"upload modes", uploadModes, unix},
	{"upload is atomic and private", uploadAtomicAndPrivate, unix},
	{"upload onto links", uploadOntoLinks, unix},
	{"dots after a link", dotsAfterLink, unix},
	{"upload inherits a group", uploadInheritsGroup, unix},
	{"upload owners", uploadOwners, unix | sudo},
	{"files with sudo", filesWithSudo, unix | sudo | quick},
}

func uploadModes(m *machine) {
	step := func(content string, permissions fs.FileMode, mode *uint32, want fs.FileMode) {
		m.Helper()
		entries := file(content)
		entries[0].Mode = permissions
		m.upload(comm.Upload{Destination: "made/file", Entries: entries, Mode: mode})
		m.wantMode(m.disk("made/file"), want)
	}
	step("new", 0o644, nil, 0o644)
	step("new", 0o644, new(uint32(0o640)), 0o640)
	step("replaced", 0o644, nil, 0o640)
	step("replaced", 0o755, nil, 0o750)
	step("again", 0o644, nil, 0o640)
	step("set-id", 0o644, new(uint32(0o4750)), 0o750|fs.ModeSetuid)
	step("kept", 0o755, nil, 0o750|fs.ModeSetuid)
	step("closed", 0o644, new(uint32(0)), 0)
	step("opened", 0o644, new(uint32(0o400)), 0o400)
	m.wantMode(m.disk("made"), 0o755)

	m.upload(comm.Upload{Destination: "tree", Entries: m.entries(tree{"sub/file": "x"}), Mode: new(uint32(0o600))})
	m.wantMode(m.disk("tree/sub"), 0o755)
	m.wantMode(m.disk("tree/sub/file"), 0o600)
}

// uploadAtomicAndPrivate looks at the folder whenever the source is read.
func uploadAtomicAndPrivate(m *machine) {
	secret := new(uint32(0o600))
	for _, size := range m.sizes() {
		m.upload(comm.Upload{Destination: "file", Entries: file("old"), Mode: secret})
		reader, err := os.Open(m.disk("file"))
		m.check(err)
		m.Cleanup(func() { reader.Close() })
		var looking sync.Mutex
		m.upload(comm.Upload{Destination: "file", Mode: secret, Entries: stalling(size, func() {
			looking.Lock()
			defer looking.Unlock()
			names, _ := filepath.Glob(m.disk("*"))
			for _, name := range names {
				if info, err := os.Lstat(name); err == nil && info.Mode()&0o077 != 0 {
					m.Errorf("%s is open to others: %v", name, info.Mode())
				}
			}
		})})
		old := make([]byte, 4)
		if n, _ := reader.Read(old); string(old[:n]) != "old" {
			m.Errorf("a reader of the old file got %q", old[:n])
		}
		m.wantMode(m.disk("file"), 0o600)
	}
}

func uploadOntoLinks(m *machine) {
	m.upload(comm.Upload{Destination: ".", Entries: m.entries(tree{
		"real/file": "real", "folder": linkTo + "real", "file": linkTo + "real/file", "copy/sub": linkTo + "../real", "copy/current": linkTo + "../real",
	})})
	m.upload(comm.Upload{Destination: "folder", Entries: m.entries(tree{"added": "a"})})
	m.upload(comm.Upload{Destination: "file", Entries: file("own")})
	_, err := m.tryUpload(comm.Upload{Destination: "folder", Entries: file("x")})
	m.wantError(err, "is a folder")

	up := comm.Upload{Destination: "copy", Entries: m.entries(tree{"sub/file": "real", "current": linkTo + "sub"})}
	_, err = m.tryUpload(up)
	m.wantError(err, "is a link")
	up.Delete = true
	m.upload(up)
	m.wantTree(m.disk("."), tree{
		"real/file": "real", "real/added": "a", "folder": linkTo + "real", "file": "own", "copy/sub/file": "real", "copy/current": linkTo + "sub",
	})
}

func dotsAfterLink(m *machine) {
	m.upload(comm.Upload{Destination: ".", Entries: m.entries(tree{
		"releases/1/": "", "releases/shared/old": "o", "current": linkTo + "releases/1", "shared/other": "o",
	})})
	const name = "current/../shared"
	m.upload(comm.Upload{Destination: name, Entries: m.entries(tree{"new": "n"}), Delete: true})
	m.wantTree(m.disk("shared"), tree{"other": "o"})
	local := m.TempDir()
	_, err := m.download(comm.Download{Source: name, Destination: local})
	m.check(err)
	m.wantTree(local, tree{"new": "n"})
}

func uploadInheritsGroup(m *machine) {
	m.expect(lines("mkdir shared", "chmod 2775 shared"), 0, "")
	m.upload(comm.Upload{Destination: "shared", Entries: m.entries(tree{"sub/": ""})})
	m.expect(lines("mkdir shared/usual", "[ ! -g shared/usual ] || [ -g shared/sub ]"), 0, "")
}

func uploadOwners(m *machine) {
	group := m.run(lines("id -gn " + m.Sudo)).stdout
	wantOwners := func(want string) {
		m.Helper()
		m.expect(lines("stat -c %U:%G copy copy/sub copy/sub/file copy/link | sort -u"), 0, want)
	}
	up := comm.Upload{Destination: "copy", Entries: m.entries(tree{"sub/file": "x", "link": linkTo + "../outside"}), Sudo: "root"}
	m.upload(comm.Upload{Destination: "outside", Entries: file("x"), Sudo: "root"})
	m.upload(up)
	wantOwners("root:root\n")

	up.Owner = m.Sudo
	up.Group = group[:len(group)-1]
	up.Mode = new(uint32(0o2755))
	m.wantTransfer(m.upload(up), comm.Transfer{Unchanged: 2})
	wantOwners(m.Sudo + ":" + group)
	m.wantMode(m.disk("copy/sub/file"), 0o755|fs.ModeSetgid)
	m.expect(lines("stat -c %U outside"), 0, "root\n")

	m.upload(comm.Upload{Destination: "copy/sub/file", Entries: file("replaced"), Sudo: "root"})
	wantOwners(m.Sudo + ":" + group)

	_, err := m.tryUpload(comm.Upload{Destination: "outside", Entries: file("changed"), Sudo: "root", Owner: "no-such-user"})
	m.wantError(err, "no-such-user")
	m.wantTree(m.disk("."), tree{"outside": "x", "copy/sub/file": "replaced", "copy/link": linkTo + "../outside"})
}

func filesWithSudo(m *machine) {
	content, local := noise(300<<10), filepath.Join(m.TempDir(), "file")
	m.upload(comm.Upload{Destination: "closed/file", Entries: file(content), Sudo: "root", Mode: new(uint32(0o600))})
	_, err := m.tryUpload(comm.Upload{Destination: "closed/file", Entries: file("x"), Sudo: m.Sudo})
	m.wantError(err, "Permission denied")

	down := comm.Download{Source: m.remote("closed/file"), Destination: local, Mode: 0o600, Sudo: m.Sudo}
	_, err = m.conn.Download(m.ctx, down)
	m.wantError(err, "Permission denied")
	m.wantTree(filepath.Dir(local), tree{})
	down.Sudo = "root"
	_, err = m.conn.Download(m.ctx, down)
	m.check(err)
	m.wantTree(filepath.Dir(local), tree{"file": content})
}
