package deferred

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

func TestFormatAgreesWithTheInterpreter(t *testing.T) {
	singles := []starlark.Value{
		starlark.String("%d é"), starlark.String(strings.Repeat("long", 40)), starlark.Bytes("b"), starlark.True, starlark.Float(1.5),
		starlark.MakeInt(0), starlark.MakeInt64(math.MinInt64), starlark.MakeUint64(math.MaxUint64), starlark.NewDict(0), starlark.Tuple{},
	}
	operands := singles
	for _, first := range singles {
		operands = append(operands, starlark.Tuple{first})
		for _, second := range singles {
			operands = append(operands, starlark.Tuple{first, second})
		}
	}
	parts := []string{"", "a", "%", "%%", "%d", "%s", "%r", "%(a)s"}
	for _, start := range parts {
		for _, end := range parts {
			for _, text := range []starlark.String{starlark.String(start + end), starlark.String("<" + start + " " + end + ">")} {
				for _, operand := range operands {
					got, want := fmt.Sprint(format(text, operand)), fmt.Sprint(starlark.Binary(syntax.PERCENT, text, operand))
					if got != want {
						t.Errorf("%s %% %s gives %s, want %s", text, operand, got, want)
					}
				}
			}
		}
	}
}
