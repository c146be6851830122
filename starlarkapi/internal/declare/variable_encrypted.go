package declare

import (
	"fmt"
	"strconv"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// takeInput returns the input that counts for v. A file that could not be opened is taken to set a variable that
// is secret or has no other value. Whether it sets any other cannot be told, so the program must not run.
func takeInput(c *eval.Call, v *declaredVariable) (input eval.Input, given bool, err error) {
	input, given = c.Eval.Inputs.Take(v.Name)
	file, found := c.Eval.Inputs.UnopenedAfter(v.Name)
	switch {
	case !found:
		return input, given, nil
	case v.Secret || !given && !v.hasDefault:
		return file, true, nil
	}
	missing := *file.MissingKey
	missing.Notes = []runtime.Note{{Pos: c.Pos, Text: "it may set " + v.Name}}
	return input, given, c.Eval.GoOnWithout(&missing)
}

// encryptedResult returns what a script gets for an encrypted input, and declares its secrets as variables.
func (v *declaredVariable) encryptedResult(c *eval.Call, input eval.Input) (starlark.Value, error) {
	if input.Value.Kind() == runtime.KindUnknown {
		return c.Eval.Locked(input.MissingKey, v.kind), nil
	}
	value, err := v.read(input)
	if err != nil {
		return nil, err
	}
	if v.Secret && !value.IsNull() {
		value = value.Secret()
	}
	result, err := withSecretParts(c, v.Name, value, input.MissingKey)
	if err != nil {
		return nil, err
	}
	if !value.IsSecret() {
		v.Value = value
		c.Eval.Variables = append(c.Eval.Variables, v.Variable)
	}
	return result, c.Engine.Freeze(result)
}

// withSecretParts converts a value. Each secret part gets a name that starts with the variable's.
func withSecretParts(c *eval.Call, name string, value runtime.Value, missing *runtime.Diagnostic) (starlark.Value, error) {
	switch {
	case value.IsSecret() && !value.IsKnown():
		return c.Eval.Locked(missing, ""), nil
	case value.IsSecret():
		read := c.Eval.Decrypted(name, c.Pos, value.Reveal())
		return read(), nil
	case !value.HasSecret():
		return deferred.FromValue(value), nil
	case value.Kind() == runtime.KindList:
		items := make([]starlark.Value, value.Len())
		for i := range items {
			var err error
			items[i], err = withSecretParts(c, fmt.Sprintf("%s[%d]", name, i), value.Index(i), missing)
			if err != nil {
				return nil, err
			}
		}
		return starlark.NewList(items), nil
	}
	fields := starlark.NewDict(value.Len())
	for key, field := range value.Fields() {
		item, err := withSecretParts(c, name+"["+strconv.Quote(key)+"]", field, missing)
		if err != nil {
			return nil, err
		}
		if err := fields.SetKey(starlark.String(key), item); err != nil {
			return nil, err
		}
	}
	return fields, nil
}
