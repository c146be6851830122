package declare

import (
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// readBatchSizes reads a batch that is a percentage, or a list of counts and percentages.
func readBatchSizes(c *eval.Call) (first *program.BatchSize, err error) {
	batch, err := c.Known("batch")
	if err != nil {
		return nil, err
	}
	sizes := []runtime.Value{batch}
	if _, isText := c.Argument("batch").(starlark.String); !isText {
		sizes = slices.Collect(batch.Items())
	}
	for _, size := range slices.Backward(sizes) {
		first = &program.BatchSize{Next: first}
		digits, isPercent := strings.CutSuffix(size.AsString(), "%")
		if size.Kind() == runtime.KindInt && size.AsInt().BitLen() < 32 {
			first.Count = int(size.AsInt().Int64())
		} else if isPercent {
			first.Percent, _ = strconv.Atoi(digits)
		}
		if first.Count < 1 && (first.Percent < 1 || first.Percent > 100) {
			return nil, c.Errorf("batch", "%s is not the size of a batch", size).Hint(`write a count from 1 up, or a whole percentage from "1%" to "100%"`)
		}
	}
	return first, c.NotEmpty("batch")
}
