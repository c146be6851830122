package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// IsInput reports whether a person can answer on r.
func IsInput(r io.Reader) bool {
	file, ok := r.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// IsOutput reports whether a person reads w.
func IsOutput(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// IsScreen reports whether w is a terminal that understands control sequences.
func IsScreen(w io.Writer) bool {
	return IsOutput(w) && os.Getenv("TERM") != "dumb" && enableControlSequences(w.(*os.File))
}

// Size returns the columns and rows of the terminal w, or the classic size if it does not tell.
func Size(w io.Writer) (columns, rows int) {
	if file, ok := w.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}

// Colour is the parameter of a control sequence that sets how text looks.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Palette paints text, or leaves it as it is. The zero Palette leaves it.
type Palette struct{ on bool }

// PaletteFor returns the palette that suits w: colours on a screen, unless NO_COLOR is set.
func PaletteFor(w io.Writer) Palette {
	return Palette{on: os.Getenv("NO_COLOR") == "" && IsScreen(w)}
}

// Paint returns text in a colour.
func (p Palette) Paint(colour Colour, text string) string {
	if !p.on || colour == Plain {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}
