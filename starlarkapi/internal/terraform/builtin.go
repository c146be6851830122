// Package terraform makes a Program's declarations of a Terraform module.
//
// Each expression is computed as far as the script's evaluation can, which decides what instances there are,
// and becomes an expression of the runtime that reads only the attributes that it names. A block whose count
// or for_each cannot be decided so becomes a late module, which gives its instances no prefix.
package terraform

import (
	"errors"
	"fmt"
	"path"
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
			{Name: "var_files", Type: param.Strings, Passing: param.Keyword, Immediate: true, Default: "[]", Doc: "`.tfvars` and `.tfvars.json` files, as for Terraform's `-var-file`. Later ones win, and `inputs` over all."},
			{Name: "outputs", Type: param.Bool, Passing: param.Keyword, Immediate: true, Default: "False", Doc: "Makes each of its outputs an output of the script too."},
			{Name: "remote_states", Type: param.Dict, Passing: param.Keyword, Default: "{}", Doc: "What each `terraform_remote_state` reads, by its name: `outputs(...)`, a dict of outputs, or the text of a Terraform state."},
			{Name: "fresh", Type: param.Bool, Passing: param.Keyword, Immediate: true, Default: "False", Doc: "Says that Terraform has not made its resources. Without that, a module with a `backend`, a `cloud` block or a `terraform.tfstate` is not applied until it is adopted."},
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
		if selected := selectedWorkspace(root.config); c.Argument("workspace") == nil && selected != defaultWorkspace {
			return nil, c.Errorf("", "Terraform's workspace here is %s, and the script does not say which is meant", selected).
				Hint(fmt.Sprintf("give terraform_module workspace = %q, or %q", selected, defaultWorkspace))
		}
		p.rootPath = p.files.pathOf(root.config.Dir)
		root.readValues(p, p.loader.VariableFiles(root.config), c.Pos)
		p.pinned = p.loader.PinnedVersions(root.config, c.Pos)
	}
	variableFiles, err := namedVariableFiles(c)
	if err != nil {
		return nil, err
	}
	if root.config != nil {
		root.readValues(p, variableFiles, c.PosOf("var_files"))
	}
	u.report(p.loader.Problems...)
	if u.failures > 0 {
		return deferred.Failed, u.stop
	}
	if err := errors.Join(root.readInputs(c), p.readProviders(c, root.config), p.readRemoteStates(c)); err != nil {
		return nil, err
	}
	switch {
	case isProject && c.Argument("depends_on") != nil:
		return nil, c.Errorf("depends_on", "a module with no name cannot wait as a whole").Hint("give it a name, or pass what it needs in inputs")
	case isProject:
		root.warnOfEnvironment(c.Eval)
	default:
		root.module, err = declare.AddModule(c)
		if err != nil {
			return nil, err
		}
	}
	return newHandle(root, isProject), u.declareRoot(c, root)
}

// declareRoot declares all that the called module has.
func (u *unit) declareRoot(c *eval.Call, root *scope) error {
	declared := &c.Eval.Declared
	earlier := len(declared.Resources)
	u.rootPrefix = root.prefix()
	root.keyed = u.rootPrefix
	if err := u.run(func() { u.open(root).readImports() }); err != nil || u.failures > 0 {
		return err
	}
	root.declareRemovals()
	u.checkImports("")
	u.warnOfUnusedRemoteStates()
	if warning := root.unadoptedWarning(c); warning != nil {
		managed := slices.DeleteFunc(slices.Clone(declared.Resources[earlier:]), func(r *runtime.Resource) bool { return r.Data })
		declared.Unadopted = append(declared.Unadopted, runtime.Unadopted{Warning: warning, Resources: managed})
	}
	if !c.Flag("outputs") {
		return nil
	}
	var errs []error
	for _, name := range root.config.Outputs.Names {
		pos := config.Pos(root.config.Outputs.Get(name).At)
		errs = append(errs, declare.AddOutput(c.Eval, &runtime.Output{Pos: pos, Name: name, Value: root.output(name).Whole(pos).Expr()}))
	}
	return errors.Join(errs...)
}

// unadoptedWarning is for a plan that would create all of a module of which Terraform may have a state. It is nil if there is no sign of one.
func (s *scope) unadoptedWarning(c *eval.Call) *runtime.Diagnostic {
	if c.Flag("fresh") {
		return nil
	}
	warning := &runtime.Diagnostic{
		Pos:  c.Pos,
		Hint: "apply refuses to make them twice. If they exist, adopt them: terraform state pull | starprov state import -",
	}
	if c.Text("name") != "" {
		warning.Hint += `; that gives the addresses of terraform_module("", ...)`
	}
	warning.Hint += "\nif they do not, give terraform_module fresh = True"
	where := path.Join(s.files.pathOf(s.config.Dir), localStatePath("", "", s.workspace))
	if backend := s.config.Backend; backend != nil {
		warning.Pos, where = config.Pos(backend.At), "the "+backend.Kind+" backend"
	} else if _, err := s.files.Stat(where); err != nil {
		return nil
	}
	warning.Summary = "Terraform's state, in " + where + ", is not read, and starprov's has none of this project's resources"
	return warning
}

func newProject(c *eval.Call) *project {
	p := &project{
		loader: loaderOf(c.Eval), eval: c.Eval, rootPath: ".", workspace: defaultWorkspace,
		files:        &files{local: c.Eval.Project.Files, contents: map[string][]byte{}},
		passed:       map[config.ProviderKey]*runtime.ProviderConfig{},
		defaults:     map[config.ProviderKey]*runtime.ProviderConfig{},
		imports:      map[string]*imported{},
		remoteStates: map[string]*remoteState{},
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
