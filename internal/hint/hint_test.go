package hint

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestOutermostHintCounts(t *testing.T) {
	inner := fmt.Errorf("reading: %w", With(io.EOF, "inner"))
	outer := With(inner, "outer")
	if Of(nil) != "" || Of(io.EOF) != "" || Of(inner) != "inner" || Of(outer) != "outer" {
		t.Errorf("got %q, %q, %q, %q", Of(nil), Of(io.EOF), Of(inner), Of(outer))
	}
	if outer.Error() != "reading: EOF" || !errors.Is(outer, io.EOF) {
		t.Errorf("the hint changed the error: %v", outer)
	}
}

func TestWholeAddress(t *testing.T) {
	addresses := []string{"instance.web", "app/instance.web", "instance.cobweb", "instance.db:setup"}
	for name, want := range map[string]string{
		"web":               "did you mean app/instance.web?",
		"setup":             "did you mean instance.db:setup?",
		"instance.web":      "did you mean app/instance.web?",
		"instance.db:setup": "",
		"eb":                "",
	} {
		if got := WholeAddress(name, addresses); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
