package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// maxShownText is the size up to which a file's text is shown in a plan, and kept for the next one's diff.
const maxShownText = 16 << 10

// describedApart lists the arguments that a step's title or text shows.
var describedApart = []string{"commands", "command", "argv", "content", "destination"}

// stepDescription is a step as a plan shows it, with its secrets masked.
type stepDescription struct {
	title   string
	options []string
	text    value.Value
}

func (s *session) describe(st *step) stepDescription {
	essentials := value.Map(s.essentials(st)...)
	description := stepDescription{text: s.stepText(st, essentials)}
	for name, v := range essentials.Fields() {
		if name == "mode" && v.IsKnown() {
			description.options = append(description.options, fmt.Sprintf("mode = 0o%o", v.AsInt()))
		} else if !slices.Contains(describedApart, name) {
			description.options = append(description.options, name+" = "+values.Shorten(s.vault.Shown(v).String(), 400))
		}
	}
	text := description.text.AsString()
	if masked := s.vault.Masker.Text(text); masked != text {
		description.text = value.String(masked)
	}
	description.title = values.Shorten(s.vault.Masker.Text(s.stepTitle(st, essentials)), 72)
	return description
}

func (s *session) stepTitle(st *step, essentials value.Value) string {
	if name := st.arguments.Get("name"); !values.Absent(name) {
		return values.PlainText(name)
	}
	for _, subject := range []string{"commands", "argv", "command"} {
		if !essentials.Get(subject).IsNull() {
			return commandText(essentials)
		}
	}
	for _, subject := range []string{"script", "destination", "path"} {
		if v := essentials.Get(subject); !v.IsNull() {
			return values.PlainText(v)
		}
	}
	if port := essentials.Get("port"); !port.IsNull() {
		return "port " + values.PlainText(port)
	}
	return ""
}

func commandText(essentials value.Value) string {
	if argv := essentials.Get("argv"); !argv.IsNull() {
		return argv.String()
	}
	commands := essentials.Get("commands")
	if commands.IsNull() {
		commands = essentials.Get("command")
	}
	if commands.Kind() == value.KindUnknown {
		return commands.String()
	}
	lines := make([]string, commands.Len())
	for i := range lines {
		lines[i] = values.PlainText(commands.Index(i))
	}
	return strings.Join(lines, "\n")
}

func (s *session) stepText(st *step, essentials value.Value) value.Value {
	private := false
	if upload, ok := st.run.Action.(*steps.Upload); ok {
		private = upload.Mode != nil && *upload.Mode&0o044 == 0 && *upload.Mode&0o100 == 0
	}
	content := essentials.Get("content")
	switch {
	case st.standard != "" && st.kind == program.RemoteExec:
		return value.String("")
	case st.tree != nil:
		return s.treeText(st, private || st.private)
	case st.source != "", essentials.Get("script").Kind() == value.KindUnknown, st.kind == program.File && content.IsNull():
		return value.String(value.Unknown().String())
	case content.IsNull():
		return value.String(commandText(essentials))
	case content.IsSecret(), !content.IsKnown():
		return value.String(content.String())
	case private || holdsKey(content.AsString()):
		return value.String(notShown(int64(len(content.AsString()))))
	case !isSmallText(content.AsString()):
		return value.String(fmt.Sprintf("(%d bytes, digest %.12s)", len(content.AsString()), value.DigestOf(content).Short()))
	}
	return content
}

func notShown(size int64) string { return fmt.Sprintf("(%d bytes, private)", size) }

func holdsKey(text string) bool {
	return len(text) <= maxShownText && (strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "AGE-SECRET-KEY"))
}

func isSmallText(text string) bool {
	return len(text) <= maxShownText && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

// treeText identifies a source's description, which every host that gets the source shares.
type treeText struct {
	tree    *sources.Tree
	private bool
}

func (s *session) treeText(st *step, private bool) value.Value {
	key := treeText{st.tree, private}
	if known, ok := s.treeTexts.Load(key); ok {
		return known.(value.Value)
	}
	var text value.Value
	if first := st.tree.Entries[0]; first.Mode.IsRegular() {
		text = value.String(fileText(first, private || isPrivateFile(st.source)))
	} else {
		text = value.String(listing(st.tree.Entries[1:], private))
	}
	s.treeTexts.Store(key, text)
	return text
}

// isPrivateFile reports whether a file was closed to others on purpose, unlike the folder around it.
func isPrivateFile(name string) bool {
	file, fileErr := os.Stat(name)
	folder, folderErr := os.Stat(name[:max(1, strings.LastIndexAny(name, `/\`))])
	return fileErr == nil && folderErr == nil && file.Mode()&0o044 == 0 && folder.Mode()&0o044 != 0
}

func fileText(entry comm.Entry, private bool) string {
	if private {
		return notShown(entry.Size)
	}
	if entry.Size <= maxShownText {
		if data, err := readEntry(entry); err == nil && holdsKey(string(data)) {
			return notShown(entry.Size)
		} else if err == nil && isSmallText(string(data)) {
			return string(bytes.TrimPrefix(data, []byte("\uFEFF")))
		}
	}
	return fmt.Sprintf("(%d bytes, sha256 %x)", entry.Size, entry.SHA256[:6])
}

func listing(entries []comm.Entry, private bool) string {
	var text strings.Builder
	for _, entry := range entries {
		switch name := strings.ToValidUTF8(strings.ReplaceAll(entry.Path, "\n", `\n`), "?"); {
		case entry.Mode.IsDir():
			fmt.Fprintf(&text, "%s/\n", name)
		case entry.Mode&fs.ModeSymlink != 0:
			fmt.Fprintf(&text, "%s -> %s\n", name, entry.Target)
		case private:
			fmt.Fprintf(&text, "%s %s\n", name, notShown(entry.Size))
		default:
			fmt.Fprintf(&text, "%s (%d bytes, sha256 %x, mode %o)\n", name, entry.Size, entry.SHA256[:6], entry.Mode.Perm())
		}
	}
	return text.String()
}

func (s *session) stepChange(st *step) plan.StepChange {
	description := s.describe(st)
	return plan.StepChange{
		Kind: st.kind, Pos: st.pos, OnDestroy: st.onDestroy, Host: st.endpoint.label(),
		Title: description.title, Options: description.options, Text: description.text.AsString(),
	}
}

// stepChanges describes steps beside their last run. A step that is not in that run is compared with
// the first of its kind that is no longer declared.
func (s *session) stepChanges(now []*step, before []record.Step) []plan.StepChange {
	left := slices.Clone(before)
	take := func(matches func(record.Step) bool) (record.Step, bool) {
		i := slices.IndexFunc(left, matches)
		if i < 0 {
			return record.Step{}, false
		}
		found := left[i]
		left = slices.Delete(left, i, i+1)
		return found, true
	}
	changes := make([]plan.StepChange, len(now))
	for i, st := range now {
		changes[i] = s.stepChange(st)
		if !st.onDestroy && st.digest != "" {
			_, same := take(func(old record.Step) bool { return old.Digest == st.digest })
			changes[i].Changed = !same
		}
	}
	for i, st := range now {
		if st.onDestroy || st.digest != "" && !changes[i].Changed {
			continue
		}
		old, found := take(func(old record.Step) bool { return old.Kind == st.kind && old.Title == changes[i].Title })
		if !found {
			old, found = take(func(old record.Step) bool { return old.Kind == st.kind })
		}
		if changes[i].Changed = changes[i].Changed || !found; changes[i].Changed {
			changes[i].Before, changes[i].OptionsBefore = s.describeRecorded(old)
		}
	}
	for _, old := range left {
		text, options := s.describeRecorded(old)
		changes = append(changes, plan.StepChange{Kind: old.Kind, Title: s.vault.Masker.Text(old.Title), Before: text, OptionsBefore: options, Changed: true, Removed: true})
	}
	return changes
}

// describeRecorded masks a step's last description anew, since more may have been made secret by now.
func (s *session) describeRecorded(old record.Step) (text string, options []string) {
	for _, option := range old.Options {
		options = append(options, s.vault.Masker.Text(option))
	}
	return s.vault.Masker.Text(s.codec.Show(old.Text).AsString()), options
}

func (s *session) stepRecord(st *step) record.Step {
	description := s.describe(st)
	return record.Step{
		Kind: st.kind, Digest: st.digest, Machine: strings.TrimPrefix(st.machine, ownMachine),
		Title: description.title, Options: description.options, Text: s.codec.Encode(description.text),
	}
}

// heading names a step in events and errors.
func (s *session) heading(st *step) string {
	title := values.Shorten(s.vault.Masker.Text(s.stepTitle(st, value.Map(s.essentials(st)...))), 72)
	return strings.TrimSpace(cmp.Or(string(st.kind), "step") + " " + title)
}
