package vault

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// Derive marks result, which was computed from inputs, as secret as they are. It also notes whether the
// text of their secret variables still stands in it letter for letter, and hides what it has cut out of them.
func (v *Vault) Derive(result value.Value, inputs []value.Value) value.Value {
	marks := value.SecrecyOf(value.Value{}.SecretLike(inputs...))
	if marks != nil {
		v.Masker.AddCutParts(textsIn(nil, value.List(inputs...)), textsIn(nil, result))
	}
	if marks == nil || marks.Transformed {
		return value.Marked(result, marks)
	}
	for _, name := range marks.Variables {
		if !v.passedThrough(name, result, inputs) {
			return value.Marked(result, &value.Secrecy{Variables: marks.Variables, Transformed: true})
		}
	}
	return value.Marked(result, marks)
}

// textsIn appends the strings in val to texts.
func textsIn(texts []string, val value.Value) []string {
	if text := val.AsString(); text != "" {
		return append(texts, text)
	}
	for item := range val.Items() {
		texts = textsIn(texts, item)
	}
	return texts
}

// passedThrough reports whether a variable's text stands in result exactly as often as it came in,
// so that every occurrence may be stored as the variable's name.
func (v *Vault) passedThrough(name string, result value.Value, inputs []value.Value) bool {
	variable, _ := v.Variable(name)
	text := variable.AsString()
	if text == "" {
		return false
	}
	given := 0
	for _, input := range inputs {
		given += countText(input, text, func(s *value.Secrecy) bool { return s != nil && slices.Contains(s.Variables, name) })
	}
	return given > 0 && given == countText(result, text, func(*value.Secrecy) bool { return true })
}

// countText counts how often text stands in those strings of v whose secrecy counts accepts.
func countText(v value.Value, text string, counts func(*value.Secrecy) bool) int {
	total := 0
	if counts(value.SecrecyOf(v)) {
		total = strings.Count(v.AsString(), text)
	}
	for item := range v.Items() {
		total += countText(item, text, counts)
	}
	return total
}

// Classify marks a string that holds a secret's text without having been computed from it, as a
// command's output can.
func (v *Vault) Classify(val value.Value) value.Value {
	text := val.AsString()
	if !v.Masker.HasSecret(text) {
		return val
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for name, variable := range v.variables {
		known := value.SecrecyOf(val) != nil && slices.Contains(value.SecrecyOf(val).Variables, name)
		if !known && mask.Holds(text, variable.AsString()) {
			val = value.Marked(val, &value.Secrecy{Variables: []string{name}, Transformed: true})
		}
	}
	return val.Secret()
}

// ClassifyAll classifies each string in val.
func (v *Vault) ClassifyAll(val value.Value) value.Value {
	if v.Masker.Empty() {
		return val
	}
	if val.Kind() == value.KindString {
		return v.Classify(val)
	}
	return values.MapItems(val, v.ClassifyAll)
}

// InnerSecrets returns the secrets, other than variables, that stand inside the longer texts of val. Each is as
// secret as the text around it, so state keeps it no less safely.
func (v *Vault) InnerSecrets(val value.Value) (inner []value.Value) {
	if !val.HasSecret() {
		return nil
	}
	if val.IsSecret() && val.Len() > 0 { // it is sealed as a whole
		val = value.Marked(val, &value.Secrecy{Variables: value.DeepSecrecyOf(val).Variables, Transformed: true})
	}
	for _, text := range v.Masker.SecretsInside(val.AsString()) {
		if marks := value.SecrecyOf(v.Classify(value.String(text))); marks == nil || len(marks.Variables) == 0 {
			inner = append(inner, value.String(text).SecretLike(val))
		}
	}
	for item := range val.Items() {
		inner = append(inner, v.InnerSecrets(item)...)
	}
	return inner
}
