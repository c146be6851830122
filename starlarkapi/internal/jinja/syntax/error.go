package syntax

import "fmt"

// Error is a fault in a template's text.
type Error struct {
	Line          int
	Message, Hint string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// fail ends parsing. The exported functions turn its panic into their error.
func fail(line int, format string, args ...any) { failWithHint(line, "", format, args...) }

func failWithHint(line int, hint, format string, args ...any) {
	panic(&Error{Line: line, Message: fmt.Sprintf(format, args...), Hint: hint})
}

func catch(err *error) {
	switch thrown := recover().(type) {
	case nil:
	case *Error:
		*err = thrown
	default:
		panic(thrown)
	}
}
