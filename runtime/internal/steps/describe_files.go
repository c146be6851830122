package steps

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/value"
)

// maxShownText is the size up to which a file's text is shown in a plan, and kept for the next one's diff.
const maxShownText = 256 << 10

// notKnownYet is the text of a step whose content is not known until apply.
var notKnownYet = value.String(value.Unknown().String())

// contentText returns what a plan shows of a file's content that the script gives.
func (d *Describer) contentText(content value.Value, private bool) value.Value {
	if outline := d.outlined(content); content.IsSecret() && !outline.IsSecret() && isSmallText(outline.AsString()) {
		return outline
	}
	switch text := content.AsString(); {
	case content.IsSecret(), !content.IsKnown():
		return value.String(content.String())
	case private || holdsKey(text):
		return value.String(notShown(int64(len(text))))
	case !isSmallText(text):
		return value.String(fmt.Sprintf("(%d bytes, digest %.12s)", len(text), value.DigestOf(content).Short()))
	}
	return content
}

func notShown(size int64) string { return fmt.Sprintf("(%d bytes, private)", size) }

func holdsKey(text string) bool {
	return len(text) <= maxShownText && HoldsKey(text)
}

func isSmallText(text string) bool {
	return len(text) <= maxShownText && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}

type sourceTextKey struct {
	tree    *localfs.Tree
	private bool
}

// sourceText returns what a plan shows of a step's source: a file's text, or a line for each file of a folder.
func (d *Describer) sourceText(st *Step, private bool) value.Value {
	if st.Tree == nil {
		return notKnownYet
	}
	key := sourceTextKey{st.Tree, private || st.Private}
	if known, ok := d.sourceTexts.Load(key); ok {
		return known.(value.Value)
	}
	var text value.Value
	if first := st.Tree.Entries[0]; first.Mode.IsRegular() {
		text = value.String(fileText(first, key.private || IsPrivateFile(st.Source)))
	} else {
		text = value.String(listing(st.Tree.Entries[1:], key.private))
	}
	d.sourceTexts.Store(key, text)
	return text
}

// IsPrivateFile reports whether a file was closed to others on purpose, unlike the folder around it.
func IsPrivateFile(name string) bool {
	file, fileErr := os.Stat(name)
	folder, folderErr := os.Stat(name[:max(1, strings.LastIndexAny(name, `/\`))])
	return fileErr == nil && folderErr == nil && file.Mode()&0o044 == 0 && folder.Mode()&0o044 != 0
}

func fileText(entry comm.Entry, private bool) string {
	if private {
		return notShown(entry.Size)
	}
	if entry.Size <= maxShownText {
		data, err := ReadEntry(entry)
		switch text := string(data); {
		case err != nil:
		case holdsKey(text):
			return notShown(entry.Size)
		case isSmallText(text):
			return strings.TrimPrefix(text, "\uFEFF")
		}
	}
	return fmt.Sprintf("(%d bytes, sha256 %x)", entry.Size, entry.SHA256[:6])
}

func listing(entries []comm.Entry, private bool) string {
	var text strings.Builder
	for _, entry := range entries {
		name := strings.ToValidUTF8(strings.ReplaceAll(entry.Path, "\n", `\n`), "?")
		switch {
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
