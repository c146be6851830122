package engine

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// arguments reads the arguments of a step or a connection, and gathers what is wrong with them.
// One that is unknown reads as left out: it is read again once it is known.
type arguments struct {
	value.Value
	of   string
	errs []error
}

func (a *arguments) err() error { return errors.Join(a.errs...) }

func (a *arguments) refuse(name, wanted string, got value.Value) {
	a.errs = append(a.errs, &diag.Diagnostic{Summary: fmt.Sprintf("%s: %s must be %s, not %s", a.of, name, wanted, values.Shorten(got.String(), 60)), Argument: name})
}

func (a *arguments) has(name string) bool { return !a.Get(name).IsNull() }

func (a *arguments) text(name string) string { return a.asText(name, a.Get(name)) }

func (a *arguments) asText(name string, v value.Value) string {
	if !values.Absent(v) && v.Kind() != value.KindString && v.Kind() != value.KindPath {
		a.refuse(name, "a string", v)
	}
	return v.AsString()
}

// word is for text that must say something, and that no system call could take with a NUL in it.
func (a *arguments) word(name string) string {
	text := a.text(name)
	if v := a.Get(name); v.Kind() == value.KindString && (text == "" || strings.Contains(text, "\x00")) {
		a.refuse(name, "a string that is not empty and holds no NUL", v)
	}
	return text
}

// scalar is for text that a number or a bool may stand for, such as a program's argument.
func (a *arguments) scalar(name string, v value.Value) string {
	if kind := v.Kind(); kind == value.KindInt || kind == value.KindFloat || kind == value.KindBool {
		return v.Reveal().String()
	}
	if v.IsNull() || strings.Contains(v.AsString(), "\x00") {
		a.refuse(name, "text with no NUL in it", v)
	}
	return a.asText(name, v)
}

// items returns a list's items, or a single value as one.
func (a *arguments) items(name string) []value.Value {
	switch v := a.Get(name); {
	case values.Absent(v):
		return nil
	case v.Kind() != value.KindList:
		return []value.Value{v}
	default:
		return flatten(nil, v)
	}
}

func flatten(items []value.Value, list value.Value) []value.Value {
	for item := range list.Items() {
		if item.Kind() == value.KindList {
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
	if !values.Absent(v) && v.Kind() != value.KindBool {
		a.refuse(name, "True or False", v)
	}
	return v.AsBool()
}

// choice is flag for an argument whose default depends on other things.
func (a *arguments) choice(name string) *bool {
	if values.Absent(a.Get(name)) {
		return nil
	}
	return new(a.flag(name))
}

func (a *arguments) number(name string, least, most int) int {
	return a.asNumber(name, a.Get(name), least, most)
}

func (a *arguments) asNumber(name string, v value.Value, least, most int) int {
	if values.Absent(v) {
		return 0
	}
	number, ok := values.WholeNumber(v)
	if !ok || number < least || number > most {
		a.refuse(name, fmt.Sprintf("a whole number from %d to %d", least, most), v)
	}
	return number
}

func (a *arguments) port() int { return a.number("port", 1, math.MaxUint16) }

func (a *arguments) duration(name string, otherwise time.Duration) time.Duration {
	v := a.Get(name)
	if values.Absent(v) {
		return otherwise
	}
	duration, err := value.ParseDuration(v)
	if err != nil {
		a.refuse(name, `a duration such as "90s"`, v)
	}
	return duration
}

// sudo returns the user to become, or "".
func (a *arguments) sudo() string {
	if v := a.Get("sudo"); v.Kind() == value.KindBool {
		return map[bool]string{true: "root"}[v.AsBool()]
	}
	return a.word("sudo")
}

func (a *arguments) mode() *uint32 {
	v := a.Get("mode")
	if values.Absent(v) {
		return nil
	}
	mode, ok := values.WholeNumber(v)
	if v.Kind() == value.KindString {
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
	if !values.Absent(v) && v.Kind() != value.KindMap {
		a.refuse("env", "a dict", v)
	}
	var env map[string]string
	for name, val := range v.Fields() {
		if val.IsNull() {
			continue
		} else if env == nil {
			env = map[string]string{}
		}
		env[name] = a.scalar("env", val)
	}
	return env
}
