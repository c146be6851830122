package steps

import (
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// The most characters that a plan shows of a title and of an option's value.
const (
	maxTitle  = 72
	maxOption = 400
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
			options = append(options, name+" = "+values.Shorten(d.secrets.Shown(v).String(), maxOption))
		}
	}
	return options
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
	if masked := d.secrets.Masker.Text(text.AsString()); masked != text.AsString() {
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
	return values.Shorten(secrets.Masker.Text(title), maxTitle)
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
