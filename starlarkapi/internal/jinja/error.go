package jinja

import (
	"errors"
	"fmt"
	"strings"
)

// Place is a line of a template.
type Place struct {
	File string
	Line int
}

// Error is why a template cannot be rendered.
type Error struct {
	Place
	Message, Hint string
	// Callers are the includes and calls of macros that led there, innermost first.
	Callers []Place
	// Undefined says that a value was missing, and Variable names it if it is a variable.
	Undefined bool
	Variable  string
	// Safe says that the message and hint hold nothing of any value, so they may be shown for secrets.
	Safe bool
	// Cause is the error that the Environment gave, if it gave one.
	Cause error

	missingFile bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message) }

func (e *Error) Unwrap() error { return e.Cause }

// errorf returns an Error, which has no place yet. Whatever comes from a value must be written
// with %q or %v: %s and %d are for types, limits and the template's own words.
func errorf(format string, args ...any) *Error {
	quotesValue := strings.Contains(format, "%q") || strings.Contains(format, "%v")
	return &Error{Message: fmt.Sprintf(format, args...), Safe: !quotesValue}
}

func (e *Error) withHint(hint string) *Error {
	e.Hint = hint
	return e
}

// fail ends rendering. As in text/template, the exported functions turn the panic into their error.
func fail(format string, args ...any) { panic(errorf(format, args...)) }

// check ends rendering if the Environment gave an error.
func check(err error) {
	if err == nil {
		return
	}
	if own, ok := err.(*Error); ok { //nolint:errorlint // one that is wrapped has more to say
		copied := *own
		panic(&copied)
	}
	panic(&Error{Message: err.Error(), Cause: err})
}

// provided returns what the Environment gave for a variable or a key, or nil.
func provided(v value, err error) value {
	if missing, ok := errors.AsType[*Error](err); ok && missing.Undefined {
		return &undefined{reason: *missing}
	}
	check(err)
	return v
}
