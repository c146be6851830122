package eval

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Input is a value given for a variable. Package starlarkapi describes the fields.
type Input struct {
	Name     string
	Value    runtime.Value
	Text     bool
	Origin   runtime.Pos
	Optional bool

	Encrypted  bool
	MissingKey *runtime.Diagnostic
}

// IsFor reports whether the input gives a value to the named variable.
func (input Input) IsFor(variable string) bool {
	return input.Name == variable || (input.Optional || input.Text) && input.Name == strings.ToUpper(variable)
}

// Inputs matches the values that were given with the variables that are declared.
type Inputs struct {
	given    []Input
	used     []bool
	declared []string
}

// NewInputs returns inputs of which none has been taken.
func NewInputs(given []Input) *Inputs {
	return &Inputs{given: given, used: make([]bool, len(given))}
}

// Take notes that the script declares a variable, and returns the last input for it.
func (in *Inputs) Take(name string) (last Input, found bool) {
	in.declared = append(in.declared, name)
	for i, input := range in.given {
		if input.IsFor(name) {
			last = input
			found = true
			in.used[i] = true
		}
	}
	return last, found
}

// UnopenedAfter returns the last file that could not be opened, unless a later input is for the variable.
func (in *Inputs) UnopenedAfter(name string) (file Input, found bool) {
	for _, input := range slices.Backward(in.given) {
		if input.IsFor(name) {
			break
		}
		if input.Name == "" && input.MissingKey != nil {
			return input, true
		}
	}
	return Input{}, false
}

// CheckAllUsed refuses each input that no variable took, unless it is optional.
func (in *Inputs) CheckAllUsed() error {
	names := slices.Sorted(slices.Values(in.declared))
	var problems []error
	for i, input := range in.given {
		if !in.used[i] && !input.Optional {
			problems = append(problems, deferred.Errorf("the script has no variable %s", input.Name).At(input.Origin).
				Hint("it has "+cmp.Or(strings.Join(names, ", "), "none; declare one with var(name)")).Hint(runtime.DidYouMean(input.Name, names)))
		}
	}
	return errors.Join(problems...)
}
