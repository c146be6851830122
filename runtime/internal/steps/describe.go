package steps

import (
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const (
	// maxTitle is the most characters in a title.
	maxTitle = 72
	// maxRecordedOption bounds an option in a record, where each host has a copy of its own.
	maxRecordedOption = 4 << 10
	// longArgument is the length from which an argument is shown by its lines, or its elements.
	longArgument = 160
)

// Description is a step as a plan shows it, with its secrets masked.
type Description struct {
	Title   string
	Options []string
	Text    value.Value
}

// Describer describes steps. Its methods may be called concurrently.
type Describer struct {
	secrets *vault.Vault
	codec   *codec.Codec
	// sourceTexts keeps the text of each source, which every host that gets the source shares.
	sourceTexts sync.Map // sourceTextKey to value.Value
	// spellings keeps how each large argument is written, for the same reason.
	spellings sync.Map // spellingKey to string
}

// NewDescriber returns a describer that masks secrets, and reads and writes records with c.
func NewDescriber(secrets *vault.Vault, c *codec.Codec) *Describer {
	return &Describer{secrets: secrets, codec: c}
}

// Describe returns what a plan shows of a step.
func (d *Describer) Describe(st *Step) Description {
	essentials := value.Map(st.essentials()...)
	return Description{
		Title:   st.title(essentials, d.secrets),
		Options: append(d.options(st.Kind, essentials), d.incidentalOptions(st)...),
		Text:    d.masked(st.Action.text(st, essentials, d)),
	}
}

func (d *Describer) options(kind *Kind, essentials value.Value) []string {
	var options []string
	for name, v := range essentials.Fields() {
		switch r := kind.rules[name]; {
		case r.inBody:
		case r.show != nil && v.IsKnown():
			options = append(options, name+" = "+r.show(v))
		default:
			options = append(options, name+" = "+d.spell(d.shown(v)))
		}
	}
	return options
}

// shown returns v with its secrets marked, and an outline in place of each text that only holds some.
func (d *Describer) shown(v value.Value) value.Value { return d.outlined(d.secrets.Concealed(v)) }

func (d *Describer) outlined(v value.Value) value.Value {
	if outline := d.secrets.Outline(v); outline != "" && !HoldsKey(outline) {
		return value.String(outline)
	}
	if v.IsSecret() || !v.HasSecret() {
		return v
	}
	return values.MapItems(v, d.outlined)
}

// spell returns v as a script would write it.
func (d *Describer) spell(v value.Value) string { return d.spellWith(v, false) }

type spellingKey struct {
	digest  value.Digest
	inLines bool
}

func (d *Describer) spellWith(v value.Value, inLines bool) string {
	write := value.Value.String
	if inLines {
		write = spellInLines
	}
	if v.HasSecret() || v.Kind() == value.KindMap || len(v.AsString())+v.Len() < longArgument {
		return write(v)
	}
	key := spellingKey{value.DigestOf(v), inLines}
	text, ok := d.spellings.Load(key)
	if !ok {
		text = write(v)
		d.spellings.Store(key, text)
	}
	return text.(string)
}

func isContainer(v value.Value) bool {
	return !v.IsSecret() && (v.Kind() == value.KindList || v.Kind() == value.KindMap)
}

// spellInLines gives each element of a long list or dict a line, so that a diff shows which one has changed.
func spellInLines(v value.Value) string {
	text := v.String()
	if !isContainer(v) || len(text) < longArgument {
		return text
	}
	var elements []string
	if v.Kind() == value.KindMap {
		for key, item := range v.Fields() {
			elements = append(elements, value.String(key).String()+": "+item.String())
		}
	} else {
		for item := range v.Items() {
			elements = append(elements, item.String())
		}
	}
	return text[:1] + "\n    " + strings.Join(elements, ",\n    ") + ",\n" + text[len(text)-1:]
}

// argument returns an argument of an operation or a module as a step's text has it.
func (d *Describer) argument(name string, v value.Value) string {
	v = d.shown(v)
	if isContainer(v) {
		return name + " = " + d.spellWith(v, true)
	}
	text := v.AsString()
	if v.IsSecret() || len(text) < longArgument || !strings.Contains(strings.TrimSpace(text), "\n") || !utf8.ValidString(text) {
		return name + " = " + d.spell(v)
	}
	return name + " = \"\"\"\n    " + strings.ReplaceAll(text, "\n", "\n    ") + `"""`
}

// RecordedOptions returns options as a record keeps them.
func RecordedOptions(options []string) []string {
	var recorded []string
	for _, option := range options {
		recorded = append(recorded, recordedOption(option))
	}
	return recorded
}

func recordedOption(option string) string {
	if len(option) <= maxRecordedOption {
		return option
	}
	start := strings.ToValidUTF8(option[:longArgument], "")
	return fmt.Sprintf("%s... (%d bytes, digest %.12s)", start, len(option), value.DigestOf(value.String(option)).Short())
}

// incidentalOptions shows what bears on a step's run though not on its fingerprint.
func (d *Describer) incidentalOptions(st *Step) []string {
	var fields []value.Field
	for name, v := range st.Arguments.Fields() {
		if st.Kind.rules[name].incidental && !st.Kind.isDefault(v) {
			fields = append(fields, value.Field{Key: name, Value: v})
		}
	}
	options := d.options(st.Kind, value.Map(fields...))
	for _, notified := range st.Notify {
		options = append(options, "notify = "+notified.Heading(d.secrets))
	}
	return options
}

// masked returns text itself if it holds no secret, so that the steps that share it share its digest.
func (d *Describer) masked(text value.Value) value.Value {
	if masked := d.secrets.Masked(text); masked != text.AsString() {
		return value.String(masked)
	}
	return text
}

func (st *Step) title(essentials value.Value, secrets *vault.Vault) string {
	var title string
	if name := st.Arguments.Get("name"); values.Absent(name) {
		title = st.Action.title(st, essentials)
	} else {
		title = values.PlainText(name)
	}
	return values.Shorten(secrets.Masker.TextDecoding(title), maxTitle)
}

// Title names the step in a line.
func (st *Step) Title(secrets *vault.Vault) string {
	return st.title(value.Map(st.essentials()...), secrets)
}

// Heading names the step in events and errors: its kind, and its title.
func (st *Step) Heading(secrets *vault.Vault) string {
	return strings.TrimSpace(string(st.Kind.Name) + " " + st.Title(secrets))
}

// CutHeading takes apart what [Step.Heading] gave.
func CutHeading(heading string) (kind program.StepKind, title string) {
	name, title, _ := strings.Cut(heading, " ")
	return program.StepKind(name), title
}

// subject returns an argument as a title shows it, or "" if it was left out.
func subject(v value.Value) string {
	if v.IsNull() {
		return ""
	}
	return values.PlainText(v)
}

// commandLines returns a list of commands as text, one to a line.
func commandLines(commands value.Value) string {
	if commands.Kind() == value.KindUnknown {
		return commands.String()
	}
	var lines []string
	for command := range commands.Items() {
		lines = append(lines, values.PlainText(command))
	}
	return strings.Join(lines, "\n")
}
