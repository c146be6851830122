package steps

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/value"
)

// incidental lists the arguments that do not change what a step does.
var incidental = []string{"name", "timeout", "retries", "retry_delay", "on_failure", "secret"}

// rule says how one argument counts in a step's fingerprint, and how a plan shows it. By the zero
// rule it counts as it is written, and is shown as an option. Fingerprints are stored, so a change
// in a rule runs steps again.
type rule struct {
	// spell, if not nil, returns the one spelling of a value that can be written in several ways.
	spell func(value.Value) value.Value
	// localPath marks a path on this machine, which counts by its portable name.
	localPath bool
	// libraryCode marks what the standard library's name stands in for, in a step that it made.
	libraryCode bool
	// inBody leaves the argument out of a plan's options, since the title or the text shows it.
	inBody bool
	// incidental leaves the argument out of the fingerprint. A plan still shows it.
	incidental bool
	// show, if not nil, writes a known value as a plan's options do.
	show func(value.Value) string
}

// The rules that several kinds share.
var (
	listRule    = rule{spell: spellAsList}
	commandRule = rule{spell: spellAsList, inBody: true}
	sudoRule    = rule{spell: spellSudo}
	modeRule    = rule{spell: spellMode, show: func(mode value.Value) string { return fmt.Sprintf("0o%o", mode.AsInt()) }}
)

func spellAsList(v value.Value) value.Value { return value.List(values.Flatten(v)...) }

func spellSudo(v value.Value) value.Value {
	if v.AsBool() {
		return value.String("root")
	}
	return v
}

func spellMode(v value.Value) value.Value {
	mode, _ := argument.ParseMode(v) // decoding has refused a wrong one
	return value.Int(int64(mode))
}

// essentials returns what a step does, sorted by name, with defaults left out and with one spelling
// for each meaning. Only a change in these runs the step again.
func (st *Step) essentials() []value.Field {
	fields := make([]value.Field, 0, st.Arguments.Len()+1) // a fingerprint adds the kind
	for name, given := range st.Arguments.Fields() {
		if slices.Contains(incidental, name) || name == "live" && !st.Kind.verbatim || st.Kind.rules[name].incidental {
			continue
		}
		if name == "arguments" && st.isAsWritten() {
			given = st.Arguments.Get("written")
		}
		if v := st.spell(st.Kind.rules[name], given); !st.Kind.isDefault(v) {
			fields = append(fields, value.Field{Key: name, Value: v})
		}
	}
	if action, ok := st.Action.(implier); ok {
		fields = append(fields, action.implied(st)...)
	}
	slices.SortFunc(fields, func(a, b value.Field) int { return cmp.Compare(a.Key, b.Key) })
	return fields
}

func (k *Kind) isDefault(v value.Value) bool {
	if k.verbatim {
		return v.IsNull()
	}
	return values.IsEmpty(v) || v.Kind() == value.KindBool && !v.AsBool()
}

// spell returns an argument in the spelling that is the same for the same meaning, in every checkout.
func (st *Step) spell(r rule, v value.Value) value.Value {
	switch {
	case values.Absent(v):
		return v
	case r.localPath && fsutil.StartsAtHome(v.AsString()):
		return v
	case r.localPath:
		return value.String(st.Folders.Portable(st.Folders.Absolute(v.AsString()))).SecretLike(v)
	case r.spell != nil:
		v = r.spell(v)
	}
	switch {
	case st.Kind.Local:
		return values.MapText(v, st.Folders.Named)
	case st.Kind.verbatim:
		return st.Folders.PortablePaths(v)
	}
	return v
}

// Fingerprint sets the step's Digest, or clears it unless all that the step does is known.
func (st *Step) Fingerprint(secrets *vault.Vault) {
	if st.Arguments.Kind() == value.KindUnknown {
		st.Digest = ""
		return
	}
	if st.Operation != nil {
		st.Digest = st.operationDigest(secrets)
		return
	}
	fields := st.essentials()
	for i, field := range fields {
		switch {
		case st.Kind.rules[field.Key].libraryCode && st.Standard != "":
			fields[i] = value.Field{Key: "standard", Value: value.String(st.Standard)}
		case field.Key == st.Kind.SourceArgument:
			fields[i].Value = st.sourceDigest()
		}
	}
	if st.Kind.verbatim { // it may have an argument that is called "kind"
		fields = []value.Field{{Key: "arguments", Value: value.Map(fields...)}}
	}
	fields = append(fields, value.Field{Key: "kind", Value: value.String(string(st.Kind.Name))})
	st.Digest = secrets.Digest(value.Map(fields...))
}

func (st *Step) sourceDigest() value.Value {
	if st.Tree == nil {
		return value.Unknown()
	}
	return value.String(string(st.Tree.Digest[:]))
}
