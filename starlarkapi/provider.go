package starlarkapi

import (
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func providerBuiltins() []Builtin {
	taken := Param{Name: "arguments", Type: TypeDict, Passing: Keyword, Default: "{}", Doc: "Arguments whose names Starlark or this function has taken."}
	params := append(resourceParams(), taken, Param{Name: "values", Passing: RestKeywords, Doc: "The arguments of its schema. A nested block is a dict, or a list of dicts."})
	const aws = "aws = provider(\"hashicorp/aws\", region = \"eu-west-1\")\n"
	return []Builtin{{
		Name: "provider", Returns: "a provider `p`, which has `p.<type>(...)` and `p.data.<type>(...)`", Run: declareProvider,
		Doc: "Configures a Terraform or OpenTofu provider. Its configuration may hold values that are not known yet.",
		Params: []Param{
			{Name: "source", Type: TypeString, Required: true, Immediate: true, Doc: "As in Terraform: `\"hashicorp/aws\"`."},
			{Name: "version", Type: TypeString, Immediate: true, Doc: "A version constraint, such as `\"~> 5.0\"`."},
			{Name: "alias", Type: TypeString, Immediate: true, Doc: "Tells apart several configurations of one provider."},
			dependsOnParam(), taken,
			{Name: "config", Passing: RestKeywords, Doc: "The provider's own settings."},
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
	}}
}

type providerHandle struct {
	handle
	config *runtime.ProviderConfig
	// given is all that the script said of it, or nil if it is only implied.
	given *deferred.Snapshot
	data  bool
}

// typeHandle is the receiver of p.<type> and p.data.<type>.
type typeHandle struct {
	*providerHandle
	resourceType string
}

func (h *providerHandle) Fields() ([]string, bool) { return nil, false }

func (h *providerHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	if name == "data" && !h.data {
		return &providerHandle{handle: handle{"provider", h.label + ".data"}, config: h.config, data: true}, nil
	}
	return h.Item(engine, name)
}

func (h *providerHandle) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	method, resourceType := "provider.resource", strings.TrimSuffix(strings.ToLower(path.Base(h.config.Source)), "-beta")
	if h.data {
		method = "provider.data"
	}
	if name != resourceType { // as in http.data.http
		resourceType += "_" + name
	}
	return &function{builtin: evaluationOf(engine.Thread).language.methods[method], name: resourceType, receiver: typeHandle{h, resourceType}}, nil
}

func providerKey(source, alias string) string { return strings.ToLower(source) + " " + alias }

func (e *evaluation) findProvider(key string) *providerHandle {
	for ; e != nil; e = e.parent {
		if found := e.providers[key]; found != nil {
			return found
		}
	}
	return nil
}

func (e *evaluation) addProvider(config *runtime.ProviderConfig, given *deferred.Snapshot) *providerHandle {
	h := &providerHandle{handle: handle{"provider", "provider(" + starlark.String(config.Source).String() + ")"}, config: config, given: given}
	e.providers[providerKey(config.Source, config.Alias)] = h
	e.declared.Providers = append(e.declared.Providers, config)
	return h
}

// impliedProvider returns the provider of a builtin that needs no provider(...).
func (e *evaluation) impliedProvider(source string, pos runtime.Pos) *runtime.ProviderConfig {
	if found := e.findProvider(providerKey(source, "")); found != nil {
		return found.config
	}
	return e.addProvider(&runtime.ProviderConfig{Pos: pos, Source: source, Config: runtime.MapOf(nil, nil)}, nil).config
}

func declareProvider(c *Call) (_ starlark.Value, err error) {
	if err := c.notEmpty("source"); err != nil {
		return nil, err
	}
	config := &runtime.ProviderConfig{Pos: c.pos, Source: c.text("source"), Version: c.text("version"), Alias: c.text("alias")}
	if config.Config, config.ArgumentPos, err = c.providerArguments(); err != nil {
		return nil, err
	}
	if config.DependsOn, err = c.dependsOn(); err != nil {
		return nil, err
	}
	all := starlark.Tuple{starlark.String(config.Version), dictOf(c.keywords)}
	for _, name := range []string{"depends_on", "arguments"} {
		if argument := c.Argument(name); argument != nil {
			all = append(all, argument)
		}
	}
	given, err := c.engine.Snapshot(all)
	if err != nil {
		return nil, err
	}
	first := c.e.findProvider(providerKey(config.Source, config.Alias))
	switch {
	case first == nil:
		return c.e.addProvider(config, &given), nil
	case first.given != nil && first.given.Equal(given):
		return first, nil
	}
	return nil, c.errorf("", "%s is configured twice, in different ways", config.Source).Note(first.config.Pos, "first configured here").
		Hint(`give one of them an alias, as in alias = "west", or pass the first one around`)
}

func declareProvided(c *Call) (_ starlark.Value, err error) {
	of := c.function.receiver.(typeHandle)
	resource := &runtime.Resource{Type: of.resourceType, Name: c.text("name"), Data: of.data, Provider: of.config}
	if resource.Arguments, resource.ArgumentPos, err = c.providerArguments(); err != nil {
		return nil, err
	}
	return c.declareResource(resource, nil)
}

// providerArguments returns the other keywords together with the dict `arguments`, and their places.
func (c *Call) providerArguments() (*runtime.Expr, map[string]runtime.Pos, error) {
	taken, err := c.namedValues("arguments")
	if err != nil {
		return nil, nil, err
	}
	places := make(map[string]runtime.Pos, len(c.keywords)+len(taken))
	for _, keyword := range c.keywords {
		name := string(keyword[0].(starlark.String))
		places[name] = c.posOf(name)
	}
	for _, field := range taken {
		name := string(field[0].(starlark.String))
		if _, twice := places[name]; twice {
			return nil, nil, c.errorf(name, "%s is given twice", name).Hint("remove it here or from `arguments`")
		}
		places[name] = c.posOf("arguments")
	}
	arguments, err := c.mapOf(slices.Concat(c.keywords, taken))
	return arguments, places, err
}
