package powershell

import (
	"bytes"
	"encoding/xml"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

const (
	clixmlHeader = "#< CLIXML"
	clixmlStart  = "<Objs "
	clixmlEnd    = "</Objs>"
	clixmlLimit  = 4 << 20
)

// plainErrors turns into text the CLIXML that a PowerShell started by the user's command writes on
// its standard error. Everything else passes at once and unchanged.
type plainErrors struct {
	target io.Writer
	// announced counts the headers whose document has not come yet.
	announced int
	midLine   bool
	held      []byte
}

func (w *plainErrors) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	data := w.held
	var text []byte
	for len(data) > 0 {
		plain, used := w.next(data)
		if used == 0 {
			break
		}
		text, data = append(text, plain...), data[used:]
	}
	w.held = data
	if len(text) == 0 {
		return len(p), nil
	}
	_, err := w.target.Write(text)
	return len(p), err
}

// next returns the text that the start of data stands for; used is zero if more data is needed.
func (w *plainErrors) next(data []byte) (text []byte, used int) {
	line := data
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		line = data[:end+1]
	}
	whole := line[len(line)-1] == '\n'
	switch {
	case w.midLine:
	case whole && string(bytes.TrimRight(line, "\r\n")) == clixmlHeader:
		w.announced++
		return nil, len(line)
	case !whole && bytes.HasPrefix([]byte(clixmlHeader+"\r"), line):
		return nil, 0
	case w.announced > 0 && !whole && bytes.HasPrefix([]byte(clixmlStart), line):
		return nil, 0
	case w.announced > 0 && bytes.HasPrefix(line, []byte(clixmlStart)):
		if end := bytes.Index(data, []byte(clixmlEnd)); end >= 0 {
			w.announced--
			return decodeCLIXML(data[:end+len(clixmlEnd)]), end + len(clixmlEnd)
		} else if len(data) < clixmlLimit {
			return nil, 0
		}
	}
	w.midLine = !whole
	return line, len(line)
}

func (w *plainErrors) flush() (err error) {
	if len(w.held) > 0 {
		_, err = w.target.Write(w.held)
	}
	return err
}

// decodeCLIXML keeps errors, warnings and the like, and drops objects such as progress records.
func decodeCLIXML(document []byte) []byte {
	var objects struct {
		Strings []struct {
			Stream string `xml:"S,attr"`
			Text   string `xml:",chardata"`
		} `xml:"S"`
	}
	if xml.Unmarshal(document, &objects) != nil {
		return document
	}
	escapes := regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)
	var text []byte
	for _, item := range objects.Strings {
		plain := escapes.ReplaceAllStringFunc(item.Text, decodeEscapes)
		if item.Stream != "" && !strings.EqualFold(item.Stream, "error") {
			plain = strings.ToUpper(item.Stream) + ": " + plain + "\n"
		}
		text = append(text, plain...)
	}
	return text
}

func decodeEscapes(run string) string {
	var units []uint16
	for ; run != ""; run = run[len("_x000D_"):] {
		unit, _ := strconv.ParseUint(run[2:6], 16, 16)
		units = append(units, uint16(unit))
	}
	return string(utf16.Decode(units))
}
