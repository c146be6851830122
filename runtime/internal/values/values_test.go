package values

import (
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/value"
)

func TestShortenCountsCharactersOfTheFirstLine(t *testing.T) {
	for text, want := range map[string]string{"éèê": "éèê", "éèêë": "éèê...", "a \nb": "a ...", "a\n": "a"} {
		if got := Shorten(text, 3); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestMapTextKeepsSecretsSecret(t *testing.T) {
	mapped := MapText(value.List(value.Path("/a"), value.List(value.String("b").Secret()), value.Int(1)), strings.ToUpper)
	if mapped.String() != `["/A", [(secret)], 1]` || mapped.Reveal().String() != `["/A", ["B"], 1]` || value.HasPath(mapped) {
		t.Errorf("got %s", mapped.Reveal())
	}
}
