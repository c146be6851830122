package varfile

import (
	"fmt"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// refusePlaceholders refuses the notes that starprov prints in the place of a value, as `output --json` does.
func (f *file) refusePlaceholders(input starlarkapi.Input, v runtime.Value) error {
	if text := v.AsString(); text == runtime.Unknown().String() || text == runtime.String("").Secret().String() {
		return f.fail(input.Origin, fmt.Sprintf("%s holds the text %s, which starprov prints in the place of a value", input.Name, text),
			"read another stack with outputs(...), or write the file with `starprov output --json --show-secrets`")
	}
	for item := range v.Items() {
		if err := f.refusePlaceholders(input, item); err != nil {
			return err
		}
	}
	return nil
}
