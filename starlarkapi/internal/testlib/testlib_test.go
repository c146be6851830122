package testlib

import (
	"fmt"
	"strings"
	"testing"

	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/evaltest"
)

func TestEachTestPassesOrFailsAlone(t *testing.T) {
	f := evaltest.New(t, declare.Resources{}, declare.Values{}, Family{})
	f.File("main.star", `output("id", null_resource("a").id)`)
	tests, err := LoadTests(t.Context(), f.File("a_test.star", `
shared = []
def test_mock():
    assert.eq(plan("main.star", mocks = {"*.a": {"id": "7"}}).outputs["id"], "7")
def test_differs():
    assert.eq(1, 2)
def test_no_mock():
    assert.eq(plan("main.star").outputs["id"], "7")
def test_changes_a_global():
    shared.append(1)
`), f.Options)
	want := []string{"test_mock <nil>", "the values differ", "not known until apply", "frozen"}
	if err != nil || len(tests) != len(want) {
		t.Fatalf("got %d tests: %v", len(tests), err)
	}
	for i, test := range tests {
		if got := fmt.Sprintf("%s %v", test.Name, test.Run(t.Context())); !strings.Contains(got, want[i]) {
			t.Errorf("want %q in: %s", want[i], got)
		}
	}
}

func TestOnlyTestFilesHaveTheseBuiltins(t *testing.T) {
	evaltest.New(t, Family{}).Fails("assert.eq(1, 1)", "assert")
}
