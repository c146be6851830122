package value

import "slices"

// Secrecy marks a value as secret, and remembers the secret variables that it came from so that
// state can keep it by their names. It is immutable; nil means not secret.
// It is for starprov's own use, and may change.
type Secrecy struct {
	// Variables holds the names, sorted.
	Variables []string
	// Transformed is set once a variable's text no longer stands in the value letter for letter.
	Transformed bool
}

var plainSecrecy, inputsSecrecy = &Secrecy{}, &Secrecy{}

// OfInputs is the mark that a computation gives a result which is secret as a whole, but only by its inputs.
// It is for starprov's own use, and may change.
func OfInputs() *Secrecy { return inputsSecrecy }

func (s *Secrecy) union(other *Secrecy) *Secrecy {
	switch {
	case other == nil || other == s || (s != nil && other == plainSecrecy):
		return s
	case s == nil || s == plainSecrecy:
		return other
	}
	variables := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Variables, other.Variables))))
	return &Secrecy{variables, s.Transformed || other.Transformed}
}

// Secret returns v marked as secret.
func (v Value) Secret() Value { return Marked(v, plainSecrecy) }

// SecretVariable returns v marked as the value of the secret variable name, which must be listed
// in [program.Program.Variables].
func (v Value) SecretVariable(name string) Value {
	return Marked(v, &Secrecy{Variables: []string{name}})
}

// SecretLike returns v, made secret in the same way as anything that is secret in others.
func (v Value) SecretLike(others ...Value) Value {
	for _, other := range others {
		v = Marked(v, DeepSecrecyOf(other))
	}
	return v
}

// IsSecret reports whether v as a whole is secret.
func (v Value) IsSecret() bool { return v.secrecy != nil }

// HasSecret reports whether v or anything in it is secret.
func (v Value) HasSecret() bool { return v.secrecy != nil || v.content().inner != nil }

// Marked returns v with s added to its secrecy.
// It is for starprov's own use, and may change.
func Marked(v Value, s *Secrecy) Value {
	v.secrecy = v.secrecy.union(s)
	return v
}

// DeepSecrecyOf returns why v or anything in it is secret, or nil.
// It is for starprov's own use, and may change.
func DeepSecrecyOf(v Value) *Secrecy { return v.secrecy.union(v.content().inner) }

// SecrecyOf returns why v as a whole is secret, or nil.
// It is for starprov's own use, and may change.
func SecrecyOf(v Value) *Secrecy { return v.secrecy }

// Unmarked returns v without its own mark as a secret. Its elements keep theirs.
// It is for starprov's own use, and may change.
func Unmarked(v Value) Value {
	v.secrecy = nil
	return v
}

// Reveal returns v with nothing in it marked as secret.
func (v Value) Reveal() Value {
	v = Unmarked(v)
	if v.HasSecret() {
		v, _ = MapItems(v, func(item Value) (Value, error) { return item.Reveal(), nil })
	}
	return v
}
