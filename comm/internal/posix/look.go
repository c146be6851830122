package posix

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
)

// lookScript defines what a look calls. Each function ends a record with $sp_end.
//
// sp_test starts no program but readlink, for a link. It prints a letter for what is there (n for
// nothing, h for hidden by a closed folder), r and w for the user's rights, and a link's target.
const lookScript = `sp_is_hidden() {
	sp_above=$1
	while sp_above=${sp_above%/*}; [ "$sp_above" ] && [ "$sp_above" != . ] && [ ! -e "$sp_above" ]; do :; done
	[ -d "${sp_above:-/}" ] && [ ! -x "${sp_above:-/}" ]
}
sp_test() {
	sp_follow=$1; shift
	for f; do
		if ! $sp_follow && [ -L "$f" ]; then sp_emit l--; readlink "$f" || :
		elif [ -e "$f" ]; then
			r=- w=-
			[ ! -r "$f" ] || r=r
			[ ! -w "$f" ] || w=w
			[ ! -d "$f" ] || [ -x "$f" ] || r=- w=-
			sp_emit "e$r$w"
		elif sp_is_hidden "$f"; then sp_emit h--
		else sp_emit n--
		fi
		sp_emit "$sp_end"
	done
}
sp_stat() {
	sp_follow=$1; shift
	stat $sp_follow -c "$sp_end%h:%A:%s:%u:%g:%U:%G:%n" "$@" && return
	stat -c %n / >/dev/null && return
	if stat -f %N / >/dev/null; then stat $sp_follow -f "$sp_end%l:%Sp:%z:%u:%g:%Su:%Sg:%N" "$@" || :; return; fi
	for f; do ls -ldn $sp_follow "$f" | { read -r m n u g s x && sp_emit "$sp_end$n:$m:$s:$u:$g:::" && printf '%s\n' "$f"; } || :; done
}
sp_names() {
	for d; do
		if [ -d "$d" ]; then
			for f in "$d"/* "$d"/.[!.]* "$d"/..?*; do
				if [ -e "$f" ] || [ -L "$f" ]; then printf '%s/' "${f##*/}"; fi
			done
		fi
		sp_emit "$sp_end"
	done
}`

// The sections of a look's answer, in their order.
const (
	homeSection = iota
	accountSection
	testSection
	statSection
	followedStatSection
	namesSection
	digestSection
	contentSections
)

// look is one batch on its way.
type look struct {
	sh        *shell
	questions []comm.Question
	// names holds each question's path as programs get it.
	names   []string
	answers []comm.Answer
}

// Look implements [comm.Looker].
func (h *Host) Look(ctx context.Context, batch comm.Look) (comm.Sight, error) {
	l := &look{questions: batch.Paths, answers: make([]comm.Answer, len(batch.Paths))}
	for _, question := range batch.Paths {
		if question.Path == "" || strings.ContainsRune(question.Path+batch.Sudo, 0) {
			return comm.Sight{}, errors.New("a path is empty, or holds a NUL character")
		}
		l.names = append(l.names, operand(trimSlashes(question.Path)))
	}
	var sight comm.Sight
	_, err := h.withShell(ctx, batch.Sudo, func(ctx context.Context, sh *shell) (_ comm.Transfer, reusable bool, err error) {
		l.sh = sh
		sight, err = l.perform(ctx, batch.Account)
		return comm.Transfer{}, true, err
	})
	return sight, err
}

func (l *look) sectionEnd() string { return l.sh.token + "S" }
func (l *look) recordEnd() string  { return l.sh.token + "R" }

// where returns the indexes of the questions that holds is true of.
func (l *look) where(holds func(comm.Question) bool) []int {
	var indexes []int
	for i, question := range l.questions {
		if holds(question) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (l *look) namesAt(indexes []int) []string {
	names := make([]string, len(indexes))
	for i, index := range indexes {
		names[i] = l.names[index]
	}
	return names
}

func (l *look) perform(ctx context.Context, account bool) (comm.Sight, error) {
	plain := l.where(func(q comm.Question) bool { return !q.Follow })
	followed := l.where(func(q comm.Question) bool { return q.Follow })
	listed := l.where(func(q comm.Question) bool { return q.List })
	reads := l.readGroups()

	var s script
	endSection := func() { s.add("sp_emit %s", l.sectionEnd()) }
	if i := slices.IndexFunc(l.names, func(name string) bool { return name[0] != '/' }); i >= 0 {
		s.add("%s", l.sh.requireHome(l.names[i]))
	}
	s.add("unset -f head id; sp_end=%s\n%s\n%s\n%s\npwd -P", l.recordEnd(), lookScript, contentScript, hashScript)
	endSection()
	if account {
		s.add("id; [ ! -d /proc/self/fdinfo ] || echo Linux")
	}
	endSection()
	s.each("sp_test false {}", l.namesAt(plain))
	s.each("sp_test true {}", l.namesAt(followed))
	endSection()
	s.each("sp_stat '' {}", l.namesAt(plain))
	endSection()
	s.each("sp_stat -L {}", l.namesAt(followed))
	endSection()
	s.each("sp_names {}", l.namesAt(listed))
	endSection()
	l.askDigests(&s)
	for _, group := range reads {
		endSection()
		l.askContents(&s, group)
	}
	answer, err := l.sh.ask(ctx, s.String())
	if err != nil {
		return comm.Sight{}, err
	}

	sections := strings.Split(answer, l.sectionEnd())
	if len(sections) != contentSections+len(reads) {
		return comm.Sight{}, errGarbled
	}
	readable, err := l.takeTests(slices.Concat(plain, followed), sections[testSection])
	err = errors.Join(err, l.takeStats(plain, sections[statSection]), l.takeStats(followed, sections[followedStatSection]))
	if err != nil {
		return comm.Sight{}, err
	}
	l.refuseUnreadable(readable)
	err = l.takeNames(listed, sections[namesSection])
	if err != nil {
		return comm.Sight{}, err
	}
	l.takeDigests(sections[digestSection])
	for i, group := range reads {
		l.takeContents(group, sections[contentSections+i])
	}
	sight := comm.Sight{Home: strings.TrimSuffix(sections[homeSection], "\n"), Paths: l.answers, Account: parseAccount(sections[accountSection])}
	return sight, l.askSingly(ctx)
}

// takeTests reads sp_test's records, and returns which questions' paths the user may read.
func (l *look) takeTests(indexes []int, section string) (readable []bool, err error) {
	readable = make([]bool, len(l.questions))
	records := strings.Split(section, l.recordEnd())
	if len(records) != len(indexes)+1 {
		return nil, errGarbled
	}
	for i, index := range indexes {
		record, answer := records[i], &l.answers[index]
		if len(record) < 3 {
			return nil, errGarbled
		}
		answer.Exists = record[0] == 'e' || record[0] == 'l'
		answer.Writable = record[2] == 'w'
		answer.Target = strings.TrimSuffix(record[3:], "\n")
		readable[index] = record[1] == 'r'
		if record[0] == 'h' {
			answer.Err = l.denied(index)
		}
	}
	return readable, nil
}

func (l *look) denied(index int) error {
	err := fmt.Errorf("%s: %w", l.questions[index].Path, fs.ErrPermission)
	if l.sh.elevated {
		return err
	}
	return comm.WithHint(err, "if the login may not see this by itself, set sudo = True")
}

func (l *look) takeStats(indexes []int, section string) error {
	type stat struct {
		fileInfo
		links int
	}
	stats := map[string]stat{}
	for _, record := range strings.Split(section, l.recordEnd())[1:] {
		count, rest, _ := strings.Cut(record, ":")
		name, info, err := parseDescription(rest)
		if err != nil {
			return err
		}
		links, _ := strconv.Atoi(count) // zero stands for not known
		stats[name] = stat{info, links}
	}
	for _, index := range indexes {
		answer := &l.answers[index]
		info, found := stats[l.names[index]]
		switch {
		case !answer.Exists:
		case !found || (info.kind == fs.ModeSymlink) != (answer.Target != ""):
			*answer = comm.Answer{Err: fmt.Errorf("%s changed while it was looked at", l.questions[index].Path)}
		default:
			answer.Type = info.kind
			answer.Mode = info.permissions
			answer.Size = info.size
			answer.Links = info.links
			answer.Owner, answer.UID = nameOr(info.user, info.uid), info.uid
			answer.Group, answer.GID = nameOr(info.group, info.gid), info.gid
		}
	}
	return nil
}

// nameOr returns the name that stat printed, or id if that has none.
func nameOr(name, id string) string {
	if name == "" || name == "UNKNOWN" {
		return id
	}
	return name
}

func (l *look) refuseUnreadable(readable []bool) {
	for i, question := range l.questions {
		answer := &l.answers[i]
		opens := answer.Type.IsRegular() && (question.Read > 0 || question.Digest) || answer.Type.IsDir() && question.List
		if answer.Exists && opens && !readable[i] {
			answer.Err = l.denied(i)
		}
	}
}

func (l *look) takeNames(indexes []int, section string) error {
	records := strings.Split(section, l.recordEnd())
	if len(records) != len(indexes)+1 {
		return errGarbled
	}
	for i, index := range indexes {
		if answer := &l.answers[index]; answer.Type.IsDir() && answer.Err == nil {
			names := strings.Split(records[i], "/")
			answer.Names = names[:len(names)-1]
			slices.Sort(answer.Names)
		}
	}
	return nil
}

// parseAccount reads what id prints: uid=0(root) gid=0(root) groups=0(root),4(adm).
func parseAccount(text string) *comm.Account {
	if text == "" {
		return nil
	}
	ids := regexp.MustCompile(`(uid=|gid=|groups=|,)(\d+)(?:\(([^)]*)\))?`).FindAllStringSubmatch(text, -1)
	if len(ids) < 2 {
		return nil
	}
	account := &comm.Account{
		UID: ids[0][2], User: nameOr(ids[0][3], ids[0][2]),
		GID: ids[1][2], Group: nameOr(ids[1][3], ids[1][2]),
		Linux: strings.HasSuffix(text, "\nLinux\n"),
	}
	for _, id := range ids[1:] {
		account.Groups = append(account.Groups, id[2], nameOr(id[3], id[2]))
	}
	return account
}
