package eval

import (
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/redact"
)

// Secret returns v as a secret. None has nothing to hide, and stays an argument that is left out.
func (e *Evaluation) Secret(v starlark.Value) (starlark.Value, error) {
	isDeferred, _, err := e.Engine.Holds(v)
	if err != nil || v == starlark.None {
		return v, err
	}
	if isDeferred {
		// What is only computed from a secret is shown in part, unless it passes through here.
		if later, ok := v.(*deferred.Value); ok && later.IsSecret() && !later.IsComputed() {
			return v, nil
		}
		if _, err := e.Engine.ToExpr(v); err != nil {
			return nil, err
		}
		return e.Engine.Defer(deferred.Operation{Name: "secret", Result: deferred.TypeOf(v), Secret: true, Run: FirstArgument}, starlark.Tuple{v}, nil)
	}
	v, err = e.Engine.Copy(v)
	if err != nil {
		return nil, err
	}
	value, err := e.Engine.ToValue(v)
	if err != nil {
		return nil, err
	}
	return deferred.Intern(e.Engine, e.Project, "secret "+v.Type()+v.String(), func() *deferred.Value { return e.AddSecret(value.Secret()) }), nil
}

// FirstArgument is the Run of a deferred.Operation that changes nothing.
func FirstArgument(_ *deferred.Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	return args[0], nil
}

// AddSecret declares a constant that is marked as secret.
func (e *Evaluation) AddSecret(value runtime.Value) *deferred.Value {
	e.Declared.Secrets = append(e.Declared.Secrets, value)
	e.secrets.add(value)
	return deferred.NewSecret(value)
}

// NoteSecret has v masked from now on, if it is a known secret.
func (e *Evaluation) NoteSecret(v starlark.Value) (starlark.Value, error) {
	if later, ok := v.(*deferred.Value); ok && later.IsSecret() {
		value, _ := later.Expr().Constant()
		e.secrets.add(value)
	}
	return v, nil
}

// secretTexts hides secrets that the script also holds as plain strings.
type secretTexts struct {
	mutex    sync.Mutex
	texts    []string
	replacer *strings.Replacer // nil when out of date
}

func (s *secretTexts) add(value runtime.Value) {
	for item := range value.Items() {
		s.add(item)
	}
	if text := value.AsString(); text != "" {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.texts = append(s.texts, text)
		s.replacer = nil
	}
}

func (s *secretTexts) mask(text string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.texts) == 0 {
		return text
	}
	if s.replacer == nil {
		s.replacer = redact.Texts(s.texts)
	}
	return s.replacer.Replace(text)
}

// Mask hides the strings in value from now on, in all that is printed or reported.
func (e *Evaluation) Mask(value runtime.Value) { e.secrets.add(value) }
