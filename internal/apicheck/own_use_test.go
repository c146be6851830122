package apicheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// ownUseMark ends the comment of a name that is exported only because the runtime's other packages need it.
const ownUseMark = "It is for starprov's own use, and may change.\n"

// ownUse returns the names with that mark. Only the runtime's public leaves have any.
func ownUse(t *testing.T, folder string) []string {
	files, _ := filepath.Glob(filepath.Join(folder, "runtime", "*", "*.go"))
	var names []string
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			for _, marked := range markedNames(declaration) {
				names = append(names, "runtime/"+file.Name.Name+"."+marked.Name)
			}
		}
	}
	return names
}

func markedNames(declaration ast.Decl) []*ast.Ident {
	if function, ok := declaration.(*ast.FuncDecl); ok && strings.HasSuffix(function.Doc.Text(), ownUseMark) {
		return []*ast.Ident{function.Name}
	}
	group, ok := declaration.(*ast.GenDecl)
	if !ok || !strings.HasSuffix(group.Doc.Text(), ownUseMark) {
		return nil
	}
	var names []*ast.Ident
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			names = append(names, spec.Name)
		case *ast.ValueSpec:
			names = append(names, spec.Names...)
		}
	}
	return names
}
