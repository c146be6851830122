package eval

import (
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Handle is the common part of the values that stand for something declared. They are immutable,
// and equal only to themselves.
type Handle struct{ kind, label string }

// NewHandle returns a handle for which type() gives kind, and str() gives label.
func NewHandle(kind, label string) Handle { return Handle{kind, label} }

// String implements [starlark.Value].
func (h *Handle) String() string { return h.label }

// Type implements [starlark.Value].
func (h *Handle) Type() string { return h.kind }

// Freeze implements [starlark.Value].
func (h *Handle) Freeze() {}

// Truth implements [starlark.Value].
func (h *Handle) Truth() starlark.Bool { return true }

// Hash implements [starlark.Value].
func (h *Handle) Hash() (uint32, error) { return starlark.String(h.label).Hash() }

// Field implements [deferred.Object], for a handle that has no fields.
func (h *Handle) Field(*deferred.Engine, string) (starlark.Value, error) { return nil, nil }

// Fields implements [deferred.Object].
func (h *Handle) Fields() ([]string, bool) { return nil, true }

// Waitable is a handle that depends_on takes.
type Waitable interface{ Declaration() runtime.Declaration }

// Flatten calls add for each item of an argument whose lists may nest, and skips None.
func (c *Call) Flatten(name string, add func(starlark.Value) bool) error {
	argument := c.Argument(name)
	if argument == nil {
		return nil
	}
	if _, _, err := c.Engine.Holds(argument); err != nil { // this bounds the walk
		return err
	}
	return c.flatten(&c.Builtin.Params[c.index(name)], argument, add)
}

func (c *Call) flatten(parameter *param.Param, v starlark.Value, add func(starlark.Value) bool) error {
	name := parameter.Name
	switch v := v.(type) {
	case *starlark.List, starlark.Tuple:
		items := v.(starlark.Indexable)
		for i := range items.Len() {
			if err := c.flatten(parameter, items.Index(i), add); err != nil {
				return err
			}
		}
	case *deferred.Value:
		if v == deferred.Failed {
			if !add(v) {
				return deferred.ErrReported
			}
		} else if known := v.Peek(); known == nil || known != starlark.None && (known.Type() != "list" || starlark.Len(known) > 0) {
			return c.Errorf(name, "%s has a deferred value in it", name).Hint(parameter.TypeHint(v))
		}
	default:
		if v != starlark.None && !add(v) {
			return c.Errorf(name, "%s has %s in it, and must be %s", name, param.DescribeKind(deferred.TypeOf(v)), param.WithArticle(parameter.Type.String())).Hint(parameter.TypeHint(v))
		}
	}
	return nil
}

// DependsOn returns what the argument depends_on names.
func (c *Call) DependsOn() ([]runtime.Declaration, error) {
	if c.Argument("depends_on") == nil {
		return nil, nil
	}
	var all []runtime.Declaration
	err := c.Flatten("depends_on", func(v starlark.Value) bool {
		target, ok := v.(Waitable)
		if ok {
			all = append(all, target.Declaration())
		}
		return ok
	})
	c.Eval.lacksWait = c.Eval.lacksWait || err != nil
	if len(all) == 0 || err != nil {
		return nil, err
	}
	if !slices.Equal(all, c.Eval.lastWaits) {
		c.Eval.lastWaits = slices.Clip(all)
	}
	return c.Eval.lastWaits, nil
}
