// Package hostpattern chooses hosts by the patterns of Ansible, such as "web:&prod:!web3".
package hostpattern

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/internal/hint"
)

// All is the group that has every host.
const All = "all"

// Group is a name for hosts. Its members are indexes of [Fleet.Hosts].
type Group struct {
	Name    string
	Members []int
}

// Fleet is what patterns choose from. Several hosts, or groups, may have one name.
type Fleet struct {
	Hosts  []string
	Groups []Group
}

// NoMatchError is for a term that names neither a host nor a group.
type NoMatchError struct {
	Term string
	// Spares says that the term has a "!" before it.
	Spares bool
}

func (e *NoMatchError) Error() string { return e.Term + " matches no host or group" }

// Names returns all that a term could name.
func (f *Fleet) Names() []string {
	names := slices.Clone(f.Hosts)
	for _, group := range f.Groups {
		names = append(names, group.Name)
	}
	return names
}

// Select returns the hosts that match. Beside them it returns a *[NoMatchError] if a term names
// nothing, since a misspelt "!name" would let through the very host that it was to spare.
func (f *Fleet) Select(pattern string) (hosts []int, err error) {
	var wanted, required, refused []string
	for _, term := range split(pattern) {
		switch term[0] {
		case '&':
			required = append(required, term[1:])
		case '!':
			refused = append(refused, term[1:])
		default:
			wanted = append(wanted, term)
		}
	}
	if len(wanted)+len(required)+len(refused) == 0 {
		return nil, hint.With(errors.New("the pattern is empty"), "name hosts or groups, or write all")
	}
	if len(wanted) == 0 {
		wanted = []string{All}
	}
	for i, term := range slices.Concat(wanted, required, refused) {
		found, termErr := f.matchTerm(term, i < len(wanted))
		isRefused := i >= len(wanted)+len(required)
		missing, namesNothing := errors.AsType[*NoMatchError](termErr)
		if termErr != nil && !namesNothing {
			return nil, termErr
		}
		if namesNothing && (err == nil || isRefused) {
			missing.Spares = isRefused
			err = missing
		}
		if i < len(wanted) {
			hosts = append(hosts, found...)
			continue
		}
		isFound := f.setOf(found)
		hosts = slices.DeleteFunc(hosts, func(host int) bool { return isFound[host] == isRefused })
	}
	return f.withoutRepeats(hosts), err
}

func (f *Fleet) setOf(hosts []int) []bool {
	set := make([]bool, len(f.Hosts))
	for _, host := range hosts {
		set[host] = true
	}
	return set
}

func (f *Fleet) withoutRepeats(hosts []int) []int {
	seen := make([]bool, len(f.Hosts))
	return slices.DeleteFunc(hosts, func(host int) bool {
		isRepeat := seen[host]
		seen[host] = true
		return isRepeat
	})
}

// split cuts a pattern at its commas or, if it has none, at the colons and spaces outside brackets.
func split(pattern string) []string {
	if strings.Contains(pattern, ",") {
		terms := strings.Split(pattern, ",")
		for i, term := range terms {
			terms[i] = strings.TrimSpace(term)
		}
		return slices.DeleteFunc(terms, func(term string) bool { return term == "" })
	}
	if _, err := netip.ParseAddr(strings.TrimLeft(pattern, "!&")); err == nil {
		return []string{pattern}
	}
	var terms []string
	start, inBrackets := 0, false
	for i, c := range pattern + ":" {
		isEnd := i == len(pattern) || !inBrackets && strings.ContainsRune(": \t\r\n", c)
		inBrackets = c == '[' || inBrackets && c != ']'
		if isEnd && i > start {
			terms = append(terms, pattern[start:i])
		}
		if isEnd {
			start = i + 1
		}
	}
	return terms
}

// matchTerm gives the hosts of one term. With hostFirst, a host hides a group of its name.
func (f *Fleet) matchTerm(term string, hostFirst bool) ([]int, error) {
	if hostFirst && slices.Contains(f.Hosts, term) {
		return f.hostsNamed(func(name string) bool { return name == term }), nil
	}
	name, from, to := cutSubscript(term)
	matches, err := matcher(name)
	if err != nil {
		return nil, err
	}
	var hosts []int
	anyGroup := false
	for _, group := range f.Groups {
		if matches(group.Name) {
			anyGroup = true
			hosts = append(hosts, group.Members...)
		}
	}
	if !anyGroup || strings.ContainsAny(name, "~.?*[") {
		hosts = append(hosts, f.hostsNamed(matches)...)
	}
	if len(hosts) == 0 && !anyGroup {
		return nil, &NoMatchError{Term: term}
	}
	if name == term {
		return hosts, nil
	}
	if from < 0 {
		from += len(hosts)
		to = from
	}
	if from < 0 || from >= len(hosts) || to < from {
		return nil, hint.With(fmt.Errorf("%s is out of range: %s has %d", term, name, len(hosts)), "positions start at 0, and [1:3] has both ends")
	}
	return hosts[from : min(to, len(hosts)-1)+1], nil
}

func (f *Fleet) hostsNamed(matches func(string) bool) (hosts []int) {
	for i, name := range f.Hosts {
		if matches(name) {
			hosts = append(hosts, i)
		}
	}
	return hosts
}

// cutSubscript takes [i], [i:j] or [i:] off a term. If there is none, name is the term.
func cutSubscript(term string) (name string, from, to int) {
	const noEnd = 1 << 30
	open := strings.LastIndexByte(term, '[')
	if open < 1 || term[0] == '~' || !strings.HasSuffix(term, "]") {
		return term, 0, 0
	}
	inside := term[open+1 : len(term)-1]
	if only, err := strconv.Atoi(inside); err == nil {
		return term[:open], only, only
	}
	first, last, _ := strings.Cut(strings.Replace(inside, "-", ":", 1), ":")
	if last == "" {
		last = strconv.Itoa(noEnd)
	}
	from, fromErr := strconv.Atoi(first)
	to, toErr := strconv.Atoi(last)
	if fromErr != nil || toErr != nil {
		return term, 0, 0
	}
	return term[:open], from, to
}

// matcher reads a regular expression after "~", and else a glob.
func matcher(term string) (func(string) bool, error) {
	source, isExpression := strings.CutPrefix(term, "~")
	if !isExpression {
		return Glob(term)
	}
	expression, err := regexp.Compile("^(?:" + source + ")")
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s is not a regular expression that is supported", term), "if it has a colon, end the pattern with a comma; look-arounds are not supported")
	}
	return expression.MatchString, nil
}

// Glob returns what matches names against a pattern with *, ?, [a-z] and [!a-z].
func Glob(glob string) (func(string) bool, error) {
	if !strings.ContainsAny(glob, "*?[") {
		return func(name string) bool { return name == glob }, nil
	}
	var source strings.Builder
	for rest := glob; rest != ""; {
		literal := strings.IndexAny(rest, "*?[")
		if literal < 0 {
			literal = len(rest)
		}
		source.WriteString(regexp.QuoteMeta(rest[:literal]))
		rest = rest[literal:]
		length := 1
		switch {
		case rest == "":
			length = 0
		case rest[0] == '*':
			source.WriteString(".*")
		case rest[0] == '?':
			source.WriteString(".")
		default:
			class, _, isClosed := strings.Cut(rest[1:], "]")
			if !isClosed {
				return nil, hint.With(fmt.Errorf("%s has a [ that is not closed", glob), "add the ]")
			}
			length = len(class) + len("[]")
			members, isNegated := strings.CutPrefix(regexp.QuoteMeta(class), "!")
			if isNegated {
				members = "^" + members
			}
			source.WriteString("[" + members + "]")
		}
		rest = rest[length:]
	}
	expression, err := regexp.Compile("^" + source.String() + "$")
	if err != nil {
		return nil, hint.With(fmt.Errorf("%s is not a glob", glob), "write a set of characters as [a-z] or [!a-z]")
	}
	return expression.MatchString, nil
}
