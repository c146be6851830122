// Package terraform makes a Program's declarations of a Terraform module.
//
// Each expression is computed as far as the script's evaluation can, which decides what instances there are,
// and becomes an expression of the runtime that reads only the attributes that it names. A block whose count
// or for_each cannot be decided so becomes a late module, which gives its instances no prefix.
package terraform

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
	"github.com/starprov/starprov/starlarkapi/internal/source"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/functions"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// Family is the family of builtins that run Terraform's modules.
type Family struct{}

// Group implements [eval.Family].
func (Family) Group() string { return "Terraform's modules" }

// Builtins implements [eval.Family].
func (Family) Builtins() []eval.Builtin {
	const project = "project = terraform_module(\"\", \".\")\n"
	return []eval.Builtin{{
		Name: "terraform_module", Yields: true, Run: declareModule,
		Doc:     "Runs a Terraform module as it is. Its resources get the addresses that `starprov state import` gives them.",
		Returns: "a module, whose attributes are its outputs; `m[\"name\"]` reads one whose name is taken",
		Params: []param.Param{
			{Name: "name", Type: param.String, Required: true, Immediate: true, Doc: "What its addresses start with. With `\"\"` they have no prefix, and its `terraform.tfvars` and `*.auto.tfvars` are read."},
			{Name: "source", Type: param.String, Required: true, Immediate: true, Doc: "A folder such as `\"./network\"`, from the calling file's; a git URL; or an address in a registry."},
			{Name: "inputs", Type: param.Dict, Default: "{}", Doc: "The values of its variables."},
			{Name: "version", Type: param.String, Immediate: true, Doc: "A version constraint, for a module in a registry."},
			{Name: "providers", Type: param.List | param.Dict, Default: "[]", Doc: "The providers that it uses: a list, or a dict by the names that it has for them, such as `\"aws.west\"`. Any other is the script's, or one with no settings."},
			{Name: "depends_on", Type: param.Waits, Passing: param.Keyword, Default: "[]", Doc: "What all its resources wait for. It needs a name."},
			{Name: "workspace", Type: param.String, Passing: param.Keyword, Immediate: true, Default: `"default"`, Doc: "The value of `terraform.workspace`."},
		},
		Example: "network = terraform_module(\"network\", \"./network\", inputs = {\"cidr\": \"10.0.0.0/16\"})\n" + `output("subnets", network.subnets)`,
	}, {
		Name: "terraform_module.resource", Method: true, Run: findResource,
		Doc:     "Gives one of the module's resources, to provision, read or wait for.",
		Returns: "a resource, whose connection is its `connection` block",
		Params:  []param.Param{{Name: "address", Type: param.String, Required: true, Immediate: true, Doc: "As Terraform writes it: `\"module.app.aws_instance.web[0]\"`."}},
		Example: project + `project.resource("terraform_data.build").provision("report", [local_exec("echo built")])`,
	}, {
		Name: "terraform_module.provider", Method: true, Run: findProvider,
		Doc:     "Gives a provider as the module configures it, to declare more resources with.",
		Returns: "a provider",
		Params:  []param.Param{{Name: "name", Type: param.String, Required: true, Immediate: true, Doc: "As the module writes it: `\"aws\"` or `\"aws.west\"`."}},
		Example: project + `project.provider("random").pet("name")`,
	}}
}

func declareModule(c *eval.Call) (starlark.Value, error) {
	if err := c.NotEmpty("source", "workspace"); err != nil {
		return nil, err
	}
	p := newProject(c)
	u := p.newUnit(c.Eval)
	root := &scope{module: c.Eval.Module, given: map[string]given{}}
	root.config = p.loader.Load(callerFolder(c), c.Text("source"), c.Text("version"), c.PosOf("source"))
	isProject := c.Text("name") == ""
	if root.config != nil && isProject {
		p.rootPath = p.files.pathOf(root.config.Dir)
		root.readValues(p, c.Pos)
		p.pinned = p.loader.PinnedVersions(root.config, c.Pos)
	}
	u.report(p.loader.Problems...)
	if u.failures > 0 {
		return deferred.Failed, u.stop
	}
	if err := root.readInputs(c); err != nil {
		return nil, err
	}
	if isProject {
		root.warnOfEnvironment(c.Eval)
	}
	if err := p.readProviders(c, root.config); err != nil {
		return nil, err
	}
	if isProject && c.Argument("depends_on") != nil {
		return nil, c.Errorf("depends_on", "a module with no name cannot wait as a whole").Hint("give it a name, or pass what it needs in inputs")
	}
	if !isProject {
		var err error
		root.module, err = declare.AddModule(c)
		if err != nil {
			return nil, err
		}
	}
	err := u.run(func() { u.open(root).readImports() })
	if err == nil && u.failures == 0 {
		u.checkImports()
	}
	return newHandle(root, isProject), err
}

func newProject(c *eval.Call) *project {
	p := &project{
		loader: loaderOf(c.Eval), eval: c.Eval, rootPath: ".", workspace: "default",
		files:    &files{local: c.Eval.Project.Files, contents: map[string][]byte{}},
		passed:   map[config.ProviderKey]*runtime.ProviderConfig{},
		defaults: map[config.ProviderKey]*runtime.ProviderConfig{},
		imports:  map[string]*imported{},
	}
	p.functions = functions.Context(functions.Environment{Files: p.files})
	if c.Argument("workspace") != nil {
		p.workspace = c.Text("workspace")
	}
	return p
}

// loaded lets the calls of one evaluation share the modules that they read.
type loaded struct{ loader *config.Loader }

func loaderOf(e *eval.Evaluation) *config.Loader {
	shared := eval.Local[loaded](e)
	if shared.loader == nil || len(shared.loader.Problems) > 0 {
		shared.loader = config.NewLoader(e)
	}
	return shared.loader
}

func callerFolder(c *eval.Call) source.Location {
	file, found := c.Eval.Project.LocationOf(c.Pos.File)
	if !found {
		return source.Location{Path: c.Eval.Project.Files.Dir}
	}
	return source.Location{Path: filepath.Dir(file.Path), Library: file.Library}
}

// warnOfEnvironment names each variable that takes its default, where Terraform would take it from the environment.
func (s *scope) warnOfEnvironment(e *eval.Evaluation) {
	for _, name := range s.config.Variables.Names {
		_, isGiven := s.given[name]
		if _, isSet := os.LookupEnv("TF_VAR_" + name); isSet && !isGiven {
			hint := `pass inputs = {"` + name + `": var("` + name + `")}, and set STARPROV_VAR_` + name
			e.Warn(config.Problem(s.config.Variables.Get(name).At, hint, "TF_VAR_%s is not read, so var.%[1]s has its default", name))
		}
	}
}

// readValues takes the values that the files of a root module give.
func (s *scope) readValues(p *project, pos runtime.Pos) {
	values := p.loader.Values(s.config, pos)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		s.given[name] = given{term.Constant(value.Value), config.Pos(value.At)}
		if variable := s.config.Variables.Get(name); variable == nil {
			hint := runtime.DidYouMean(name, s.config.Variables.Names)
			p.eval.Declared.Warnings = append(p.eval.Declared.Warnings, config.Problem(value.At, hint, "the module has no variable %s", name))
		} else if variable.IsSensitive {
			p.eval.Mask(term.Plain(value.Value))
		}
	}
}

// readProviders takes the argument providers, and has the script's providers meet the modules' constraints.
func (p *project) readProviders(c *eval.Call, m *config.Module) error {
	var list []*runtime.ProviderConfig
	add := func(name string, v starlark.Value) error {
		provider := declare.ProviderOf(v)
		if v == starlark.Value(deferred.Failed) {
			return deferred.ErrReported
		} else if provider == nil {
			return c.Errorf("providers", "providers has %s in it", param.DescribeKind(deferred.TypeOf(v))).Hint("give it what provider(...) returns")
		}
		key := config.ProviderKey{Source: config.NormalSource(provider.Source), Alias: provider.Alias}
		if name == "" {
			list = append(list, provider)
		} else if named := m.ProviderKey(name); named.Source == key.Source {
			key = named
		} else {
			return c.Errorf("providers", "the module's %s is %s, and not %s", name, named.Source, key.Source)
		}
		p.passed[key] = provider
		return nil
	}
	if err := eachProvider(c, add); err != nil {
		return err
	}
	for _, provider := range list {
		key := config.ProviderKey{Source: config.NormalSource(provider.Source), Alias: provider.Alias}
		isAlone := !slices.ContainsFunc(list, func(other *runtime.ProviderConfig) bool {
			return other != provider && config.NormalSource(other.Source) == key.Source
		})
		if isAlone && !m.HasAlias(key) {
			p.defaults[config.ProviderKey{Source: key.Source}] = provider
		}
	}
	for _, provider := range c.Eval.Declared.Providers {
		p.constrain(provider)
	}
	return nil
}

func eachProvider(c *eval.Call, add func(name string, v starlark.Value) error) error {
	var pairs []starlark.Tuple
	switch argument := c.Argument("providers").(type) {
	case nil:
	case *starlark.List, starlark.Tuple:
		for item := range starlark.Elements(argument.(starlark.Iterable)) {
			pairs = append(pairs, starlark.Tuple{starlark.String(""), item})
		}
	default:
		var err error
		pairs, err = c.NamedValues("providers")
		if err != nil {
			return err
		}
	}
	for _, pair := range pairs {
		if err := add(string(pair[0].(starlark.String)), pair[1]); err != nil {
			return err
		}
	}
	return nil
}
