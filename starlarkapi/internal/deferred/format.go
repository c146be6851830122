package deferred

import (
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// format returns text % operand. Nearly every name in a loop is made so, and the interpreter is slow to write ints.
func format(text, operand starlark.Value) (starlark.Value, error) {
	operands, isTuple := operand.(starlark.Tuple)
	if !isTuple {
		operands = starlark.Tuple{operand}
	}
	if result, ok := formatPlain(string(text.(starlark.String)), operands); ok {
		return starlark.String(result), nil
	}
	return starlark.Binary(syntax.PERCENT, text, operand)
}

// formatPlain knows only %d and %s, of strings and small ints. It leaves every fault to the interpreter.
func formatPlain(text string, operands starlark.Tuple) (string, bool) {
	const usualSize = 128
	result := make([]byte, 0, usualSize)
	for _, operand := range operands {
		before, after, _ := strings.Cut(text, "%")
		if after == "" {
			return "", false
		}
		verb := after[0]
		result = append(result, before...)
		text = after[1:]
		if word, isString := operand.(starlark.String); isString && verb == 's' {
			result = append(result, word...)
			continue
		}
		number, isInt := operand.(starlark.Int)
		if !isInt || verb != 'd' && verb != 's' {
			return "", false
		}
		small, fits := number.Int64()
		if !fits {
			return "", false
		}
		result = strconv.AppendInt(result, small, 10)
	}
	if strings.Contains(text, "%") {
		return "", false
	}
	return string(append(result, text...)), true
}
