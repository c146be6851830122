package modulerun

import (
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime/value"
)

func TestEachWarningIsShownOnce(t *testing.T) {
	t.Parallel()
	old := value.Map(value.Field{Key: "msg", Value: value.String("old")})
	returned := value.Map(
		value.Field{Key: "warnings", Value: value.List(value.String("odd"))},
		value.Field{Key: "deprecations", Value: value.List(old, old)},
	)
	if got := warningsOf(returned); !slices.Equal(got, []string{"odd", "old"}) {
		t.Errorf("got %q", got)
	}
}
