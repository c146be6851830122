package jinja

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	starlarkjson "go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/testenv/ansibletest"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// question and answer are a line of testdata/oracle.py's input and output.
type question struct {
	Text   string `json:"text"`
	Values string `json:"values"`
	Folder string `json:"folder"`
	Native bool   `json:"native"`
}

type answer struct {
	Text  string `json:"text"`
	Error string `json:"error"`
}

// askAnsible has one Python process answer all the questions.
func askAnsible(t *testing.T, questions []question) []answer {
	t.Helper()
	return ansibletest.Ask[answer](t, "testdata/oracle.py", questions)
}

// environmentOf gives frozen variables, from a JSON object, and the files of a folder.
func environmentOf(t testing.TB, values, folder string) Environment {
	t.Helper()
	decoded, err := starlark.Call(&starlark.Thread{}, starlarkjson.Module.Members["decode"], starlark.Tuple{starlark.String(values)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	decoded.Freeze()
	files := map[string]*File{}
	return Environment{
		Meter: deferred.NewEngine(t.Context(), nil),
		Lookup: func(name string) (starlark.Value, error) {
			if v, found, _ := decoded.(*starlark.Dict).Get(starlark.String(name)); found {
				return v, nil
			}
			return nil, nil
		},
		Load: func(_ Folder, name string) (*File, error) {
			text, err := fs.ReadFile(os.DirFS(folder), name)
			if err == nil && files[name] == nil {
				files[name] = NewFile(name, string(text))
			}
			return files[name], nil
		},
	}
}

// answerOurselves is what the oracle does, by this package.
func answerOurselves(t *testing.T, q question) answer {
	t.Helper()
	defer func() {
		if thrown := recover(); thrown != nil {
			t.Errorf("%q panics", q.Text)
			panic(thrown)
		}
	}()
	file, environment := NewFile("main.j2", q.Text), environmentOf(t, q.Values, q.Folder)
	text, err := Render(file, environment)
	if q.Native {
		var result starlark.Value
		result, err = Evaluate(file, environment)
		if err == nil {
			r := newRun(file, environment)
			text = r.repr(r.adopt(result))
		}
	}
	if err == nil {
		return answer{Text: text}
	}
	if fault, ok := errors.AsType[*Error](err); !ok || fault.File == "" || fault.Line < 1 {
		t.Errorf("%q: the error has no place: %v", q.Text, err)
	}
	return answer{Error: err.Error()}
}

// sample is a question on the variables and files in testdata.
func sample(t testing.TB, text string) question {
	t.Helper()
	values, err := os.ReadFile("testdata/values.json")
	folder, _ := filepath.Abs("testdata/templates")
	if err != nil {
		t.Fatal(err)
	}
	return question{Text: text, Values: string(values), Folder: folder}
}
