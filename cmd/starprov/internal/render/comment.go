package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

const (
	// findingsShare bounds warnings and groups, and outputsShare is kept for outputs, so that neither
	// they nor the changes can crowd the others out.
	findingsShare = 6 << 10
	outputsShare  = 6 << 10
	// droppedNote follows the heading of whatever has lost its details.
	droppedNote = "  # details left out"
	// noteRoom is kept for each line that counts what there was no room for.
	noteRoom = 100
)

// commentText is the content of a comment's code block.
type commentText struct {
	strings.Builder
	// left counts the bytes that are neither used nor promised.
	left int
	// hasDropped says that some details are missing, and unlisted counts the changes that are.
	hasDropped bool
	unlisted   int
}

// commentSize returns the bytes that write takes for lines.
func commentSize(lines []line) (size int) {
	for _, line := range lines {
		if line.block != nil {
			size += line.block.size
		} else {
			size += len("+ \n") + len(indent(line.depth)) + len(line.text)
		}
	}
	return size
}

// write adds lines with their marks in the first column, where a diff block colours them.
func (c *commentText) write(lines ...line) {
	for _, line := range lines {
		switch {
		case line.block != nil:
			c.write(line.block.lines...)
		case line.text == "":
			c.WriteString(strings.TrimSpace(string(line.mark)) + "\n")
		default:
			c.WriteString(string(line.mark) + " " + indent(line.depth) + line.text + "\n")
		}
	}
}

// reserve takes size bytes of those that are left, if there are as many.
func (c *commentText) reserve(size int) bool {
	if size > c.left {
		return false
	}
	c.left -= size
	return true
}

// writeMost adds as many lines as fit, and counts the rest.
func (c *commentText) writeMost(lines []line, what string) {
	for i := range lines {
		if !c.reserve(commentSize(lines[i : i+1])) {
			c.write(line{mark: '#', text: "... and " + Count(len(lines)-i, "more line") + " of " + what})
			c.hasDropped = true
			return
		}
		c.write(lines[i])
	}
}

// planBlock returns the content of the code block, in at most size bytes, and says what it lacks.
func planBlock(plan *runtime.Plan, size int) (block, omission string) {
	layout := newLayout(false)
	findings := &commentText{left: findingsShare}
	findings.writeMost(layout.findings(plan), "errors and warnings")
	findings.writeMost(layout.groups(plan), "groups")

	forOutputs := min(len(plan.Outputs)*outputsShare, outputsShare)
	c := &commentText{left: size - findings.Len() - forOutputs - 2*noteRoom}
	c.changes(layout, layout.entries(plan.Changes))
	c.WriteString(findings.String())
	c.left += forOutputs
	c.outputs(layout, plan.Outputs)
	switch {
	case c.unlisted > 0:
		omission = Count(c.unlisted, "change") + " and the details that are marked were left out"
	case c.hasDropped || findings.hasDropped:
		omission = "The details that are marked were left out"
	}
	return c.String(), omission
}

func (l *layout) findings(plan *runtime.Plan) []line {
	for _, problem := range plan.Errors {
		for text := range strings.SplitSeq("error: "+problem.Error(), "\n") {
			l.add(0, '!', text)
		}
	}
	for _, warning := range plan.Warnings {
		for text := range strings.SplitSeq("warning: "+warning.Error(), "\n") {
			l.add(0, '#', text)
		}
	}
	return l.take()
}

// changes adds each entry's heading, and the details of those that then fit whole.
func (c *commentText) changes(l *layout, entries []*entry) {
	heads := headsWithin(entries, c.left)
	if len(heads) < len(entries) {
		entries = slices.SortedStableFunc(slices.Values(entries), func(a, b *entry) int { return cmp.Compare(harm(b.changes[0]), harm(a.changes[0])) })
		heads = headsWithin(entries, c.left/2) // the rest is for bare addresses, which take far less
	}
	for _, head := range heads {
		c.left -= commentSize(head) + len(droppedNote)
	}
	bare := &commentText{left: c.left}
	bare.addresses(l, entries[len(heads):])
	c.left, c.unlisted = bare.left, bare.unlisted
	for i, head := range heads {
		body := l.entryBody(entries[i])
		if !c.reserve(commentSize(body) - len(droppedNote)) {
			entries[i].isDropped, c.hasDropped = true, true
			head[0].text += droppedNote
			body = nil
		}
		c.write(head...)
		c.write(body...)
	}
	c.WriteString(bare.String())
}

// headsWithin returns the heads of as many entries as fit in size bytes.
func headsWithin(entries []*entry, size int) (heads [][]line) {
	l := newLayout(false)
	for _, e := range entries {
		head := l.entryHead(e)
		size -= commentSize(head) + len(droppedNote)
		if size < 0 {
			break
		}
		heads = append(heads, head)
	}
	return heads
}

// addresses names the changes that there is no room to say more of.
func (c *commentText) addresses(l *layout, entries []*entry) {
	var addresses []string
	for _, e := range entries {
		addresses = append(addresses, convert(e.changes, func(change *runtime.Change) string { return change.Address })...)
	}
	if len(addresses) == 0 {
		return
	}
	c.unlisted = len(addresses)
	l.add(0, '#', "There is no room for the changes of these addresses:")
	l.list("", addresses)
	c.writeMost(l.take(), "addresses")
}

func (c *commentText) outputs(l *layout, outputs []runtime.AttributeChange) {
	if len(outputs) == 0 {
		return
	}
	c.writeMost(outputsHeading, "outputs")
	names := convert(outputs, func(output runtime.AttributeChange) line { return l.line(1, '~', output.Path+droppedNote) })
	if !c.reserve(commentSize(names)) {
		c.hasDropped = true
		c.writeMost(names, "outputs")
		return
	}
	for i, output := range outputs {
		e := &entry{}
		lines := l.output(output, e)
		if !c.reserve(commentSize(lines) - commentSize(names[i:i+1])) {
			e.isDropped, c.hasDropped = true, true
			lines = names[i : i+1]
		}
		c.write(lines...)
	}
}
