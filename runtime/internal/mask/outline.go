package mask

import (
	"slices"
	"strings"
)

// An outline is a text in which [Placeholder] stands for each secret.

// Fits reports whether text is outline with something in place of each placeholder.
func Fits(outline, text string) bool {
	pieces := strings.Split(outline, Placeholder)
	rest, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && rest == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		_, rest, ok = strings.Cut(rest, piece)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// Earlier returns an earlier version of the text that outline stands for, with the secrets masked that
// stood where the present ones do. If it was secret itself, the lines that outline lacks are masked whole,
// since nobody knows any more which secrets they held.
func Earlier(text, outline string, wasSecret bool) string {
	if text == "" || !strings.Contains(outline, Placeholder) {
		return text
	}
	if outline == Placeholder && !strings.Contains(text, Placeholder) {
		return outline
	}
	present := map[string]bool{}
	var patterns []string
	for line := range strings.SplitSeq(outline, "\n") {
		if !present[line] && strings.Contains(line, Placeholder) && strings.TrimSpace(line) != Placeholder {
			patterns = append(patterns, line)
		}
		present[line] = true
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line == "" || present[line] || !wasSecret && strings.Contains(line, Placeholder) {
			continue
		}
		if at := slices.IndexFunc(patterns, func(pattern string) bool { return Fits(pattern, line) }); at >= 0 {
			lines[i] = patterns[at]
		} else if wasSecret {
			lines[i] = Placeholder
		}
	}
	return strings.Join(lines, "\n")
}
