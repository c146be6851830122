package declare

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func outputsBuiltin() eval.Builtin {
	return eval.Builtin{
		Name: "outputs", Run: declareOutputs, Yields: true,
		Doc:     "Reads the outputs of another script's state while planning, as a data source does. It takes no lock and writes nothing there.",
		Returns: "the data source `data.outputs.NAME`, whose attributes are those outputs, deferred. Secrets stay secret",
		Params: []param.Param{
			{Name: "location", Type: param.String, Required: true, Doc: "A path, or a `postgres://` or `s3://` URL, as for `state`."},
			{Name: "name", Type: param.String, Passing: param.Keyword, Immediate: true, Doc: "Its name in plans and mocks. Unless given, it is the last part of the location."},
			{Name: "passphrase", Type: param.String, Passing: param.Keyword, Doc: "That state's passphrase, if it is not `STARPROV_PASSPHRASE`."},
			dependsOnParam(),
		},
		Example: "network = outputs(\"s3://example-state/prod/network\")\n" + `output("subnet", network.subnet_id)`,
	}
}

func declareOutputs(c *eval.Call) (starlark.Value, error) {
	if err := cmp.Or(c.NotEmpty("location", "name"), c.Eval.CheckRoomForResource()); err != nil {
		return nil, err
	}
	resource := &runtime.Resource{Pos: c.Pos, Module: c.Eval.Module, Data: true, Type: program.TypeOutputs}
	resource.Name = cmp.Or(c.Text("name"), nameOfState(c.Text("location")))
	if err := checkName(c, resource.Name); err != nil {
		return nil, err
	}
	if err := c.Eval.Claim(resource.Address(), c.Pos); err != nil {
		return nil, err.(*deferred.Problem).Hint(`call outputs(...) once and pass its result on, or give each a name = "..."`) //nolint:errorlint // Claim gives no other
	}
	location, locationErr := absoluteLocation(c)
	passphrase, passphraseErr := secretArgument(c, "passphrase")
	dependsOn, dependsOnErr := c.DependsOn()
	if err := cmp.Or(locationErr, passphraseErr, dependsOnErr); err != nil {
		return nil, err
	}
	resource.Arguments = runtime.MapOf([]string{"location", "passphrase"}, []*runtime.Expr{location, passphrase})
	resource.DependsOn = dependsOn
	c.Eval.Declared.Resources = append(c.Eval.Declared.Resources, resource)
	return &outputsHandle{eval.NewHandle("resource", resource.Address()), resource}, nil
}

// absoluteLocation makes a path start at the script's folder. A URL that holds a password is secret.
func absoluteLocation(c *eval.Call) (*runtime.Expr, error) {
	dir := c.Eval.Project.Files.Dir
	resolve := func(_ *deferred.Engine, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		text, isText := starlark.AsString(args[0])
		if !isText || text == "" || strings.Contains(text, "://") {
			return args[0], nil
		}
		return deferred.Path(fsutil.Resolve(dir, text)), nil
	}
	location, err := c.Engine.Apply(deferred.Operation{Name: "outputs", Run: resolve}, starlark.Tuple{c.Argument("location")}, nil)
	if err == nil && holdsPassword().MatchString(c.Text("location")) {
		location, err = c.Eval.Secret(location)
	}
	if err != nil {
		return nil, err
	}
	return c.Engine.ToExpr(location)
}

func secretArgument(c *eval.Call, name string) (*runtime.Expr, error) {
	if c.Argument(name) == nil {
		return nil, nil
	}
	hidden, err := c.Eval.Secret(c.Argument(name))
	if err != nil {
		return nil, err
	}
	return c.Engine.ToExpr(hidden)
}

var (
	holdsPassword = lazyre.New(`://[^/]*:.*@|[?&]password=`)
	plainName     = lazyre.New(`^\w[\w.-]*$`)
)

// nameOfState returns what tells a state from its neighbours, or "state". location is empty if it is not known.
func nameOfState(location string) string {
	location = filepath.ToSlash(location)
	name := strings.TrimSuffix(path.Base(strings.TrimSuffix(location, "/"+comm.OwnFolder+"/main.db")), ".db")
	if strings.Contains(location, "://") {
		name = ""
		if parsed, err := url.Parse(location); err == nil {
			name = cmp.Or(parsed.Query().Get("state"), path.Base(parsed.Path))
		}
	}
	if !plainName().MatchString(name) {
		return "state"
	}
	return name
}

// outputsHandle has no attribute of its own, so an output may have any name.
type outputsHandle struct {
	eval.Handle
	resource *runtime.Resource
}

func (h *outputsHandle) Declaration() runtime.Declaration { return h.resource }

func (h *outputsHandle) Fields() ([]string, bool) { return []string{"NAME"}, false }

func (h *outputsHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	return h.Item(engine, name)
}

func (h *outputsHandle) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	return deferred.Intern(engine, h.resource, name, func() *deferred.Value {
		return deferred.New(runtime.Attribute(engine.Pos(), h.resource, name), h.String()+"."+name, "")
	}), nil
}
