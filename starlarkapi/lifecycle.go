package starlarkapi

import (
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// lifecycleFields checks the dict `lifecycle` as if it were a call.
var lifecycleFields = &function{name: "lifecycle", builtin: &Builtin{Name: "instance", Params: []Param{
	{Name: "prevent_destroy", Type: TypeBool, Passing: Keyword, Immediate: true},
	{Name: "create_before_destroy", Type: TypeBool, Passing: Keyword, Immediate: true},
	{Name: "ignore_changes", Type: typeStrings, Passing: Keyword, Doc: `Names of arguments, dotted paths into them, or "*".`},
	{Name: "import_id", Type: TypeString, Passing: Keyword, Doc: "The id of an existing object."},
	{Name: "claims", Type: TypeList, Passing: Keyword, Doc: "Values that no other resource may claim."},
}}}

func (c *Call) readLifecycle(lifecycle *runtime.Lifecycle) error {
	if c.Argument("lifecycle") == nil {
		return nil
	}
	fields, err := c.namedValues("lifecycle")
	if err != nil {
		return err
	}
	inner := &Call{function: lifecycleFields, engine: c.engine, e: c.e, pos: c.posOf("lifecycle"), kwargs: fields}
	if err := inner.bind(); err != nil {
		return err
	}
	lifecycle.PreventDestroy, lifecycle.CreateBeforeDestroy = inner.flag("prevent_destroy"), inner.flag("create_before_destroy")
	ignored, err := inner.Known("ignore_changes")
	if err != nil {
		return err
	}
	for name := range ignored.Items() {
		lifecycle.IgnoreChanges = append(lifecycle.IgnoreChanges, name.AsString())
	}
	if lifecycle.ImportID, err = inner.Expr("import_id"); err != nil {
		return err
	}
	lifecycle.Claims, err = inner.Expr("claims")
	return err
}

// namedValues returns the entries of a dict or struct argument, whose keys must be known strings.
func (c *Call) namedValues(name string) ([]starlark.Tuple, error) {
	argument := c.Argument(name)
	if argument == nil {
		return nil, nil
	}
	argument, err := deferred.Known(argument, "the "+name+" of "+c.function.name)
	if err != nil {
		return nil, c.place(name, err)
	}
	fields, ok := fieldsOf(argument)
	if !ok {
		return nil, c.errorf(name, "the keys of %s must be strings", name).Hint("put them in quotes")
	}
	return fields, nil
}

// fieldsOf returns the entries of a struct, or of a dict whose keys are strings.
func fieldsOf(v starlark.Value) (fields []starlark.Tuple, ok bool) {
	switch v := v.(type) {
	case *starlark.Dict:
		fields = v.Items()
		return fields, !slices.ContainsFunc(fields, func(field starlark.Tuple) bool { return field[0].Type() != "string" })
	case *starlarkstruct.Struct:
		for _, name := range v.AttrNames() {
			value, _ := v.Attr(name)
			fields = append(fields, starlark.Tuple{starlark.String(name), value})
		}
		return fields, true
	}
	return nil, false
}
