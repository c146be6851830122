package commtest

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/need"
)

// lookCases are left out for a connection that is no [comm.Looker].
var lookCases = []testCase{
	{"look", lookAtAllKinds, quick},
	{"look at any name", lookAtAnyName, unix | quick},
	{"look at special files", lookAtSpecialFiles, unix},
	{"look with a batch of commands", runBatch, unix | quick},
	{"look with sudo", lookWithSudo, unix | sudo},
}

// look takes relative paths in the case's folder.
func (m *machine) look(look comm.Look) comm.Sight {
	m.Helper()
	looker, ok := m.conn.(comm.Looker)
	need.That(m, ok, "a connection that is a comm.Looker")
	look.Paths = slices.Clone(look.Paths)
	for i, question := range look.Paths {
		if question.Path[0] != '/' {
			look.Paths[i].Path = m.remote(question.Path)
		}
	}
	sight, err := looker.Look(m.ctx, look)
	m.check(err)
	if len(sight.Paths) != len(look.Paths) {
		m.Fatalf("got %d answers to %d questions", len(sight.Paths), len(look.Paths))
	}
	return sight
}

func (m *machine) wantContent(name string, got comm.Answer, want string) {
	m.Helper()
	if got.Err != nil || got.Content == nil || string(got.Content) != want || got.SHA256 == nil || *got.SHA256 != sha256.Sum256([]byte(want)) {
		m.Errorf("%q: got %.40q and the error %v, want %.40q with its digest", name, got.Content, got.Err, want)
	}
}

// times returns when each thing in the case's folder was last written.
func (m *machine) times() map[string]time.Time {
	times := map[string]time.Time{}
	m.check(filepath.Walk(m.disk("."), func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			times[name] = info.ModTime()
		}
		return err
	}))
	return times
}

func lookAtAllKinds(m *machine) {
	// The text could pass for the heading that head puts between files.
	text := "one\n\n==> ./" + m.remote("empty") + " <==\n"
	large := noise(100 << 10)
	m.write(m.disk("."), tree{"text": text, "empty": "", "large": large, "dir/.hidden": "", "dir/b c/": "", "bare/": ""})
	before := m.times()
	sight := m.look(comm.Look{Paths: []comm.Question{
		{Path: "text", Read: 200}, {Path: "large", Read: 200, Digest: true}, {Path: "empty", Read: 200}, {Path: "large", Read: 100 << 10},
		{Path: "dir/", List: true, Read: 200}, {Path: "bare", List: true}, {Path: "none/deeper", Read: 200, Digest: true, List: true}, {Path: "text/below"},
	}})
	got := sight.Paths
	m.wantContent("text", got[0], text)
	if !got[1].TooLarge || got[1].Content != nil || got[1].Size != 100<<10 || got[1].SHA256 == nil || *got[1].SHA256 != sha256.Sum256([]byte(large)) {
		m.Errorf("a file over the limit: got %+v", got[1])
	}
	m.wantContent("empty", got[2], "")
	m.wantContent("large", got[3], large)
	if got[4].Type != fs.ModeDir || !slices.Equal(got[4].Names, []string{".hidden", "b c"}) || got[5].Names == nil || len(got[5].Names) > 0 {
		m.Errorf("folders: got %+v and %+v", got[4], got[5])
	}
	for _, missing := range got[6:] {
		if missing.Exists || missing.Err != nil {
			m.Errorf("a missing path: got %+v", missing)
		}
	}
	if !maps.Equal(before, m.times()) {
		m.Error("looking changed a time")
	}
	again := m.look(comm.Look{}).Home
	if sight.Home == "" || again != sight.Home {
		m.Errorf("the home is %q, and then %q", sight.Home, again)
	}
}

func lookAtAnyName(m *machine) {
	content := unixNames("x")
	m.write(m.disk("."), content)
	var questions []comm.Question
	for name, text := range content {
		if text == "x" {
			questions = append(questions, comm.Question{Path: name, Read: 10}, comm.Question{Path: name, Digest: true})
		}
	}
	for i, got := range m.look(comm.Look{Paths: questions}).Paths {
		if questions[i].Digest {
			got.Content = []byte("x")
		}
		m.wantContent(questions[i].Path, got, "x")
	}
}

func lookAtSpecialFiles(m *machine) {
	m.write(m.disk("."), tree{"file": "text", "link": linkTo + "file", "broken": linkTo + "none"})
	m.check(os.Chmod(m.disk("file"), 0o604|fs.ModeSticky))
	m.expect(lines("mkfifo pipe"), 0, "")
	sight := m.look(comm.Look{Account: true, Paths: []comm.Question{
		{Path: "link", Read: 99}, {Path: "link", Read: 99, Follow: true}, {Path: "broken", Follow: true},
		{Path: "pipe", Read: 99, Digest: true}, {Path: "/proc/sys/kernel/ostype", Read: 99}, {Path: "file", Read: 99}, {Path: "."},
	}})
	got := sight.Paths
	if got[0].Type != fs.ModeSymlink || got[0].Target != "file" || got[0].Content != nil || got[2].Exists || got[3].Type != fs.ModeIrregular {
		m.Errorf("links and a pipe: got %+v, %+v and %+v", got[0], got[2], got[3])
	}
	m.wantContent("link", got[1], "text")
	if got[4].Exists {
		m.wantContent("a file with no size", got[4], "Linux\n")
	}
	m.wantContent("file", got[5], "text")
	if got[5].Mode != 0o1604 || got[5].Links != 1 {
		m.Errorf("a file: got %+v", got[5])
	}
	if sight.Account == nil || sight.Account.UID != got[6].UID || !got[6].Writable || !slices.Contains(sight.Account.Groups, sight.Account.GID) {
		m.Errorf("the account is %+v, and its folder %+v", sight.Account, got[6])
	}
}

func lookWithSudo(m *machine) {
	m.upload(comm.Upload{Destination: "closed/file", Entries: file("secret"), Sudo: "root"})
	m.upload(comm.Upload{Destination: "private", Entries: file("secret"), Sudo: "root", Mode: new(uint32(0o600))})
	m.expect(comm.Command{Lines: []string{"chmod 700 closed"}, Sudo: "root"}, 0, "")
	questions := []comm.Question{{Path: "closed/file", Read: 99}, {Path: "private", Read: 99}}
	for i, got := range m.look(comm.Look{Paths: questions, Sudo: "root"}).Paths {
		m.wantContent(questions[i].Path, got, "secret")
	}
	sight := m.look(comm.Look{Paths: questions, Account: true})
	for i, got := range sight.Paths {
		if sight.Account.UID != "0" && (!errors.Is(got.Err, fs.ErrPermission) || got.Writable) {
			m.Errorf("%s without sudo: got %+v", questions[i].Path, got)
		}
	}
}

func runBatch(m *machine) {
	runner, ok := m.conn.(comm.BatchRunner)
	need.That(m, ok, "a connection that is a comm.BatchRunner")
	commands := []comm.Command{
		{Lines: []string{`printf %s "$A"; echo e >&2; cd /`, "false", "echo never"}, Env: map[string]string{"A": "a b"}},
		{Lines: []string{`echo "${A-unset}"; exit 7`}},
		{Lines: []string{"if ("}},
		{Argv: []string{"cat"}, Stdin: []byte(noise(70 << 10))},
		{Lines: []string{"ls"}, Dir: m.dir},
		{Lines: []string{"echo never"}, Dir: m.remote("none")},
		{Lines: []string{"echo later"}},
	}
	m.write(m.disk("."), tree{"only": ""})
	outputs := make([][2]strings.Builder, len(commands))
	for i := range commands {
		commands[i].Stdout, commands[i].Stderr = &outputs[i][0], &outputs[i][1]
	}
	statuses, _ := runner.RunBatch(m.ctx, commands) // the folder that is missing ends it
	if len(statuses) != 5 {
		m.Fatalf("got the statuses %v, want five", statuses)
	}
	for i, status := range statuses {
		alone := commands[i]
		alone.Stdout = nil
		want := m.run(alone)
		if stdout := strings.ReplaceAll(outputs[i][0].String(), "\r\n", "\n"); status != want.status || stdout != want.stdout || (outputs[i][1].Len() == 0) != (want.stderr == "") {
			m.Errorf("command %d: got %d and %.40q, but alone it gives %d and %.40q", i, status, stdout, want.status, want.stdout)
		}
	}
}
