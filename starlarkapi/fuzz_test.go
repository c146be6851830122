package starlarkapi_test

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

type noLibraries struct{}

func (noLibraries) OpenLibrary(context.Context, string) (*starlarkapi.Library, string, error) {
	return nil, "", errors.New("there are no libraries")
}

// FuzzEvaluate checks that no script crashes evaluation, and that each error has a place.
func FuzzEvaluate(f *testing.F) {
	for _, name := range []string{"arguments", "declarations", "deferred", "secrets", "syntax"} {
		content, err := os.ReadFile("testdata/errors/" + name + ".star")
		if err != nil {
			f.Fatal(err)
		}
		for part := range strings.SplitSeq(string(content), "\n---\n") {
			source, _ := expectations(part)
			f.Add(source)
		}
	}
	for _, builtin := range starlarkapi.Builtins() {
		f.Add(builtin.Example)
	}
	script := f.TempDir() + "/main.star"
	f.Fuzz(func(t *testing.T, source string) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := starlarkapi.Evaluate(ctx, script, starlarkapi.Options{Overlay: map[string][]byte{script: []byte(source)}, Libraries: noLibraries{}})
		for _, problem := range runtime.Diagnostics(err) {
			if problem.Pos.Line == 0 && ctx.Err() == nil {
				t.Errorf("this error has no line: %v", problem)
			}
		}
	})
}

// FuzzDecodeText checks that any bytes give clean text or a placed error, and that text reads the
// same however it is saved.
func FuzzDecodeText(f *testing.F) {
	for _, seed := range []string{"", "a = 1\n", "# é 😀\nb\n", "\xff\xfea\x00", "a\x00b", "\xfe\xff\xd8\x00", "caf\xe9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		text, err := starlarkapi.DecodeText([]byte(data))
		if err != nil {
			if runtime.Diagnostics(err)[0].Pos.Line == 0 {
				t.Errorf("this error has no line: %v", err)
			}
			return
		}
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			t.Fatalf("got %q", text)
		}
		if strings.Contains(text, "\r") {
			return
		}
		saved := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
		for _, form := range [][]byte{[]byte(saved), inUTF16(saved, binary.LittleEndian), inUTF16(saved, binary.BigEndian)} {
			if got, err := starlarkapi.DecodeText(form); got != text || err != nil {
				t.Errorf("%q gives %q, %v; want %q", form, got, err, text)
			}
		}
	})
}

func inUTF16(text string, order binary.AppendByteOrder) (data []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

// FuzzEncodings checks that a string comes back from YAML, JSON and Base64 as it went in, and that
// no text crashes their readers, or that of variables.
func FuzzEncodings(f *testing.F) {
	for _, seed := range []string{
		"", "yes", "1:30", "<<", "~", " a\nb", "\n", "\ta\nb", "a \n\n", "a\u2028b\n", "- a: &x [1, *x]", `{"a": [1e3, "\ud83d"]}`, "1, 2,",
		"123456789012345678901234567890123", "2001-12-14t21:59:43.100000-05:00", "a\r\nb", "\xff", "\x7f", `\x7f`,
	} {
		f.Add(seed)
	}
	const script = `
text = var("text")
data = {text: [text, {"k": text}]}
if yaml.decode(yaml.encode(data)) != data or base64.decode(base64.encode(text)) != text:
    fail("changed:", repr(yaml.encode(data)))
if var("valid", type = bool) and json.decode(json.encode(data, indent = 1)) != data:
    fail("changed:", json.encode(data))
`
	const readers = `yaml.decode(var("text")), json.decode(var("text")), base64.decode(var("text")), var("list", [1]), var("dict", {}), var("float", 1.0)`
	f.Fuzz(func(t *testing.T, text string) {
		inputs := []starlarkapi.Input{{Name: "valid", Value: runtime.Bool(utf8.ValidString(text)), Optional: true}}
		for _, name := range []string{"text", "list", "dict", "float"} {
			inputs = append(inputs, starlarkapi.Input{Name: name, Value: runtime.String(text), Text: true, Optional: true})
		}
		if _, err := evaluate(t, script, starlarkapi.Options{Inputs: inputs}); err != nil {
			t.Errorf("%q: %v", text, err)
		}
		_, _ = evaluate(t, readers, starlarkapi.Options{Inputs: inputs})
	})
}
