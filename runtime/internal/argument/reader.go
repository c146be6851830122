// Package argument reads the arguments of a step or a connection into Go types, and says what is
// wrong with them in a script author's words.
package argument

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// Reader reads a map of arguments, and gathers what is wrong with them until [Reader.Err] is asked.
// An argument that is unknown reads as left out: the caller reads it again once it is known.
type Reader struct {
	all      value.Value
	function string
	errs     []error
}

// NewReader returns a reader for the arguments of a function, which its errors name.
func NewReader(function string, arguments value.Value) *Reader {
	return &Reader{all: arguments, function: function}
}

// All returns the arguments as they were given.
func (r *Reader) All() value.Value { return r.all }

// Get returns an argument as it was given, or null.
func (r *Reader) Get(name string) value.Value { return r.all.Get(name) }

// Has reports whether an argument was given, known or not.
func (r *Reader) Has(name string) bool { return !r.Get(name).IsNull() }

// Err returns all that was wrong with the arguments that were read.
func (r *Reader) Err() error { return errors.Join(r.errs...) }

// Fail adds an error that the caller found itself; nil is none.
func (r *Reader) Fail(err error) { r.errs = append(r.errs, err) }

// Refuse adds the error that an argument is not what was wanted.
func (r *Reader) Refuse(name, wanted string, got value.Value) {
	summary := fmt.Sprintf("%s: %s must be %s, not %s", r.function, name, wanted, values.Shorten(got.String(), 60))
	r.Fail(&diag.Diagnostic{Summary: summary, Argument: name})
}

// NeedOne refuses the arguments unless exactly one of names was given.
func (r *Reader) NeedOne(names ...string) {
	given := 0
	for _, name := range names {
		if r.Has(name) {
			given++
		}
	}
	if given != 1 && r.all.Kind() != value.KindUnknown {
		r.Fail(problem.New(diag.Pos{}, "%s needs exactly one of %s, and it must not be None", r.function, values.ListPaths(names)))
	}
}

// Text reads a string or a path.
func (r *Reader) Text(name string) string { return r.asText(name, r.Get(name)) }

func (r *Reader) asText(name string, v value.Value) string {
	if !values.Absent(v) && v.Kind() != value.KindString && v.Kind() != value.KindPath {
		r.Refuse(name, "a string", v)
	}
	return v.AsString()
}

// Word reads text that must not be empty, and that no system call could take with a NUL in it.
func (r *Reader) Word(name string) string {
	text := r.Text(name)
	v := r.Get(name)
	if v.Kind() == value.KindString && (text == "" || strings.Contains(text, "\x00")) {
		r.Refuse(name, "a string that is not empty and holds no NUL", v)
	}
	return text
}

// Scalar reads text that a number or a bool may stand for, such as a user's name or id.
func (r *Reader) Scalar(name string) string {
	if !r.Has(name) {
		return ""
	}
	return r.asScalar(name, r.Get(name))
}

func (r *Reader) asScalar(name string, v value.Value) string {
	switch v.Kind() {
	case value.KindInt, value.KindFloat, value.KindBool:
		return v.Reveal().String()
	}
	if v.IsNull() || strings.Contains(v.AsString(), "\x00") {
		r.Refuse(name, "text with no NUL in it", v)
	}
	return r.asText(name, v)
}

// Texts reads one scalar or a list of them.
func (r *Reader) Texts(name string) []string {
	var texts []string
	for _, item := range values.Flatten(r.Get(name)) {
		texts = append(texts, r.asScalar(name, item))
	}
	return texts
}

// Flag reads a bool that is false by default.
func (r *Reader) Flag(name string) bool {
	v := r.Get(name)
	if !values.Absent(v) && v.Kind() != value.KindBool {
		r.Refuse(name, "True or False", v)
	}
	return v.AsBool()
}

// OptionalFlag reads a bool whose default depends on other things. It is nil if left out.
func (r *Reader) OptionalFlag(name string) *bool {
	if values.Absent(r.Get(name)) {
		return nil
	}
	return new(r.Flag(name))
}

// Number reads a whole number from least to most. It is 0 if left out.
func (r *Reader) Number(name string, least, most int) int {
	return r.asNumber(name, r.Get(name), least, most)
}

// Numbers reads one such number or a list of them.
func (r *Reader) Numbers(name string, least, most int) []int {
	var numbers []int
	for _, item := range values.Flatten(r.Get(name)) {
		numbers = append(numbers, r.asNumber(name, item, least, most))
	}
	return numbers
}

func (r *Reader) asNumber(name string, v value.Value, least, most int) int {
	if values.Absent(v) {
		return 0
	}
	number, ok := values.WholeNumber(v)
	if !ok || number < least || number > most {
		r.Refuse(name, fmt.Sprintf("a whole number from %d to %d", least, most), v)
	}
	return number
}

// Port reads the argument "port". It is 0 if left out.
func (r *Reader) Port() int { return r.Number("port", 1, math.MaxUint16) }

// Duration reads a duration, which is otherwise if left out.
func (r *Reader) Duration(name string, otherwise time.Duration) time.Duration {
	v := r.Get(name)
	if values.Absent(v) {
		return otherwise
	}
	duration, err := value.ParseDuration(v)
	if err != nil {
		r.Refuse(name, `a duration such as "90s"`, v)
	}
	return duration
}

// Sudo reads the argument "sudo", and returns the user to become, or "".
func (r *Reader) Sudo() string {
	switch v := r.Get("sudo"); {
	case v.Kind() != value.KindBool:
		return r.Word("sudo")
	case v.AsBool():
		return "root"
	}
	return ""
}

// Mode reads the argument "mode", a file's permissions. It is nil if left out.
func (r *Reader) Mode() *uint32 {
	v := r.Get("mode")
	if values.Absent(v) {
		return nil
	}
	mode, ok := ParseMode(v)
	if !ok {
		r.Refuse("mode", `an octal mode such as 0o644 or "0644"`, v)
	}
	return &mode
}

// ParseMode reads permissions that are given as a number or as octal digits.
func ParseMode(v value.Value) (uint32, bool) {
	if v.Kind() == value.KindString {
		mode, err := strconv.ParseUint(strings.TrimPrefix(v.AsString(), "0o"), 8, 12)
		return uint32(mode), err == nil
	}
	mode, ok := values.WholeNumber(v)
	return uint32(mode), ok && mode >= 0 && mode <= 0o7777
}

// Environment reads the argument "env", less the variables that are None.
func (r *Reader) Environment() map[string]string {
	given := r.Get("env")
	if !values.Absent(given) && given.Kind() != value.KindMap {
		r.Refuse("env", "a dict", given)
	}
	var env map[string]string
	for name, v := range given.Fields() {
		if v.IsNull() {
			continue
		}
		if env == nil {
			env = map[string]string{}
		}
		env[name] = r.asScalar("env", v)
	}
	return env
}
