package live

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
)

// differences describes a step's changes, with one entry for each path.
func (g *group) differences(changes []change) []plan.Difference {
	var merged []change
	index := map[pathKey]int{}
	for _, c := range changes {
		i, isListed := index[c.pathKey]
		if isListed {
			merged[i].After = c.After
			merged[i].isOwnText = merged[i].isOwnText && c.isOwnText
		} else {
			index[c.pathKey] = len(merged)
			merged = append(merged, c)
		}
	}
	var differences []plan.Difference
	for _, c := range merged {
		d := g.difference(c)
		if d.Action != "" {
			differences = append(differences, d)
		}
	}
	return differences
}

// difference has no action if there is none.
func (g *group) difference(c change) plan.Difference {
	masker := &g.survey.Secrets.Masker
	before, after := c.Before, c.After
	d := plan.Difference{Path: masker.Text(strings.ToValidUTF8(c.Name, "?"))}
	for _, note := range notes(before, after) {
		d.Notes = append(d.Notes, masker.Text(strings.ToValidUTF8(note, "?")))
	}
	if after.IsFile() && !before.SameContent(after) {
		g.compareText(&d, c)
	}
	switch {
	case !before.Exists && after.Exists:
		d.Action = plan.Create
	case before.Exists && !after.Exists:
		d.Action = plan.Delete
	case len(d.Notes) > 0 || !before.SameContent(after):
		d.Action = plan.Update
	}
	return d
}

// notes says how two nodes differ, but for their text.
func notes(before, after hostview.Node) []string {
	var notes []string
	switch {
	case !after.Exists && before.Exists && !before.IsFile():
		return []string{before.Kind()}
	case !after.Exists:
		return nil
	case before.Exists && before.Type != after.Type:
		notes = append(notes, "a "+after.Kind()+" in place of a "+before.Kind())
	case !before.Exists && !after.IsFile():
		notes = append(notes, after.Kind())
	}
	isKept := before.Exists && before.Type == after.Type
	note := func(what, old, now string) {
		if isKept && old != now {
			notes = append(notes, fmt.Sprintf("%s %s -> %s", what, old, now))
		} else if !isKept && now != "" {
			notes = append(notes, what+" "+now)
		}
	}
	note("target", before.Target, after.Target)
	if after.IsVague() {
		return notes
	}
	if !after.IsLink() {
		note("mode", fmt.Sprintf("%04o", before.Mode), fmt.Sprintf("%04o", after.Mode))
	}
	note("owner", before.Owner.String(), after.Owner.String())
	note("group", before.Group.String(), after.Group.String())
	return notes
}

func isText(node hostview.Node) bool {
	return !node.IsFile() || node.Text != nil && len(node.Text) <= hostview.MaxDiffed && utf8.Valid(node.Text) && !bytes.Contains(node.Text, []byte{0})
}

// compareText gives d the difference of a file's content.
func (g *group) compareText(d *plan.Difference, c change) {
	if !isText(c.Before) || !isText(c.After) {
		if c.Before.IsFile() {
			d.Notes = append(d.Notes, fmt.Sprintf("content of %d -> %d bytes", c.Before.Size, c.After.Size))
		} else {
			d.Notes = append(d.Notes, fmt.Sprintf("%d bytes", c.After.Size))
		}
		return
	}
	masker := &g.survey.Secrets.Masker
	before, after := string(c.Before.Text), string(c.After.Text)
	maskedBefore, maskedAfter := masker.TextDecoding(before), masker.TextDecoding(after)
	holdsKey := steps.HoldsKey(before) || steps.HoldsKey(after)
	if !g.secretPaths[c.pathKey] && !holdsKey && !isClosed(c.Before) && !isClosed(c.After) && maskedBefore == before && maskedAfter == after {
		d.Diff = hunks(before, after)
		return
	}
	removed, added := changedLines(hunks(before, after))
	d.HiddenRemoved, d.HiddenAdded = len(removed), len(added)
	if !c.isOwnText || steps.HoldsKey(after) {
		return
	}
	// Each line is taken from the text masked as a whole, since a secret may span several.
	_, shown := changedLines(hunks(maskedBefore, maskedAfter))
	d.Diff = strings.Join(shown, "")
	d.HiddenAdded = max(len(added)-len(shown), 0)
}

// isClosed reports whether only its owner may read a file that is no program, which is taken to hold a secret.
func isClosed(node hostview.Node) bool {
	return node.IsFile() && node.Group != (hostview.Ident{}) && node.Mode&0o144 == 0
}

func hunks(before, after string) string {
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
	return hunks
}

func changedLines(hunks string) (removed, added []string) {
	lines := slices.Collect(strings.Lines(hunks))
	for _, line := range lines {
		switch line[0] {
		case '-':
			removed = append(removed, line)
		case '+':
			added = append(added, line)
		}
	}
	return removed, added
}
