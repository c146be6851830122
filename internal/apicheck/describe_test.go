package apicheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

const sampleTypes = `
type Kind int
type Value struct {
	Kind Kind ` + "`json:\"kind\"`" + `
	n    int
}
func (Value) Equal(other Value) bool { return false }
func (*Value) Set(parts ...string) {}
type Store interface{ Get(key string) Value }
`

const sampleRest = `
const Text Kind = 1
var Empty Value
func Open(path string) (Store, error) { return nil, nil }
`

func TestBreakingChanges(t *testing.T) {
	released := Describe("m", []*types.Package{compile(t, "m/front", sampleTypes+sampleRest, nil)}, nil)
	for _, c := range []struct{ name, old, new, broken string }{
		{"function removed", "func Open", "func open", "front.Open func(string) (front.Store, error)"},
		{"parameter changed", "path string", "path []byte", "front.Open func(string) (front.Store, error)"},
		{"variable retyped", "Empty Value", "Empty *Value", "front.Empty var front.Value"},
		{"constant changed", "Kind = 1", "Kind = 2", "front.Text const front.Kind = 1"},
		{"underlying type changed", "Kind int", "Kind uint", "front.Kind type int"},
		{"field removed", "Kind Kind", "kind Kind", "front.Value.Kind field front.Kind `json:\"kind\"`"},
		{"tag changed", `"kind"`, `"type"`, "front.Value.Kind field front.Kind `json:\"kind\"`"},
		{"method removed", ") Equal", ") equal", "front.Value.Equal method func(front.Value) bool"},
		{"receiver becomes a pointer", "(Value) Equal", "(*Value) Equal", "front.Value.Equal method func(front.Value) bool"},
		{"no longer variadic", "...string", "[]string", "front.Value.Set pointer method func(...string)"},
		{"interface gains a method", "Value }", "Value; Close() }", "front.Store type interface{Get(string) front.Value}"},
		{"interface is sealed", "Value }", "Value; sealed() }", "front.Store type interface{Get(string) front.Value}"},
		{"no longer comparable", "n    int", "n []int", "front.Value comparable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			change := func(source string) string { return strings.Replace(source, c.old, c.new, 1) }
			inPlace := []*types.Package{compile(t, "m/front", change(sampleTypes+sampleRest), nil)}
			behindAliases := split(t, "m/internal/inner", change(sampleTypes), change(sampleRest))[:1]
			for _, packages := range [][]*types.Package{inPlace, behindAliases} {
				if broken := Missing(released, Describe("m", packages, released)); !slices.Equal(broken, []string{c.broken}) {
					t.Errorf("broken: %q, want %q", broken, c.broken)
				}
			}
		})
	}
}

func TestAdditions(t *testing.T) {
	released := Describe("m", []*types.Package{compile(t, "m/front", sampleTypes+sampleRest, nil)}, nil)
	const leak = "type Digest struct{ Sum string }\nfunc (Value) Digest() Digest { return Digest{} }\n"
	for _, c := range []struct {
		name     string
		packages []*types.Package
		added    []string
	}{
		{"a move to an internal package", split(t, "m/internal/inner", sampleTypes, sampleRest)[:1], nil},
		{"a move to a public package", split(t, "m/a", sampleTypes, sampleRest),
			[]string{"a.Kind alias front.Kind", "a.Store alias front.Store", "a.Value alias front.Value"}},
		{"what an alias publishes", split(t, "m/internal/inner", sampleTypes+leak, sampleRest)[:1], []string{
			"front.Value.Digest method func() internal/inner.Digest",
			"internal/inner.Digest comparable",
			"internal/inner.Digest type struct",
			"internal/inner.Digest.Sum field string",
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			current := Describe("m", c.packages, released)
			if broken := Missing(released, current); len(broken) > 0 {
				t.Errorf("broken: %q", broken)
			}
			if added := Missing(current, released); !slices.Equal(added, c.added) {
				t.Errorf("added: %q, want %q", added, c.added)
			}
		})
	}
}

// split returns m/front, which has aliases of the sample's types, and the package that defines them.
func split(t *testing.T, path, definitions, rest string) []*types.Package {
	inner := compile(t, path, definitions, nil)
	aliases := `import inner "` + path + `"; type (Kind = inner.Kind; Value = inner.Value; Store = inner.Store)`
	return []*types.Package{compile(t, "m/front", aliases+rest, inner), inner}
}

type onlyImport struct{ pkg *types.Package }

func (i onlyImport) Import(string) (*types.Package, error) { return i.pkg, nil }

func compile(t *testing.T, path, source string, imported *types.Package) *types.Package {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, "package p\n"+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	config := types.Config{Importer: onlyImport{imported}}
	pkg, err := config.Check(path, files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}
