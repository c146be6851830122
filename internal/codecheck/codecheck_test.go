package codecheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the top folders. A package may import from its own, and from those after it.
var layers = []string{"examples", "cmd", "starlarkapi", "runtime", "comm", "internal"}

// `if err = f(); err != nil` hides an assignment in what reads as a question. A first clause that only
// declares, as in `if err := f(); err != nil`, is fine.
func TestNoFirstClauseChangesState(t *testing.T) {
	files := token.NewFileSet()
	for _, file := range sourceFiles(t, files) {
		for _, clause := range changingClauses(file) {
			t.Errorf("%s: put this on a line of its own, before the if or switch", files.Position(clause.Pos()))
		}
	}
}

// In `a, b, c = x, y, z` the reader has to count to see what goes where.
func TestNoLineAssignsThreeValues(t *testing.T) {
	files := token.NewFileSet()
	for _, file := range sourceFiles(t, files) {
		for node := range ast.Preorder(file) {
			if assignment, ok := node.(*ast.AssignStmt); ok && assignment.Tok == token.ASSIGN && len(assignment.Rhs) > 2 {
				t.Errorf("%s: assign one value a line", files.Position(node.Pos()))
			}
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	for name, file := range sourceFiles(t, token.NewFileSet()) {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if !mayImport(name, imported) {
				t.Errorf("%s may not import %s", name, imported)
			}
		}
	}
}

func TestTheRulesThemselves(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := f(); err != nil {}":      0,
		"switch x := y.(type) {}":           0,
		"if err = f(); err != nil {}":       1,
		"if n++; n > 1 {}":                  1,
		"if a {} else if f(); b {}":         1,
		"g(func() { switch n += 1; n {} })": 1,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() {"+statement+"}", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(changingClauses(file)); got != want {
			t.Errorf("%s: found %d, want %d", statement, got, want)
		}
	}
	for pair, want := range map[[2]string]bool{
		{"runtime/a.go", module + "comm/ssh"}:               true,
		{"comm/ssh/a.go", module + "runtime/state"}:         false,
		{"internal/text/a.go", module + "comm"}:             false,
		{"runtime/a.go", "go.starlark.net/starlark"}:        false,
		{"comm/a.go", module + "internal/testenv/sshfleet"}: false,
	} {
		if mayImport(pair[0], pair[1]) != want {
			t.Errorf("%s importing %s: want %v", pair[0], pair[1], want)
		}
	}
}

func changingClauses(file *ast.File) (found []ast.Stmt) {
	for node := range ast.Preorder(file) {
		var clause ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			clause = statement.Init
		case *ast.SwitchStmt:
			clause = statement.Init
		}
		assignment, isAssignment := clause.(*ast.AssignStmt)
		if clause != nil && (!isAssignment || assignment.Tok != token.DEFINE) {
			found = append(found, clause)
		}
	}
	return found
}

const module = "github.com/starprov/starprov/"

func mayImport(file, imported string) bool {
	if strings.HasPrefix(file, "internal/testenv/") || strings.HasPrefix(file, "internal/benchmark/") {
		return true // these drive the product from outside
	}
	if strings.HasPrefix(imported, "go.starlark.net/") {
		return layerOf(file) <= layerOf("starlarkapi")
	}
	own, isOwn := strings.CutPrefix(imported, module)
	if strings.HasPrefix(own, "internal/testenv") {
		return strings.HasSuffix(path.Dir(file), "test") // a shared suite, such as commtest
	}
	return !isOwn || layerOf(file) <= layerOf(own)
}

func layerOf(name string) int {
	top, _, _ := strings.Cut(name, "/")
	return slices.Index(layers, top)
}

// sourceFiles parses the module's Go files for every platform, less its tests, by their paths from its root.
func sourceFiles(t *testing.T, files *token.FileSet) map[string]*ast.File {
	root := os.DirFS("../..")
	parsed := map[string]*ast.File{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		content, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		parsed[name], err = parser.ParseFile(files, name, content, parser.SkipObjectResolution)
		return err
	})
	if err != nil || parsed["cmd/starprov/main.go"] == nil {
		t.Fatalf("cannot read the module's source: %v", err)
	}
	return parsed
}
