package declare

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// read returns an input as a value of the variable's type.
func (v *declaredVariable) read(input eval.Input) (runtime.Value, error) {
	value, fits := v.fit(input.Value)
	if !fits && input.Value.Kind() == runtime.KindString {
		value, fits = v.fit(parseText(input.Value.AsString(), v.kind, v.fallback).SecretLike(input.Value))
		fits = fits && !value.IsNull()
	}
	if fits && !v.allows(value) {
		return runtime.Value{}, v.notAChoice(value, input.Origin)
	}
	if fits {
		return value, nil
	}
	shown := input.Value
	if v.Secret {
		shown = shown.Secret()
	}
	problem := deferred.Errorf("the variable %s must be %s, not %s", v.Name, param.WithArticle(v.kind), shown).Hint(map[string]string{
		"string": "put the value in quotes", "int": "write a whole number with no leading zero, such as 10, or 0o10 for octal", "float": "write a number, such as 1.5", "bool": "write true or false",
		"list": `write items between commas, or JSON such as ["a", "b"]`, "dict": `write JSON, such as {"key": "value"}`,
	}[v.kind])
	problem.Argument = v.Name
	if input.Origin.File != "" {
		problem = problem.Note(input.Origin, "given here")
	}
	return runtime.Value{}, problem
}

// parseText reads text as a value of the given kind, or returns null. The items of a list that is not
// JSON have the type of those of example.
func parseText(text, kind string, example runtime.Value) (value runtime.Value) {
	switch trimmed := strings.TrimSpace(text); {
	case kind == "string":
		return runtime.String(text)
	case kind == "int" && len(trimmed) < 1000:
		digits := strings.TrimLeft(trimmed, "+-")
		ambiguous := len(digits) > 1 && digits[0] == '0' && !strings.ContainsAny(digits[1:2], "oOxXbB")
		if number, ok := new(big.Int).SetString(trimmed, 0); ok && !ambiguous {
			return runtime.BigInt(number)
		}
	case kind == "float":
		if number, err := strconv.ParseFloat(trimmed, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return runtime.Float(number)
		}
	case kind == "bool":
		if word := strings.ToLower(trimmed); param.HasWord("true yes on 1 false no off 0", word) {
			return runtime.Bool(param.HasWord("true yes on 1", word))
		}
	case kind == "list" && !strings.HasPrefix(trimmed, "[") && !strings.HasPrefix(trimmed, "{"):
		return parseItems(trimmed, example)
	case kind == "list" || kind == "dict":
		if value.UnmarshalJSON([]byte(text)) == nil {
			return value
		}
	}
	return runtime.Value{}
}

func parseItems(text string, example runtime.Value) runtime.Value {
	kind := "string"
	if example.Len() > 0 {
		kind = param.KindName(example.Index(0))
	}
	var items []runtime.Value
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		item := parseText(part, kind, runtime.Value{})
		items = append(items, item)
		if item.IsNull() {
			return item
		}
	}
	return runtime.List(items...)
}
