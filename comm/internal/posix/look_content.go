package posix

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// contentScript defines `sp_on_files FOLLOW COMMAND FILE...`, which runs COMMAND once, on those that are
// regular files and can be read. A pipe would never end.
const contentScript = `sp_on_files() {
	sp_follow=$1 sp_command=$2; shift 2
	for f; do
		shift
		if [ -f "$f" ] && [ -r "$f" ] && { $sp_follow || [ ! -L "$f" ]; }; then set -- "$@" "$f"; fi
	done
	[ $# = 0 ] || $sp_command "$@" || :
}`

// readGroup is the questions whose files one call of head reads.
type readGroup struct {
	limit   int64
	follow  bool
	indexes []int
}

// isPlainName is false for a name that each program prints in its own way.
func isPlainName(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '\\' })
}

func (l *look) readGroups() []readGroup {
	const maxFiles = 200
	var groups []readGroup
	for i, question := range l.questions {
		if question.Read <= 0 || !isPlainName(l.names[i]) {
			continue
		}
		at := slices.IndexFunc(groups, func(g readGroup) bool {
			return g.limit == question.Read && g.follow == question.Follow && len(g.indexes) < maxFiles
		})
		if at < 0 {
			at = len(groups)
			groups = append(groups, readGroup{limit: question.Read, follow: question.Follow})
		}
		groups[at].indexes = append(groups[at].indexes, i)
	}
	return groups
}

// askContents reads many files with one program. /dev/null makes head name even a single one, and closes the last.
func (l *look) askContents(s *script, group readGroup) {
	s.add(`sp_head() { head -c %d "$@" /dev/null; }`, group.limit+1)
	s.add("sp_on_files %t sp_head %s", group.follow, quoteAll(l.namesAt(group.indexes)))
}

// takeContents cuts head's output by the sizes that stat gave, so no content can pass for a heading. It
// stops at a file that has another size, as those in /proc do.
func (l *look) takeContents(group readGroup, section string) {
	rest := "\n" + section
	for _, index := range group.indexes {
		answer := &l.answers[index]
		if !isOpenFile(answer) {
			continue
		}
		content, found := strings.CutPrefix(rest, "\n==> "+l.names[index]+" <==\n")
		size := min(answer.Size, group.limit+1)
		if !found || int64(len(content)) < size || !strings.HasPrefix(content[size:], "\n==> ") {
			return
		}
		l.setContent(index, content[:size])
		rest = content[size:]
	}
}

func isOpenFile(answer *comm.Answer) bool {
	return answer.Exists && answer.Err == nil && answer.Type.IsRegular()
}

func (l *look) setContent(index int, content string) {
	answer := &l.answers[index]
	answer.TooLarge = int64(len(content)) > l.questions[index].Read
	if !answer.TooLarge {
		answer.Content = append([]byte{}, content...)
		answer.SHA256 = new(sha256.Sum256(answer.Content))
	}
}

func (l *look) askDigests(s *script) {
	names := map[bool][]string{}
	for i, question := range l.questions {
		if question.Digest && isPlainName(l.names[i]) {
			names[question.Follow] = append(names[question.Follow], l.names[i])
		}
	}
	s.each("sp_on_files false sp_hash {}", names[false])
	s.each("sp_on_files true sp_hash {}", names[true])
}

func (l *look) takeDigests(section string) {
	sums := map[string]string{}
	for line := range strings.Lines(section) {
		sum, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		sums[strings.TrimLeft(name, " *")] = sum
	}
	for i, question := range l.questions {
		if question.Digest && isOpenFile(&l.answers[i]) {
			l.answers[i].SHA256 = parseSum(sums[l.names[i]])
		}
	}
}

func parseSum(text string) *[32]byte {
	sum, err := hex.DecodeString(text)
	if err != nil || len(sum) != sha256.Size {
		return nil
	}
	return (*[32]byte)(sum)
}

// askSingly takes a second round trip, and a program for each file, for what the first has left open.
func (l *look) askSingly(ctx context.Context) error {
	// The key of a file's content is its question's index, and that of its digest is below zero.
	commands := map[int]string{}
	for i, question := range l.questions {
		answer := &l.answers[i]
		if !isOpenFile(answer) {
			continue
		}
		if question.Read > 0 && answer.Content == nil && !answer.TooLarge {
			commands[i] = fmt.Sprintf("sp_read %d <%s", question.Read+1, quote(l.names[i]))
		}
		if question.Digest && answer.SHA256 == nil {
			commands[^i] = "sp_hash <" + quote(l.names[i])
		}
	}
	if len(commands) == 0 {
		return nil
	}
	keys := slices.Sorted(maps.Keys(commands))
	var s script
	s.add("%s", hashScript)
	s.add(`if head -c 1 /dev/null; then sp_read() { head -c "$1"; }; else sp_read() { dd bs="$1" count=1; }; fi`)
	for _, key := range keys {
		s.add("if %s; then sp_emit y; else sp_emit n; fi; sp_emit %s", commands[key], l.recordEnd())
	}
	answer, err := l.sh.ask(ctx, s.String())
	if err != nil {
		return err
	}
	records := strings.Split(answer, l.recordEnd())
	if len(records) != len(keys)+1 {
		return errGarbled
	}
	for i, key := range keys {
		output, succeeded := strings.CutSuffix(records[i], "y")
		switch {
		case key < 0:
			sum, _, _ := strings.Cut(strings.TrimSpace(output), " ")
			l.answers[^key].SHA256 = parseSum(sum)
		case succeeded:
			l.setContent(key, output)
		default:
			l.answers[key].Err = fmt.Errorf("%s cannot be read", l.questions[key].Path)
		}
	}
	for i, question := range l.questions {
		if answer := &l.answers[i]; question.Digest && isOpenFile(answer) && answer.SHA256 == nil {
			answer.Err = comm.WithHint(fmt.Errorf("the host gives no SHA-256 of %s", question.Path), "install sha256sum, shasum or openssl there")
		}
	}
	return nil
}
