package render

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
)

// block is the lines of a text or of a difference. Hundreds of hosts often get the same, so each is made
// once, and a plan that is not full shows a long one once.
type block struct {
	lines []line
	// note says how the text was read, as in "JSON". It is for the line above.
	note string
	// size is the bytes that the lines take in a comment, and shape is equal where only their texts differ.
	size  int
	shape [sha256.Size]byte
}

// longBlock is the size from which a block is only referred to the second time, however few its lines.
const longBlock = 1000

func newBlock(lines []line) *block {
	return &block{lines: lines, size: commentSize(lines), shape: shapeOf(lines)}
}

func shapeOf(lines []line) [sha256.Size]byte {
	var shape []byte
	for _, line := range lines {
		if line.block != nil {
			shape = append(shape, line.block.shape[:]...)
		} else {
			shape = append(shape, byte(line.depth), line.mark)
		}
	}
	return sha256.Sum256(shape)
}

// blockKey names a block by what it is made from.
type blockKey struct {
	form          blockForm
	before, after string
}

type blockForm int

const (
	quotedText blockForm = iota
	diffedLines
	givenHunks
	spelledOption
	diffedDocument
	diffedMasked
	diffedValue
)

// blockOf returns the block with that key, which it makes only once.
func (l *layout) blockOf(key blockKey, build func() *block) *block {
	if l.blocks[key] == nil {
		l.blocks[key] = build()
	}
	return l.blocks[key]
}

// addBlock adds a block, or says where it was shown.
func (l *layout) addBlock(b *block) {
	if !l.folds || len(b.lines) < routineLines && b.size < longBlock {
		l.lines = append(l.lines, line{block: b})
		return
	}
	if first := l.shownBlocks[b]; first.isShown() {
		l.add(2, ' ', fmt.Sprintf("(%s, as in %s)", Count(len(b.lines), "line"), first.name))
		return
	}
	l.shownBlocks[b] = l.at
	l.lines = append(l.lines, line{block: b})
}

// text adds a command's or a file's lines.
func (l *layout) text(text string) {
	l.addBlock(l.blockOf(blockKey{quotedText, "", text}, func() *block { return newBlock(quote(' ', text)) }))
}

// diff adds the lines that differ, with those around them.
func (l *layout) diff(before, after string) {
	l.addBlock(l.blockOf(blockKey{diffedLines, before, after}, func() *block { return newBlock(diffLines(before, after, usualContext)) }))
}

func (l *layout) hunks(hunks string) {
	l.addBlock(l.blockOf(blockKey{givenHunks, "", hunks}, func() *block { return newBlock(hunkLines(hunks)) }))
}

// quotedLine is one line of a text. The bar keeps it apart from the plan's own, also for a CI runner
// that reads commands from its log.
func quotedLine(mark byte, content string) line {
	content = strings.TrimSuffix(content, "\n")
	if content == "" {
		return line{depth: 2, mark: mark, text: "|"}
	}
	return line{depth: 2, mark: mark, text: "| " + terminal.Escape(content)}
}

func quote(mark byte, text string) []line {
	var lines []line
	for content := range strings.Lines(text) {
		lines = append(lines, quotedLine(mark, content))
	}
	return lines
}

const usualContext = udiff.DefaultContextLines

func diffLines(before, after string, context int) []line {
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		before += "\n"
		after += "\n" // commands end so, and it is no news
	}
	unified, err := udiff.ToUnified("a", "b", before, udiff.Lines(before, after), context)
	if err != nil {
		return append(quote('-', before), quote('+', after)...)
	}
	_, hunks, _ := strings.Cut(unified, "+++ b\n")
	return hunkLines(hunks)
}

func hunkLines(hunks string) []line {
	var lines []line
	for content := range strings.Lines(hunks) {
		if content[0] == '@' || content[0] == '\\' {
			lines = append(lines, line{depth: 2, mark: ' ', text: terminal.Escape(strings.TrimSuffix(content, "\n"))})
		} else {
			lines = append(lines, quotedLine(content[0], content[1:]))
		}
	}
	return lines
}
