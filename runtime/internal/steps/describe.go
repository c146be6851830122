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
	// longArgument is the length from which an argument of several lines is shown by its lines.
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
	spellings sync.Map // value.Digest to string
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
func (d *Describer) spell(v value.Value) string {
	if v.HasSecret() || v.Kind() == value.KindMap || len(v.AsString())+v.Len() < longArgument {
		return v.String()
	}
	text, ok := d.spellings.Load(value.DigestOf(v))
	if !ok {
		text = v.String()
		d.spellings.Store(value.DigestOf(v), text)
	}
	return text.(string)
}

// argument returns an argument of an operation or a module as a step's text has it.
func (d *Describer) argument(name string, v value.Value) string {
	v = d.shown(v)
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
