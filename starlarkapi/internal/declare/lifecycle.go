package declare

import (
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"github.com/starprov/starprov/runtime"
)

// lifecycleFields checks the dict `lifecycle` as if it were a call.
var lifecycleFields = &eval.Builtin{Name: "instance", Params: []param.Param{
	{Name: "prevent_destroy", Type: param.Bool, Passing: param.Keyword, Immediate: true},
	{Name: "create_before_destroy", Type: param.Bool, Passing: param.Keyword, Immediate: true},
	{Name: "ignore_changes", Type: param.Strings, Passing: param.Keyword, Doc: `Names of arguments, dotted paths into them, or "*".`},
	{Name: "import_id", Type: param.String, Passing: param.Keyword, Doc: "The id of an existing object."},
	{Name: "claims", Type: param.List, Passing: param.Keyword, Doc: "Values that no other resource may claim."},
}}

func readLifecycle(c *eval.Call, lifecycle *runtime.Lifecycle) error {
	if c.Argument("lifecycle") == nil {
		return nil
	}
	fields, err := c.NamedValues("lifecycle")
	if err != nil {
		return err
	}
	inner, err := c.BindInner(lifecycleFields, "lifecycle", c.PosOf("lifecycle"), fields)
	if err != nil {
		return err
	}
	lifecycle.PreventDestroy, lifecycle.CreateBeforeDestroy = inner.Flag("prevent_destroy"), inner.Flag("create_before_destroy")
	ignored, err := inner.Known("ignore_changes")
	if err != nil {
		return err
	}
	for name := range ignored.Items() {
		lifecycle.IgnoreChanges = append(lifecycle.IgnoreChanges, name.AsString())
	}
	lifecycle.ImportID, err = inner.Expr("import_id")
	if err != nil {
		return err
	}
	lifecycle.Claims, err = inner.Expr("claims")
	return err
}
