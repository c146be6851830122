package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// maxFileText is the size up to which a policy gets the text of a file that is sent. It gets any script's.
const maxFileText = 1 << 20

// Subject is a change that policies judge.
type Subject struct {
	Change *plan.Change
	// Steps holds all that the change may run. A plan's own account of them is cut and masked.
	Steps []*steps.Step
	// CanWait says that the change is judged again, with more known, before it is made.
	CanWait bool
}

// mayLearn reports whether a part of the change that is not known may be so before the change is made. A source
// that the task itself writes never is.
func (s Subject) mayLearn(path string) bool {
	for i, st := range s.Steps {
		field, isOfStep := strings.CutPrefix(path, fmt.Sprintf("change.steps[%d].", i))
		if isOfStep && st.Built && st.Source != "" && (field == "text" || field == "content") {
			return false
		}
	}
	return s.CanWait
}

// describer makes the values that policies get. It may be used concurrently.
type describer struct {
	secrets *vault.Vault
	steps   *steps.Describer
	sources sync.Map // *localfs.Tree to value.Value
}

func (d *describer) change(subject Subject) value.Value {
	c := subject.Change
	action := c.Action
	if action == plan.MayRun {
		action = plan.Run // so that a rule on runs misses none
	}
	var changed, forcing, removals, described []value.Value
	for _, attribute := range c.Attributes {
		changed = append(changed, value.String(attribute.Path))
		if attribute.ForcesReplace {
			forcing = append(forcing, value.String(attribute.Path))
		}
	}
	for _, removal := range c.Removals {
		if !removal.Stays {
			removals = append(removals, value.String(removal.Key))
		}
	}
	for _, st := range subject.Steps {
		described = append(described, d.step(st))
	}
	return value.Map(
		value.Field{Key: "address", Value: value.String(c.Address)},
		value.Field{Key: "type", Value: value.String(c.Type)},
		value.Field{Key: "provider", Value: textOrNull(c.Provider)},
		value.Field{Key: "action", Value: value.String(string(action))},
		value.Field{Key: "uncertain", Value: value.Bool(c.Uncertain || c.Action == plan.MayRun)},
		value.Field{Key: "before", Value: d.secrets.Concealed(c.Before)},
		value.Field{Key: "after", Value: d.secrets.Concealed(c.After)},
		value.Field{Key: "changed", Value: value.List(changed...)},
		value.Field{Key: "forces_replace", Value: value.List(forcing...)},
		value.Field{Key: "moved_from", Value: textOrNull(c.MovedFrom)},
		value.Field{Key: "import_id", Value: textOrNull(c.ImportID)},
		value.Field{Key: "steps", Value: value.List(described...)},
		value.Field{Key: "removals", Value: value.List(removals...)},
	)
}

func textOrNull(text string) value.Value {
	if text == "" {
		return value.Value{}
	}
	return value.String(text)
}

func (d *describer) step(st *steps.Step) value.Value {
	var content value.Value
	text := d.text(st)
	if st.Kind.Name == program.File {
		text, content = value.String(""), text
		if !content.IsNull() && content.AsString() != d.steps.Describe(st).Text.AsString() {
			content = content.Secret() // what a plan does not show, no refusal shows either
		}
	}
	var arguments []value.Field
	operation := st.Standard
	if st.Operation != nil {
		operation = st.Operation.Name
	}
	for name, v := range st.Arguments.Fields() {
		switch {
		case v.IsNull(), st.Operation != nil && slices.Contains([]string{"inputs", "reaches", "reached", "plain", "written"}, name):
		case name == "content":
			arguments = append(arguments, value.Field{Key: name, Value: v.SecretLike(content)})
		default:
			arguments = append(arguments, value.Field{Key: name, Value: v})
		}
	}
	when := "create"
	if st.OnDestroy {
		when = "destroy"
	}
	return d.secrets.Concealed(value.Map(
		value.Field{Key: "kind", Value: value.String(string(st.Kind.Name))},
		value.Field{Key: "operation", Value: textOrNull(operation)},
		value.Field{Key: "host", Value: hostOf(st)},
		value.Field{Key: "when", Value: value.String(when)},
		value.Field{Key: "text", Value: text},
		value.Field{Key: "content", Value: content},
		value.Field{Key: "arguments", Value: value.Map(arguments...)},
	))
}

func hostOf(st *steps.Step) value.Value {
	switch {
	case st.Endpoint == nil:
		return value.Value{}
	case st.Endpoint.FromProvider() || st.Endpoint.Arguments.Get("host").IsNull():
		return value.String(cmp.Or(st.Endpoint.Name.String(), st.Endpoint.Label()))
	}
	return st.Endpoint.Arguments.Get("host")
}

// text returns what a step runs or writes. It is null for a folder, and for a large or binary file.
func (d *describer) text(st *steps.Step) value.Value {
	for _, name := range []string{"commands", "command", "argv", "content"} {
		switch v := st.Arguments.Get(name); {
		case v.IsNull():
		case !v.IsKnown():
			return value.Unknown()
		case name == "argv":
			return join(v, " ")
		default:
			return join(v, "\n")
		}
	}
	switch {
	case st.Kind.SourceArgument == "" || st.Arguments.Get(st.Kind.SourceArgument).IsNull():
		return value.String("")
	case st.Tree == nil || st.Built:
		return value.Unknown()
	}
	text, isRead := d.sources.Load(st.Tree)
	if !isRead {
		text, _ = d.sources.LoadOrStore(st.Tree, sourceText(st.Tree, st.Kind.Name == program.File))
	}
	return text.(value.Value)
}

func sourceText(tree *localfs.Tree, isSent bool) value.Value {
	first := tree.Entries[0]
	if !first.Mode.IsRegular() || isSent && first.Size > maxFileText {
		return value.Value{}
	}
	data, err := steps.ReadEntry(first)
	switch {
	case err != nil:
		return value.Unknown()
	case isSent && !utf8.Valid(data):
		return value.Value{}
	}
	return value.String(string(data))
}

func join(words value.Value, separator string) value.Value {
	if words.Kind() != value.KindList {
		return words
	}
	var parts []string
	for word := range words.Reveal().Items() {
		if kind := word.Kind(); kind == value.KindString || kind == value.KindPath {
			parts = append(parts, word.AsString())
		} else {
			parts = append(parts, word.String())
		}
	}
	return value.String(strings.Join(parts, separator)).SecretLike(words)
}

// withoutSecrets returns v with a note in the place of each secret.
func withoutSecrets(v value.Value) value.Value {
	switch {
	case !v.HasSecret():
		return v
	case v.IsNull() || v.Kind() == value.KindUnknown:
		return v.Reveal()
	case v.IsSecret():
		return value.String(v.String())
	}
	masked, _ := value.MapItems(v, func(item value.Value) (value.Value, error) { return withoutSecrets(item), nil })
	return masked
}
