package rewrite

import (
	"slices"
	"strings"
	"testing"

	"go.starlark.net/syntax"
)

func parse(t *testing.T, source string) *syntax.File {
	file, err := new(syntax.FileOptions).Parse("a.star", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestOperationsBecomeHiddenCalls(t *testing.T) {
	file := parse(t, "x = f(a[1] + 2, key = b.c)")
	calls, err := File(file)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	syntax.Walk(file, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Ident); ok {
			names = append(names, name.Name)
		}
		return true
	})
	if !slices.Contains(names, Binary(syntax.PLUS)) || !slices.Contains(names, Index) {
		t.Errorf("got the names %q", names)
	}
	site := calls[Place{Line: 1, Column: 5}]
	if len(calls) != 1 || len(site.Positional) != 1 || len(site.Keywords) != 1 || site.Keywords[0].Name != "key" {
		t.Errorf("got the calls %+v", calls)
	}
}

func TestALongChainIsRefused(t *testing.T) {
	_, err := File(parse(t, "x = 1"+strings.Repeat(" + 1", MaxDepth+1)))
	if err == nil || !strings.Contains(err.Error(), "chained or nested") {
		t.Errorf("got %v", err)
	}
}
