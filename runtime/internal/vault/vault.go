package vault

import (
	"fmt"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Vault knows a run's secrets: it masks them, fingerprints them and seals what was made from them.
type Vault struct {
	Masker mask.Masker
	table  *record.Table
	// Undeclared, if not nil, gives a secret variable that state names and the script no longer does.
	Undeclared func(name string) (string, bool)

	// Salt goes into the fingerprint of each secret. It may be set only before the first is taken.
	Salt string

	mu        sync.Mutex
	variables map[string]value.Value
	literals  []value.Value
	stretched map[value.Digest]func() value.Digest
	cache     stretchCache
	origins   *origins
	drafts    *drafts // nil unless they are in use
	// recipes holds, by its digest, how each secret value was computed.
	recipes     map[value.Digest][]recipe
	recipeCount int
	// These remember what the methods of their names gave for large values.
	masked, shown, concealed sync.Map
}

// New returns a vault that knows a program's secret variables and its other secrets, and keeps its salt in t.
func New(t *record.Table, variables []program.Variable, literals ...value.Value) (*Vault, error) {
	v := &Vault{table: t, literals: literals, variables: map[string]value.Value{}, stretched: map[value.Digest]func() value.Digest{}}
	v.recipes = map[value.Digest][]recipe{}
	for _, variable := range variables {
		if !variable.Secret || !variable.Value.IsKnown() {
			continue
		}
		v.variables[variable.Name] = variable.Value.Reveal()
		if variable.Unread {
			v.Hide(variable.Value)
		} else {
			v.HideRoot(variable.Value)
		}
	}
	for _, literal := range literals {
		v.HideRoot(literal)
	}
	v.origins = newOrigins(v.variables, literals)
	salt, err := record.Read[string](t, record.SaltKey)
	if salt != nil {
		v.Salt = *salt
	} else {
		v.Salt = record.RandomID() + record.RandomID()
	}
	return v, err
}

// HideRoot masks a value that was declared secret, however short it is.
func (v *Vault) HideRoot(val value.Value) {
	switch val.Kind() {
	case value.KindString, value.KindPath:
		v.Masker.Add(val.AsString())
	case value.KindInt:
		v.Masker.AddDerived(val.AsInt().String())
	}
	v.Hide(val.Secret())
}

// Hide masks whatever is secret in a value that was computed or read.
func (v *Vault) Hide(val value.Value) {
	if !val.HasSecret() {
		return
	}
	if kind := val.Kind(); kind == value.KindInt || kind == value.KindFloat {
		v.Masker.AddPart(val.Reveal().String())
	}
	v.Masker.AddDerived(val.AsString())
	for item := range val.Items() {
		v.Hide(item)
	}
}

// Variable returns the value of a secret variable.
func (v *Vault) Variable(name string) (value.Value, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if val, ok := v.variables[name]; ok {
		return val, nil
	}
	if v.Undeclared != nil {
		if text, ok := v.Undeclared(name); ok {
			v.Masker.Add(text)
			v.variables[name] = value.String(text)
			return v.variables[name], nil
		}
	}
	return value.Value{}, &diag.Diagnostic{
		Summary: fmt.Sprintf("state refers to the secret variable %q, which has no value", name),
		Hint:    fmt.Sprintf("set STARPROV_VAR_%s, or keep var(%q, secret = True) in the script for this run", name, name),
	}
}
