package lsp

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	protocol "github.com/tliron/glsp/protocol_3_16"
)

// The features are tested with a real editor, by the command's script test lsp_neovim.

const sample = `load("lib.star", renamed = "name")
nodes = [loopback.instance("é😀%d" % i, connection = lambda self: ssh(self.host)) for i in range(3)]
a = b.c; b = [a][0]; a = a
def f(x, y = {"k": [1]}, *, z, **rest):
	"""Text.\r
	  x: what.\"""" # 'comment
	for i, (node) in enumerate(nodes): node.provision('m', [file(x, mode = "\\")], run = "once")
`

func lookupIn(t testing.TB, text string) (*lookup, *document) {
	doc := newDocument(uriOf(filepath.Join(t.TempDir(), "main.star")), text, 1)
	return &lookup{ctx: t.Context(), server: &server{libraries: map[string]string{}}, root: doc.root()}, doc
}

// FuzzAnyPlace asks about a script as it is when the cursor gets there, and as a whole.
func FuzzAnyPlace(f *testing.F) {
	for offset := range len(sample) + 1 {
		if offset%3 == 0 {
			f.Add(sample, uint(offset))
		}
	}
	f.Fuzz(func(t *testing.T, text string, place uint) {
		if strings.Contains(text, "provider") || strings.Contains(text, "@std") {
			return // these read and write outside the test's folder
		}
		offset := int(place % uint(len(text)+1))
		for _, text := range []string{strings.ToValidUTF8(text[:offset], ""), strings.ToValidUTF8(text, "")} {
			look, doc := lookupIn(t, text)
			at := doc.offset(doc.position(min(offset, len(text))))
			look.hover(doc, at)
			look.definition(doc, at)
			for _, item := range look.complete(doc, at) {
				if edit := item.TextEdit.(protocol.TextEdit).Range; edit.End != doc.position(at) || doc.offset(edit.Start) > at {
					t.Fatalf("at %v, %s would replace %v", doc.position(at), item.Label, edit)
				}
			}
		}
	})
}

func TestScriptInSubfolderIsCheckedAsWhatItIs(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{"main.star": {}, "top.txt": {}, "sub/common.star": {Data: []byte("c = 1")}})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{
		`x = read_file("top.txt")`:                                         0, // a module
		`load("//common.star", "c")`:                                       0, // a main script
		`x = read_file("none.txt")`:                                        1,
		`null_resource("a", provision = [local_exec(script = "none.sh")])`: 1,
	} {
		doc := newDocument(uriOf(filepath.Join(root, "sub", "a.star")), text, 1)
		if found := new(server).check(t.Context(), doc, map[string][]byte{doc.path: []byte(text)}); len(found) != want {
			t.Errorf("%s: got %v", text, found)
		}
	}
}

func BenchmarkCompletionIn5000Lines(b *testing.B) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "host%d = loopback.instance(\"h%[1]d\")\n", i)
	}
	for b.Loop() {
		look, doc := lookupIn(b, text.String())
		if len(look.complete(doc, len(doc.text))) < 5000 {
			b.Fatal("names are missing")
		}
	}
}
