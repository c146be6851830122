package files

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/starprov/starprov/starlarkapi/internal/evaltest"
)

func TestPathsStartAtTheMainScriptUnlessTheyComeFromPath(t *testing.T) {
	f := evaltest.New(t, Family{})
	f.File("note", "top")
	f.File("lib/note", "\ufeffbeside\r\n")
	f.File("lib/lib.star", "both = [read_file('note'), read_file(path('note'))]")
	f.Prints("load('lib/lib.star', 'both')\nprint(both)", `["top", "beside\n"]`)
}

func TestWhatIsReadOrListedBindsASavedPlan(t *testing.T) {
	f := evaltest.New(t, Family{})
	err := os.CopyFS(f.Dir, fstest.MapFS{"b.tmpl": {Data: []byte("{{.n}}!")}, "a/a.tmpl": {}, ".starprov/c.tmpl": {}})
	if err != nil {
		t.Fatal(err)
	}
	const script = "print(glob('**/*.tmpl'), template('b.tmpl', n = 1))"
	f.Prints(script, `["a/a.tmpl", "b.tmpl"] 1!`)
	sources := f.Evaluate(script).Sources
	if sources["b.tmpl"].SHA256 == "" || sources["what matches **/*.tmpl"].SHA256 == "" {
		t.Errorf("got the sources %v", sources)
	}
	f.Fails("template('b.tmpl', m = 1)", "b.tmpl needs a value for n")
}
