package apicheck

import (
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const (
	module       = "github.com/starprov/starprov"
	releasedFile = "testdata/released.txt"
	addedFile    = "testdata/added.txt"
)

var (
	update  = flag.Bool("update", false, "rewrite "+addedFile)
	release = flag.String("release", "", "rewrite "+releasedFile+" from the source in this `folder`")
)

func TestAPI(t *testing.T) {
	if *release != "" {
		writeLines(t, releasedFile, Describe(module, publicPackages(t, *release), nil, ownUse(t, *release)...))
	}
	released := readLines(t, releasedFile)
	current := Describe(module, publicPackages(t, "../.."), released, ownUse(t, "../..")...)

	for _, line := range Missing(released, current) {
		t.Errorf("the released API is broken\n was: %s\n now: %s", line, factsAbout(line, current))
	}
	if t.Failed() {
		return
	}

	added := Missing(current, released)
	if *update {
		writeLines(t, addedFile, added)
	}
	listed := readLines(t, addedFile)
	for _, line := range Missing(added, listed) {
		t.Errorf("exported, but not in %s: %s", addedFile, line)
	}
	for _, line := range Missing(listed, added) {
		t.Errorf("in %s, but not exported: %s", addedFile, line)
	}
	if t.Failed() {
		t.Log("if later releases are to keep all that is new, run: go test ./internal/apicheck -update")
	}
}

// factsAbout returns the lines that are about the same name as line.
func factsAbout(line string, lines []string) string {
	name, _, _ := strings.Cut(line, " ")
	var facts []string
	for _, other := range lines {
		if strings.HasPrefix(other, name+" ") {
			facts = append(facts, other)
		}
	}
	if len(facts) == 0 {
		return "gone"
	}
	return strings.Join(facts, "\n      ")
}

// publicPackages reads, from the compiler's export data, each package that another module can import.
func publicPackages(t *testing.T, folder string) []*types.Package {
	var paths []string
	for _, path := range goList(t, folder, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...") {
		if !strings.Contains(path+"/", "/internal/") {
			paths = append(paths, path)
		}
	}
	exportData := map[string]string{}
	for _, line := range goList(t, folder, append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		exportData[path] = file
	}
	imports := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exportData[path])
	})
	var packages []*types.Package
	for _, path := range paths {
		pkg, err := imports.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

func goList(t *testing.T, folder string, args ...string) []string {
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	command.Dir = folder
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	return splitLines(output)
}

func splitLines(data []byte) []string {
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
}

func readLines(t *testing.T, file string) []string {
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return splitLines(data)
}

func writeLines(t *testing.T, file string, lines []string) {
	var content strings.Builder
	for _, line := range lines {
		content.WriteString(line + "\n")
	}
	if err := os.WriteFile(file, []byte(content.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}
