package render

import (
	"slices"

	"github.com/starprov/starprov/runtime"
)

// wholeValuesJSON holds a change's values. A secret or an unknown stands in them as a note, which a
// string could spell too, so the lists say where they really are.
type wholeValuesJSON struct {
	Before       runtime.Value   `json:"before"`
	After        runtime.Value   `json:"after"`
	BeforeSecret []runtime.Value `json:"before_secret,omitempty"`
	AfterSecret  []runtime.Value `json:"after_secret,omitempty"`
	AfterUnknown []runtime.Value `json:"after_unknown,omitempty"`
}

func toWholeValuesJSON(c *runtime.Change) wholeValuesJSON {
	secrets := search{runtime.Value.HasSecret, runtime.Value.IsSecret}
	unknowns := search{
		holds: func(v runtime.Value) bool { return !v.IsKnown() },
		is:    func(v runtime.Value) bool { return v.IsSecret() || v.Kind() == runtime.KindUnknown },
	}
	return wholeValuesJSON{c.Before, c.After, secrets.paths(c.Before, nil), secrets.paths(c.After, nil), unknowns.paths(c.After, nil)}
}

// search finds parts of a value. It goes into those that hold one, until it is at one.
type search struct {
	holds, is func(runtime.Value) bool
}

// paths returns a list of keys and indexes for each part that it finds in v, which is at path.
func (s search) paths(v runtime.Value, path []runtime.Value) []runtime.Value {
	if !s.holds(v) {
		return nil
	}
	if s.is(v) {
		return []runtime.Value{runtime.List(slices.Clone(path)...)}
	}
	var found []runtime.Value
	if v.Kind() == runtime.KindMap {
		for key, item := range v.Fields() {
			found = append(found, s.paths(item, append(path, runtime.String(key)))...)
		}
		return found
	}
	for i := range v.Len() {
		if s.holds(v.Index(i)) {
			found = append(found, s.paths(v.Index(i), append(path, runtime.Int(int64(i))))...)
		}
	}
	return found
}
