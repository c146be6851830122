package declare

import (
	"cmp"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
)

func stateBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "state", Run: declareState,
		Doc: "Says where state lives, and who may read it. Call it once, near the top of the script.",
		Params: []param.Param{
			{Name: "location", Type: param.String, Doc: "A path, or a `postgres://` or `s3://` URL. Without it, state stays under `.starprov/`."},
			{Name: "recipients", Type: param.Strings, Default: "[]", Doc: "The age recipients that it is encrypted to."},
		},
		Example: `state("s3://example-state/web")`,
	}}
}

func declareState(c *eval.Call) (starlark.Value, error) {
	if c.Eval.Late {
		return nil, c.Errorf("", "a late module cannot say where state lives").Hint("call state(...) at the top of the script").Fatal()
	}
	where, whereErr := c.Constant("location", true)
	recipients, recipientsErr := c.Constant("recipients", true)
	if err := cmp.Or(whereErr, recipientsErr, c.NotEmpty("location"), c.Eval.Claim("state(...)", c.Pos)); err != nil {
		return nil, err
	}
	settings := &runtime.StateSettings{Pos: c.Pos, Location: where.AsString()}
	if settings.Location != "" && !strings.Contains(settings.Location, "://") {
		settings.Location = fsutil.Resolve(c.Eval.Project.Files.Dir, settings.Location)
	}
	for recipient := range recipients.Items() {
		settings.Recipients = append(settings.Recipients, recipient.AsString())
	}
	return starlark.None, c.Eval.SetState(settings)
}
