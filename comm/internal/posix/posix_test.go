package posix

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
)

func TestCommandsOf(t *testing.T) {
	for _, want := range [][][]string{
		{{"a"}, {""}, {"# it's"}, {"b &"}, {"c; d"}},
		{{"if a", "then", "b", "fi"}, {"c"}},
		{{"case $x in", "a) b ;;", "esac"}, {"f() {", "a", "}"}, {"(", "a", ")"}},
		{{"cat <<E", "fi", "", "E"}, {"cat <<-'E' | a", "\t'", "\tE"}, {"b"}},
		{{`a \`, "b"}, {`c \\`}, {"d &&", "", "e |", "f"}, {"x=$(", "a", ")"}, {`"`, `"`}},
		{{"a\nif b; then", "c\nfi\nd"}, {"e"}},
		{{"a=(1", "2)"}, {"[[ a &&", "b ]]"}},
		{{"a"}, {"fi"}, {"b"}, {"c"}},
		{{"a"}, {"if b; then", "c"}},
		{{"a"}, {"cat <<E", "never ended"}},
		{{"echo \xff"}, {"b"}},
		{{strings.Repeat("long ", 1000)}, {"b"}},
	} {
		var commands []string
		for _, group := range want {
			commands = append(commands, strings.Join(group, "\n"))
		}
		if got := commandsOf(slices.Concat(want...)); !slices.Equal(got, commands) {
			t.Errorf("got %.80q, want %.80q", got, commands)
		}
	}
}

// choppy gives its data in pieces of random size.
type choppy struct {
	io.Reader
	random *rand.Rand
}

func (c choppy) Read(p []byte) (int, error) { return c.Reader.Read(p[:1+c.random.IntN(12)]) }

func TestMarksAreFoundWhereverReadsEnd(t *testing.T) {
	const token = "TOKEN"
	decoys := []string{"\x01", "\x01TOK", "\x01TOKEN.", "TOKEN end\n", "\n", "\x00", "text", "\x01TOKEN " + strings.Repeat("x", maxMarkLength)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var stream, want, got bytes.Buffer
		for range random.IntN(12) {
			if random.IntN(4) == 0 {
				stream.WriteString("\x01TOKEN end 7 again" + []string{"\n", "\r\n"}[random.IntN(2)])
				want.WriteString("<end|7 again>")
			} else if decoy := decoys[random.IntN(len(decoys))]; !bytes.HasSuffix(stream.Bytes(), []byte{1}) {
				stream.WriteString(decoy)
				want.WriteString(decoy)
			}
		}
		split(choppy{&stream, random}, token, func(m message) {
			if m.word != "" {
				got.WriteString("<" + m.word + "|" + m.detail + ">")
			} else {
				got.Write(m.data)
			}
		})
		if got.String() != want.String() {
			t.Fatalf("got %q, want %q", &got, &want)
		}
	}
}

func TestParsePermissions(t *testing.T) {
	for letters, want := range map[string]uint32{"---------": 0, "rw-r-----": 0o640, "rwsr-Sr-t": 0o7745, "--S--s--T": 0o7010} {
		if got := parsePermissions(letters); got != want {
			t.Errorf("%s: got %o, want %o", letters, got, want)
		}
	}
}

func TestIsSystemFolder(t *testing.T) {
	for name, want := range map[string]bool{"/": true, "//etc/.": true, "/home/me/./..": true, "/etc/nginx": false, "/var/www": false} {
		if isSystemFolder(name) != want {
			t.Errorf("%s: want %t", name, want)
		}
	}
}

func TestOnlyWhatCannotTellASubshellSharesAJob(t *testing.T) {
	for line, want := range map[string]bool{
		"apt-get install -y nginx": true, "./configure && make": true, "cp ../a ./b": true, "sleep 9 & echo $! >pid": true, "echo done. Bye": true,
		"echo $$ >pid": false, "kill ${$}": false, "exec daemon": false, ". ./env": false, "cd x;. env": false, `eval "$(agent)"`: false, "echo $PPID": false,
	} {
		command := comm.Command{Lines: []string{line}}
		if got := len(sequenceOf([]comm.Command{command})) == 1; got != want {
			t.Errorf("%q: got %t", line, got)
		}
	}
}

func TestOutputWaitsForItsCommandOnBothStreams(t *testing.T) {
	var log strings.Builder
	writers := [2]io.Writer{&log, &log}
	output := jobOutput{commands: []command{{outputs: writers}, {outputs: writers}, {outputs: writers}}, onNext: func() { log.WriteString("|") }}
	next := func(stream int) message { return message{stream: stream, word: "next", data: []byte("mark")} }
	text := func(stream int, data string) message { return message{stream: stream, data: []byte(data)} }
	for _, m := range []message{text(stdout, "a"), next(stdout), text(stdout, "b"), next(stdout), text(stderr, "A"), next(stderr), text(stderr, "B")} {
		if err := output.take(m); err != nil {
			t.Fatal(err)
		}
	}
	if err := output.deal(true); err != nil || log.String() != "aA|bB|" {
		t.Errorf("got %q, %v", &log, err)
	}
}
