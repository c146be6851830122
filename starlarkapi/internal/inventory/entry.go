package inventory

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

const rangeHint = "write a range as web[01:20], web[1:9:2] or db-[a:f]"

// maxNameLength is that of a name in DNS.
const maxNameLength = 255

// entry is what a text such as "web[1:3]:2222" names. Its names are counted before any is made.
type entry struct {
	// literals holds the text before each range, and then that after the last.
	literals []string
	ranges   []hostRange
	count    int
	port     int // or zero
}

// hostRange is count numbers, or letters, from first on.
type hostRange struct {
	first, step, count int
	spell              func(int) string
}

func parseEntry(text string) (*entry, *deferred.Problem) {
	e := &entry{count: 1}
	rest, digits := cutPort(text)
	if len(rest) > 4*maxNameLength { // its ranges may be longer than what they give
		return nil, nameTooLong()
	}
	if digits != "" {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || number == 0 {
			return nil, deferred.Errorf("%s has a port that cannot be", text).Hint("ports go from 1 to 65535")
		}
		e.port = int(number)
	}
	for {
		literal, after, hasRange := strings.Cut(rest, "[")
		e.literals = append(e.literals, literal)
		if !hasRange {
			break
		}
		inside, tail, isClosed := strings.Cut(after, "]")
		if !isClosed {
			return nil, deferred.Errorf("%s has a [ that is not closed", text).Hint(rangeHint)
		}
		parsed, problem := parseRange(inside)
		if problem != nil {
			return nil, problem
		}
		if parsed.count > maxHosts/e.count {
			return nil, tooManyHosts()
		}
		e.ranges = append(e.ranges, parsed)
		e.count *= parsed.count
		rest = tail
	}
	if len(e.name(e.count-1)) > maxNameLength {
		return nil, nameTooLong()
	}
	// The first and the last, since a range may lead out of what an IPv6 address allows.
	return e, cmp.Or(checkHostName(e.name(0)), checkHostName(e.name(e.count-1)))
}

// name returns the name at an index below count. The last range runs fastest.
func (e *entry) name(index int) string {
	name := e.literals[len(e.ranges)]
	for i, r := range slices.Backward(e.ranges) {
		name = e.literals[i] + r.spell(r.first+index%r.count*r.step) + name
		index /= r.count
	}
	return name
}

// cutPort takes the port off "host:22" and "[2001:db8::1]:22".
func cutPort(entry string) (host, port string) {
	colon := strings.LastIndexByte(entry, ':')
	if colon < 1 || !isDigits(entry[colon+1:]) {
		return entry, ""
	}
	host, port = entry[:colon], entry[colon+1:]
	if inner, ok := strings.CutPrefix(host, "["); ok && strings.HasSuffix(inner, "]") && strings.Count(inner, ":") != 1 && !isRange(inner) {
		return inner[:len(inner)-1], port
	}
	depth := 0
	for _, c := range host {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == ':' && depth == 0:
			return entry, ""
		}
	}
	return host, port
}

// isRange tells the inside of "[1:9:2]" from that of "[::1]".
func isRange(text string) bool {
	_, err := netip.ParseAddr(strings.TrimSuffix(text, "]"))
	return err != nil && strings.Count(text, ":") == 2
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// parseRange takes what stands between the brackets.
func parseRange(inside string) (hostRange, *deferred.Problem) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	wrong := func(reason string) *deferred.Problem {
		return deferred.Errorf("[%s] is not a range%s", inside, reason).Hint(rangeHint)
	}
	bounds := strings.Split(inside, ":")
	if len(bounds) == 2 {
		bounds = append(bounds, "1")
	}
	if len(bounds) != 3 {
		return hostRange{}, wrong("")
	}
	first, last := cmp.Or(bounds[0], "0"), bounds[1]
	step, err := strconv.ParseUint(bounds[2], 10, 30)
	if err != nil || step == 0 {
		return hostRange{}, wrong(": its step must be a number from 1 up")
	}
	from, to := strings.Index(letters, first), strings.Index(letters, last)
	spell := func(i int) string { return letters[i : i+1] }
	if len(first) != 1 || len(last) != 1 || from < 0 || to < 0 {
		if !isDigits(first) || !isDigits(last) || len(first) > 9 || len(last) > 9 {
			return hostRange{}, wrong(": its ends must be two numbers or two letters")
		}
		width := 0
		if first[0] == '0' && len(first) > 1 {
			width = len(first)
		}
		if width > 0 && len(last) != width {
			return hostRange{}, wrong(": with leading zeros, its ends must have the same length")
		}
		from, _ = strconv.Atoi(first)
		to, _ = strconv.Atoi(last)
		spell = func(i int) string { return fmt.Sprintf("%0*d", width, i) }
	}
	if from > to {
		return hostRange{}, wrong(": it ends before it starts")
	}
	return hostRange{first: from, step: int(step), count: (to-from)/int(step) + 1, spell: spell}, nil
}

func nameTooLong() *deferred.Problem {
	return deferred.Errorf("a host's name is longer than %d bytes", maxNameLength).Hint("each host has a line of its own")
}

// checkHostName refuses what Ansible would take for a host's name, and is surely a slip. It does not
// quote a name that may be a variable with its value.
func checkHostName(name string) *deferred.Problem {
	_, err := netip.ParseAddr(name)
	switch {
	case strings.Contains(name, "="):
		return deferred.Errorf("a variable stands where a host's name should").Hint("put it after the host's name, or in a section such as [web:vars]")
	case name == "---" || strings.HasSuffix(name, ":") && err != nil:
		return deferred.Errorf("%s is not a host's name", name).Hint("if this is YAML, end the file's name in .yml; a port follows the colon, as in web1:2222")
	case strings.Contains(name, "@"):
		return deferred.Errorf("a host's name cannot have a user in it").Hint("give the user with ansible_user")
	case name == "" || strings.Contains(name, ":") && err != nil || strings.ContainsFunc(name, isUnfitForName):
		return deferred.Errorf("%+q is not a host's name", name).Hint("use letters, digits, dots and dashes, and give each host a line of its own")
	}
	return nil
}

func isUnfitForName(c rune) bool {
	return strings.ContainsRune("/*?[]{},;\"'‘’“”\ufffd", c) || unicode.IsSpace(c) || !unicode.IsGraphic(c)
}

// CheckGroupName refuses a name that no pattern could choose.
func CheckGroupName(name string) *deferred.Problem {
	if name == "" || strings.ContainsAny(name[:1], "!&~") || strings.Contains(name, ":") || strings.ContainsFunc(name, isUnfitForName) {
		return deferred.Errorf("%+q is not a group's name", name).Hint("use letters, digits and underscores")
	}
	return nil
}
