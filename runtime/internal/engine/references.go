package engine

import (
	"strings"

	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// forcingValue is an argument or a trigger that is not known, and that replaces its resource if it changes.
type forcingValue struct {
	path string
	expr *program.Expr
	// old is what the resource's present life has.
	old       value.Value
	isTrigger bool
}

// lookForDeleted finds a read of what identifies an object that is sure to be deleted first, and whose
// successor does not know that attribute yet.
func (c *causes) lookForDeleted(x *program.Expr) (found *program.Parts, deeper bool) {
	parts := program.PartsOf(x)
	if parts.Op != program.OpAttribute {
		return nil, parts.Op != program.OpReadFiles
	}
	n := c.round.resource(parts.Target.(*program.Resource))
	if parts.Name == program.AllAttributes { // of which the id names it
		parts = program.PartsOf(program.Attribute(parts.Pos, n.Spec, "id"))
	}
	switch {
	case n.view.Attributes.Get(parts.Name).IsKnown() && parts.Name != trigger.Name:
		return nil, false
	case n.isSurelyDeletedFirst() && identifier(n, parts.Name) != "":
		return parts, false
	}
	return c.deleted.In(passedOn(n, parts.Name)), false
}

// passedOn returns the argument that a resource or a data source may give back as an attribute, or nil.
func passedOn(n *resourceNode, attribute string) *program.Expr {
	if attribute == trigger.Name && n.Spec.Triggers != nil {
		return n.Spec.Triggers
	}
	return program.FieldOf(n.Spec.Arguments, attribute)
}

// identifier returns an attribute of a resource's present object if that names the object, and else "".
func identifier(n *resourceNode, attribute string) string {
	object := n.planned.life.Object
	if object == nil {
		return ""
	}
	id, text := object.Attributes.Get("id").AsString(), object.Attributes.Get(attribute).AsString()
	isMadeOfID := id != "" && (strings.Contains(text, id) || strings.HasSuffix(id, "/"+text))
	if isMadeOfID || attribute == "name" || attribute == "arn" {
		return text
	}
	return ""
}

// referredTo returns the object that a life refers to and that is sure to be deleted first, or nil. An
// instance with subnet_id = subnet.id must go before that subnet, and so before the new id is known.
// It goes by evidence: the value is computed from what names the object, and its old text holds that name.
func (c *causes) referredTo(reader *record.Life, forcing forcingValue) *resourceNode {
	namedIn := func(read *program.Parts) *resourceNode {
		n := c.round.resource(read.Target.(*program.Resource))
		name := identifier(n, read.Name)
		if !holdsText(forcing.old, name) || forcing.isTrigger && !c.triggerForcesOut(reader, n, name) {
			return nil
		}
		n.hasForcedOut.Store(true)
		return n
	}
	first := c.deleted.In(forcing.expr)
	if first == nil {
		return nil
	}
	if n := namedIn(first); n != nil {
		return n
	}
	// The value may be computed from several such objects, and hold only another.
	every := evaluate.Search[*resourceNode]{Expansions: c.round.session.expansions}
	every.Look = func(x *program.Expr) (*resourceNode, bool) {
		parts := program.PartsOf(x)
		switch read := c.deleted.In(x); {
		case read == nil:
			return nil, false
		case read == parts, parts.Op == program.OpAttribute && parts.Name == program.AllAttributes:
			return namedIn(read), false
		case parts.Op == program.OpAttribute:
			return every.In(passedOn(c.round.resource(parts.Target.(*program.Resource)), parts.Name)), false
		}
		return nil, true
	}
	return every.In(forcing.expr)
}

// triggerForcesOut reports whether triggers = {"id": named.id} is cause to end the reader before named.
// A plugin may give the successor the same id, and then the reader need not go at all. So for a plugin's
// object, only a reader with no object of its own goes first, and only if the id is likely to change.
func (c *causes) triggerForcesOut(reader *record.Life, named *resourceNode, name string) bool {
	if named.provider == nil || c.round.session.plugins.IsOwn(named.planned.life.Provider) {
		return true
	}
	return !isReal(reader) && !named.planned.schema.WritesFiles && !holdsValue(named.view.Attributes, name)
}

func holdsValue(attributes value.Value, text string) bool {
	for _, field := range attributes.Fields() {
		if field.AsString() == text {
			return true
		}
	}
	return false
}

func holdsText(v value.Value, text string) bool {
	for item := range v.Items() {
		if holdsText(item, text) {
			return true
		}
	}
	for _, field := range v.Fields() {
		if holdsText(field, text) {
			return true
		}
	}
	return strings.Contains(v.AsString(), text)
}
