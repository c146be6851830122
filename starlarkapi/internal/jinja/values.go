package jinja

import (
	"errors"
	"math"
	"strings"

	"go.starlark.net/starlark"
)

// value is one of Starlark's None, Bool, Int, Float and String, or a type of this package.
// Lists and dicts are our own: Python's may change inside a loop over them, and take True for 1.
type value = starlark.Value

// internal makes a type a starlark.Value. No such value leaves the package.
type internal struct{}

func (internal) String() string        { return "<jinja value>" }
func (internal) Freeze()               {}
func (internal) Truth() starlark.Bool  { return true }
func (internal) Hash() (uint32, error) { return 0, errors.New("this value cannot be a key") }

// undefined is a value that is missing. It passes through attributes, filters and calls, and is an error anywhere else.
type undefined struct {
	internal
	reason Error
}

func (*undefined) Type() string { return "UndefinedMarker" }

func (r *run) missing(format string, args ...any) *undefined {
	reason := errorf(format, args...)
	reason.Place, reason.Undefined = r.place, true
	return &undefined{reason: *reason}
}

// defined fails if v is undefined.
func defined(v value) value {
	if missing, ok := v.(*undefined); ok {
		reason := missing.reason
		panic(&reason)
	}
	return v
}

func isUndefined(v value) bool {
	_, ok := v.(*undefined)
	return ok
}

// blank is what "x if false" gives. It prints as nothing.
type blank struct{ internal }

func (blank) Type() string { return "Undefined" }

// omitted is the type of Ansible's omit.
type omitted struct{ internal }

var omit value = omitted{}

func (omitted) Type() string { return "_OmitType" }

// markup is a string that is safe in HTML. Python escapes what is added to one.
type markup struct {
	internal
	text string
	// doubtful says that a filter made it from markup, so that Python may have a plain string.
	doubtful bool
}

func (m markup) Type() string { return "Markup" }

// certain fails unless Python has markup here too.
func (m markup) certain() string {
	if m.doubtful {
		panic(errorf("this is not supported on text that was changed after escape, safe or tojson").withHint("apply that filter last"))
	}
	return m.text
}

// object is anything else that has attributes or can be called.
type object struct {
	internal
	kind      string
	attribute func(name string) value // gives nil for none; may be nil
	function  *function               // nil if it cannot be called
	// name and subject are those of a function or method.
	name    string
	subject value
}

func (o *object) Type() string { return o.kind }

// namespace holds variables that outlive a loop.
type namespace struct {
	internal
	fields *dict
}

func (*namespace) Type() string { return "Namespace" }

// typeName is the name of a value's type in Python.
func typeName(v value) string {
	if _, ok := v.(starlark.String); ok {
		return "str"
	}
	return v.Type()
}

// aType names a value's type for an error.
func aType(v value) string {
	switch defined(v).(type) {
	case starlark.NoneType:
		return "None"
	case starlark.Int:
		return "an int"
	case blank:
		return "the result of an if without an else"
	case omitted:
		return "omit"
	case markup:
		return "the result of escape, safe or tojson"
	}
	return "a " + strings.ToLower(v.Type())
}

func truth(v value) bool {
	switch v := defined(v).(type) {
	case *list:
		return len(v.items) > 0
	case *dict:
		return v.len() > 0
	case markup:
		return v.text != ""
	case blank:
		return false
	}
	return bool(v.Truth())
}

// asText returns the text of a string.
func asText(v value) (string, bool) {
	switch v := v.(type) {
	case starlark.String:
		return string(v), true
	case markup:
		return v.text, true
	}
	return "", false
}

// asInt returns an int, or a bool as one.
func asInt(v value) (starlark.Int, bool) {
	switch v := v.(type) {
	case starlark.Int:
		return v, true
	case starlark.Bool:
		if v {
			return starlark.MakeInt(1), true
		}
		return starlark.MakeInt(0), true
	}
	return starlark.Int{}, false
}

// asIndex is like asInt, but brings a large number down to one that is still past every limit.
func asIndex(v value) (int, bool) {
	number, ok := asInt(v)
	if !ok {
		return 0, false
	}
	index, err := starlark.AsInt32(number)
	if err != nil {
		return number.Sign() * math.MaxInt32, true
	}
	return index, true
}

// asFloat returns any number as a float.
func asFloat(v value) (float64, bool) {
	number, ok := asInt(v)
	if !ok {
		float, ok := v.(starlark.Float)
		return float64(float), ok
	}
	float := float64(number.Float())
	if math.IsInf(float, 0) {
		fail("this int is too large for a float")
	}
	return float, true
}

func isNumber(v value) bool {
	switch v.(type) {
	case starlark.Bool, starlark.Int, starlark.Float:
		return true
	}
	return false
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}
