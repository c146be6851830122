package deferred

import (
	"strings"
	"testing"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
)

// execute runs a script in which ip is a string that is not known yet.
func execute(t *testing.T, script string) (globals starlark.StringDict, err error) {
	file, err := (&syntax.FileOptions{TopLevelControl: true}).Parse("a.star", script, 0)
	if err != nil {
		t.Fatal(err)
	}
	ip := New(runtime.Attribute(runtime.Pos{}, &runtime.Resource{Type: "box", Name: "a"}, "ip"), "box.a.ip", "string")
	unit, err := Compile(file, starlark.StringDict{"ip": ip})
	if err != nil {
		t.Fatal(err)
	}
	engine := NewEngine(t.Context(), nil)
	err = engine.Run(func() error {
		globals, err = unit.Execute(engine)
		return err
	})
	return globals, err
}

func TestOnlyWhatReadsAnUnknownValueWaits(t *testing.T) {
	globals, err := execute(t, "a = ip + ':80'\nb = ip + ':80'\ncount = len([ip, ip])\nnone = ip == None")
	if err != nil {
		t.Fatal(err)
	}
	if later, ok := globals["a"].(*Value); !ok || later.Kind() != "string" || globals["b"] != globals["a"] {
		t.Errorf("want one deferred string, got %v and %v", globals["a"], globals["b"])
	}
	if globals["count"].String() != "2" || globals["none"] != starlark.False {
		t.Errorf("got %v and %v", globals["count"], globals["none"])
	}
}

func TestABranchCannotWait(t *testing.T) {
	_, err := execute(t, "if ip.startswith('10.'):\n    pass")
	if err == nil || !strings.Contains(err.Error(), "a.star:1:") || !strings.Contains(err.Error(), "box.a.ip") {
		t.Errorf("got %v", err)
	}
}
