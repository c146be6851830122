package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/starprov/starprov/internal/shellquote"
)

// functions returns our own functions, and bounded forms of those of text/template that make text.
func functions(meter Meter) template.FuncMap {
	bounded := func(format func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			if err := meter.Reserve(sizeOf(args)); err != nil {
				return "", err
			}
			return format(args...), nil
		}
	}
	return template.FuncMap{
		"print": bounded(fmt.Sprint), "println": bounded(fmt.Sprintln),
		"html": bounded(template.HTMLEscaper), "js": bounded(template.JSEscaper), "urlquery": bounded(template.URLQueryEscaper),
		"shell_quote": bounded(shellWords),
		"index":       index,
		"has":         has,
		"get":         get,
		"printf":      func(format string, args ...any) (string, error) { return printf(meter, format, args) },
		"json":        func(value any) (string, error) { return encodeJSON(meter, value) },
		"join": func(separator string, items []any) (string, error) {
			if err := meter.Reserve(sizeOf(items) + len(items)*len(separator)); err != nil {
				return "", err
			}
			parts := make([]string, len(items))
			for i, item := range items {
				parts[i] = fmt.Sprint(item)
			}
			return strings.Join(parts, separator), nil
		},
	}
}

func sizeOf(value any) (size int) {
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for _, item := range value {
			size += sizeOf(item)
		}
	case map[string]any:
		for key, item := range value {
			size += len(key) + sizeOf(item)
		}
	}
	return size + 8
}

// printf refuses a verb that does not fit its value, which fmt would write into the result.
func printf(meter Meter, format string, args []any) (string, error) {
	if err := meter.Reserve(len(format) + (1+strings.Count(format, "["))*(sizeOf(args)+padding(format, args))); err != nil {
		return "", err
	}
	text := fmt.Sprintf(format, args...)
	if strings.Contains(text, "%!") && !strings.Contains(format+fmt.Sprint(args...), "%!") {
		return "", fmt.Errorf("the format %q does not fit its values", format)
	}
	return text, meter.Reserve(len(text))
}

// padding bounds what a format's widths add, since fmt pads each item of a list or a map.
func padding(format string, args []any) int {
	const widest = 1_000_000 // that fmt takes
	width := 0
	for field := range strings.SplitSeq(format[strings.IndexByte(format, '%')+1:], "%") {
		options := field[:len(field)-len(strings.TrimLeft(field, "+-# .*[]0123456789"))]
		if strings.Contains(options, "*") {
			width = widest
		}
		for digits := range strings.FieldsFuncSeq(options, func(r rune) bool { return r < '0' || r > '9' }) {
			number, _ := strconv.Atoi(digits)
			width = max(width, min(number, widest))
		}
	}
	return min(width*countOf(args), 1<<30)
}

func countOf(value any) (count int) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			count += countOf(item)
		}
		return count
	case map[string]any:
		for _, item := range value {
			count += 1 + countOf(item)
		}
		return count
	}
	return 1
}

func encodeJSON(meter Meter, value any) (string, error) {
	if err := meter.Reserve(sizeOf(value)); err != nil {
		return "", err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// index refuses a missing key, for which the standard one gives "<no value>".
func index(value any, keys ...any) (any, error) {
	for _, key := range keys {
		found := false
		switch container := value.(type) {
		case map[string]any:
			value, found = container[fmt.Sprint(key)]
		case []any:
			if i, isInt := key.(int); isInt && i >= 0 && i < len(container) {
				value = container[i]
				found = true
			}
		}
		if !found {
			return nil, fmt.Errorf("there is no item %#v", key)
		}
	}
	return value, nil
}

// has reports whether a dict has a key, or a list an index.
func has(container, key any) bool {
	_, err := index(container, key)
	return err == nil
}

func get(container, key, otherwise any) any {
	if value, err := index(container, key); err == nil {
		return value
	}
	return otherwise
}

// shellWords gives one word for each value, and for each item of a list.
func shellWords(values ...any) string {
	var words []string
	for _, value := range values {
		if items, isList := value.([]any); !isList {
			words = append(words, shellquote.WordIfNeeded(fmt.Sprint(value)))
		} else if len(items) > 0 {
			words = append(words, shellWords(items...))
		}
	}
	return strings.Join(words, " ")
}
