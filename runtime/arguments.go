package runtime

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// arguments reads the arguments of a step or a connection, and gathers what is wrong with them.
// One that is unknown reads as left out: it is read again once it is known.
type arguments struct {
	Value
	of   string
	errs []error
}

func (a *arguments) err() error { return errors.Join(a.errs...) }

func (a *arguments) refuse(name, wanted string, got Value) {
	a.errs = append(a.errs, &Diagnostic{Summary: fmt.Sprintf("%s: %s must be %s, not %s", a.of, name, wanted, shorten(got.String(), 60)), Argument: name})
}

func (a *arguments) has(name string) bool { return !a.Get(name).IsNull() }

func absent(v Value) bool { return v.IsNull() || v.Kind() == KindUnknown }

func (a *arguments) text(name string) string { return a.asText(name, a.Get(name)) }

func (a *arguments) asText(name string, v Value) string {
	if !absent(v) && v.Kind() != KindString && v.Kind() != KindPath {
		a.refuse(name, "a string", v)
	}
	return v.AsString()
}

// word is for text that must say something, and that no system call could take with a NUL in it.
func (a *arguments) word(name string) string {
	text := a.text(name)
	if v := a.Get(name); v.Kind() == KindString && (text == "" || strings.Contains(text, "\x00")) {
		a.refuse(name, "a string that is not empty and holds no NUL", v)
	}
	return text
}

// scalar is for text that a number or a bool may stand for, such as a program's argument.
func (a *arguments) scalar(name string, v Value) string {
	if kind := v.Kind(); kind == KindInt || kind == KindFloat || kind == KindBool {
		return v.Reveal().String()
	}
	if v.IsNull() || strings.Contains(v.AsString(), "\x00") {
		a.refuse(name, "text with no NUL in it", v)
	}
	return a.asText(name, v)
}

// items returns a list's items, or a single value as one.
func (a *arguments) items(name string) []Value {
	switch v := a.Get(name); {
	case absent(v):
		return nil
	case v.Kind() != KindList:
		return []Value{v}
	default:
		return flatten(nil, v)
	}
}

func flatten(items []Value, list Value) []Value {
	for item := range list.Items() {
		if item.Kind() == KindList {
			items = flatten(items, item)
		} else {
			items = append(items, item)
		}
	}
	return items
}

func (a *arguments) texts(name string) []string {
	var texts []string
	for _, item := range a.items(name) {
		texts = append(texts, a.scalar(name, item))
	}
	return texts
}

func (a *arguments) flag(name string) bool {
	v := a.Get(name)
	if !absent(v) && v.Kind() != KindBool {
		a.refuse(name, "True or False", v)
	}
	return v.AsBool()
}

// choice is flag for an argument whose default depends on other things.
func (a *arguments) choice(name string) *bool {
	if absent(a.Get(name)) {
		return nil
	}
	return new(a.flag(name))
}

func (a *arguments) number(name string, least, most int) int {
	return a.asNumber(name, a.Get(name), least, most)
}

func (a *arguments) asNumber(name string, v Value, least, most int) int {
	if absent(v) {
		return 0
	}
	number, ok := wholeNumber(v)
	if !ok || number < least || number > most {
		a.refuse(name, fmt.Sprintf("a whole number from %d to %d", least, most), v)
	}
	return number
}

// wholeNumber also takes digits as text, which is how a command's output gives a port.
func wholeNumber(v Value) (int, bool) {
	if v.Kind() == KindString {
		number, err := strconv.Atoi(strings.TrimSpace(v.AsString()))
		return number, err == nil
	}
	f := v.AsFloat()
	return int(f), (v.Kind() == KindInt || v.Kind() == KindFloat) && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

func (a *arguments) port() int { return a.number("port", 1, math.MaxUint16) }

func (a *arguments) duration(name string, otherwise time.Duration) time.Duration {
	v := a.Get(name)
	if absent(v) {
		return otherwise
	}
	duration, err := ParseDuration(v)
	if err != nil {
		a.refuse(name, `a duration such as "90s"`, v)
	}
	return duration
}

// sudo returns the user to become, or "".
func (a *arguments) sudo() string {
	if v := a.Get("sudo"); v.Kind() == KindBool {
		return map[bool]string{true: "root"}[v.AsBool()]
	}
	return a.word("sudo")
}

func (a *arguments) mode() *uint32 {
	v := a.Get("mode")
	if absent(v) {
		return nil
	}
	mode, ok := wholeNumber(v)
	if v.Kind() == KindString {
		octal, err := strconv.ParseUint(strings.TrimPrefix(v.AsString(), "0o"), 8, 12)
		mode, ok = int(octal), err == nil
	}
	if !ok || mode < 0 || mode > 0o7777 {
		a.refuse("mode", `an octal mode such as 0o644 or "0644"`, v)
	}
	return new(uint32(mode))
}

func (a *arguments) environment() map[string]string {
	v := a.Get("env")
	if !absent(v) && v.Kind() != KindMap {
		a.refuse("env", "a dict", v)
	}
	var env map[string]string
	for name, value := range v.Fields() {
		if value.IsNull() {
			continue
		} else if env == nil {
			env = map[string]string{}
		}
		env[name] = a.scalar("env", value)
	}
	return env
}

// shorten returns the start of text's first line, marked if there was more.
func shorten(text string, most int) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	count := 0
	for i := range line {
		if count++; count > most {
			return line[:i] + "..."
		}
	}
	if rest != "" {
		return strings.TrimSpace(line) + " ..."
	}
	return line
}
