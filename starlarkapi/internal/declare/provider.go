package declare

import (
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func providerBuiltins() []eval.Builtin {
	taken := param.Param{Name: "arguments", Type: param.Dict, Passing: param.Keyword, Default: "{}", Doc: "Arguments whose names Starlark or this function has taken."}
	params := append(resourceParams(), taken, param.Param{Name: "values", Passing: param.RestKeywords, Doc: "The arguments of its schema. A nested block is a dict, or a list of dicts."})
	const aws = "aws = provider(\"hashicorp/aws\", region = \"eu-west-1\")\n"
	return []eval.Builtin{{
		Name: "provider", Returns: "a provider `p`, which has `p.<type>(...)`, `p.data.<type>(...)` and `p.functions.<name>(...)`", Run: declareProvider,
		Doc: "Configures a Terraform or OpenTofu provider. Its configuration may hold values that are not known yet.",
		Params: []param.Param{
			{Name: "source", Type: param.String, Required: true, Immediate: true, Doc: "As in Terraform: `\"hashicorp/aws\"`."},
			{Name: "version", Type: param.String, Immediate: true, Doc: "A version constraint, such as `\"~> 5.0\"`."},
			{Name: "alias", Type: param.String, Immediate: true, Doc: "Tells apart several configurations of one provider."},
			{Name: "type_prefix", Type: param.String, Passing: param.Keyword, Immediate: true, Doc: "What its types' names have before `_`, if not the last word of `source`. With `\"\"` you write them whole."},
			dependsOnParam(), taken,
			{Name: "config", Passing: param.RestKeywords, Doc: "The provider's own settings."},
		},
		Example: strings.TrimSpace(aws),
	}, {
		Name: "provider.resource", Method: true, Params: params, Run: declareProvided,
		Doc:     "Declares a resource of a provider. Write its type, less the provider's prefix, in place of `resource`: `aws.instance(\"web\")` is `aws_instance.web`.",
		Returns: "a resource with the attributes of its schema; `r[\"name\"]` reads one whose name is taken",
		Example: aws + `web = aws.instance("web", ami = "ami-0abc", instance_type = "t3.micro",` + "\n" + `    connection = lambda self: ssh(self.public_ip, user = "ubuntu"))`,
	}, {
		Name: "provider.data", Method: true, Params: params, Run: declareProvided,
		Doc:     "Reads a data source of a provider: `aws.data.ami(\"base\")` is `data.aws_ami.base`.",
		Returns: "a resource with the attributes of its schema",
		Example: aws + `base = aws.data.ami("base", most_recent = True, owners = ["amazon"])`,
	}, providerFunctionBuiltin()}
}

type providerHandle struct {
	eval.Handle
	config *runtime.ProviderConfig
	// given is all that the script said of it, or nil if it is only implied.
	given      *deferred.Snapshot
	typePrefix string
	data       bool
}

// typeHandle is the receiver of p.<type> and p.data.<type>.
type typeHandle struct {
	*providerHandle
	resourceType string
}

func (h *providerHandle) Fields() ([]string, bool) { return nil, false }

func (h *providerHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	if name == "data" && !h.data {
		return &providerHandle{Handle: eval.NewHandle("provider", h.String()+".data"), config: h.config, typePrefix: h.typePrefix, data: true}, nil
	}
	if name == functionsField && !h.data {
		return &functionsHandle{eval.NewHandle("provider", h.String()+"."+name), h}, nil
	}
	return h.Item(engine, name)
}

func (h *providerHandle) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	method := "provider.resource"
	if h.data {
		method = "provider.data"
	}
	resourceType := name
	if h.typePrefix != "" && name != h.typePrefix { // as in http.data.http
		resourceType = h.typePrefix + "_" + name
	}
	return eval.Of(engine.Thread).Project.Method(method, resourceType, typeHandle{h, resourceType}), nil
}

// providers holds those that one evaluation has configured.
type providers struct{ byKey map[string]*providerHandle }

func providerKey(source, alias string) string { return strings.ToLower(source) + " " + alias }

func findProvider(e *eval.Evaluation, key string) *providerHandle {
	for ; e != nil; e = e.Parent {
		if found := eval.Local[providers](e).byKey[key]; found != nil {
			return found
		}
	}
	return nil
}

func newProviderHandle(config *runtime.ProviderConfig, given *deferred.Snapshot) *providerHandle {
	return &providerHandle{
		Handle:     eval.NewHandle("provider", "provider("+starlark.String(config.Source).String()+")"),
		config:     config,
		given:      given,
		typePrefix: strings.TrimSuffix(strings.ToLower(path.Base(config.Source)), "-beta"),
	}
}

func addProvider(e *eval.Evaluation, config *runtime.ProviderConfig, given *deferred.Snapshot) *providerHandle {
	h := newProviderHandle(config, given)
	known := eval.Local[providers](e)
	if known.byKey == nil {
		known.byKey = map[string]*providerHandle{}
	}
	known.byKey[providerKey(config.Source, config.Alias)] = h
	e.Declared.Providers = append(e.Declared.Providers, config)
	return h
}

// impliedProvider returns the provider of a builtin that needs no provider(...).
func impliedProvider(e *eval.Evaluation, source string, pos runtime.Pos) *runtime.ProviderConfig {
	if found := findProvider(e, providerKey(source, "")); found != nil {
		return found.config
	}
	return addProvider(e, &runtime.ProviderConfig{Pos: pos, Source: source, Config: runtime.MapOf(nil, nil)}, nil).config
}

func declareProvider(c *eval.Call) (_ starlark.Value, err error) {
	if err := c.NotEmpty("source"); err != nil {
		return nil, err
	}
	config := &runtime.ProviderConfig{Pos: c.Pos, Source: c.Text("source"), Version: c.Text("version"), Alias: c.Text("alias")}
	config.Config, config.ArgumentPos, err = providerArguments(c)
	if err != nil {
		return nil, err
	}
	config.DependsOn, err = c.DependsOn()
	if err != nil {
		return nil, err
	}
	all := starlark.Tuple{starlark.String(config.Version), eval.DictOf(c.Keywords)}
	for _, name := range []string{"type_prefix", "depends_on", "arguments"} {
		if argument := c.Argument(name); argument != nil {
			all = append(all, argument)
		}
	}
	given, err := c.Engine.Snapshot(all)
	if err != nil {
		return nil, err
	}
	first := findProvider(c.Eval, providerKey(config.Source, config.Alias))
	switch {
	case first == nil:
		h := addProvider(c.Eval, config, &given)
		if c.Argument("type_prefix") != nil {
			h.typePrefix = strings.TrimSuffix(c.Text("type_prefix"), "_")
		}
		return h, nil
	case first.given != nil && first.given.Equal(given):
		return first, nil
	case first.given == nil && isUnconfigured(first.config) && isUnconfigured(config) && len(all) == 2 && config.Version == "":
		return first, nil // a builtin has implied the same
	}
	return nil, c.Errorf("", "%s is configured twice, in different ways", config.Source).Note(first.config.Pos, "first configured here").
		Hint(`give one of them an alias, as in alias = "west", or pass the first one around`)
}

func declareProvided(c *eval.Call) (_ starlark.Value, err error) {
	of := c.Receiver.(typeHandle)
	resource := &runtime.Resource{Type: of.resourceType, Name: c.Text("name"), Data: of.data, Provider: of.config}
	resource.Arguments, resource.ArgumentPos, err = providerArguments(c)
	if err != nil {
		return nil, err
	}
	return declareResource(c, resource, nil)
}

// providerArguments returns the other keywords together with the dict `arguments`, and their places.
func providerArguments(c *eval.Call) (*runtime.Expr, map[string]runtime.Pos, error) {
	taken, err := c.NamedValues("arguments")
	if err != nil {
		return nil, nil, err
	}
	places := make(map[string]runtime.Pos, len(c.Keywords)+len(taken))
	for _, keyword := range c.Keywords {
		name := string(keyword[0].(starlark.String))
		places[name] = c.PosOf(name)
	}
	for _, field := range taken {
		name := string(field[0].(starlark.String))
		if _, twice := places[name]; twice {
			return nil, nil, c.Errorf(name, "%s is given twice", name).Hint("remove it here or from `arguments`")
		}
		places[name] = c.PosOf("arguments")
	}
	arguments, err := c.MapOf(slices.Concat(c.Keywords, taken))
	return arguments, places, err
}

func isUnconfigured(config *runtime.ProviderConfig) bool {
	settings, isConstant := config.Config.Constant()
	return isConstant && settings.Len() == 0
}
