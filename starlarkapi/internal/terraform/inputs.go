package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/source"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// namedVariableFiles takes the argument var_files.
func namedVariableFiles(c *eval.Call) (files []source.Location, err error) {
	names, err := c.Constant("var_files", true)
	if err != nil {
		return nil, err
	}
	for name := range names.Items() {
		// No line of a file with such a name is ever quoted.
		if !source.IsTerraformVariables(name.AsString()) {
			return nil, c.Errorf("var_files", "the name of %s does not end in .tfvars or .tfvars.json", name.AsString()).Hint("rename it")
		}
		files = append(files, c.Eval.Project.Files.Locate(name.AsString()))
	}
	return files, nil
}

// readInputs takes the argument inputs.
func (s *scope) readInputs(c *eval.Call) error {
	inputs, err := c.NamedValues("inputs")
	if err != nil {
		return err
	}
	variables, pos := &s.config.Variables, c.PosOf("inputs")
	var problems []error
	for _, input := range inputs {
		name := string(input[0].(starlark.String))
		expr, err := c.Engine.ToExpr(input[1])
		if err != nil {
			return c.Place("inputs", err)
		}
		if variables.Get(name) == nil {
			problems = append(problems, c.Errorf("inputs", "the module has no variable %s", name).Hint(runtime.DidYouMean(name, variables.Names)))
		}
		s.given[name] = given{fromScript(c.Eval, pos, expr), pos}
	}
	for _, name := range variables.Names {
		variable := variables.Get(name)
		if _, isGiven := s.given[name]; !isGiven && variable.Default == cty.NilVal {
			hint := `give it one: inputs = {"` + name + `": ...}, or var_files = ["NAME.tfvars"]`
			if isInEnvironment(name) {
				hint = "TF_VAR_" + name + " is not read; " + howToPass(name, variable)
			}
			problems = append(problems, deferred.Errorf("var.%s has no value", name).At(config.Pos(variable.At)).
				Note(c.Pos, "the module is called here").Hint(hint))
		}
	}
	return errors.Join(problems...)
}

// warnOfEnvironment names each variable that takes its default, where Terraform would take it from the environment.
func (s *scope) warnOfEnvironment(e *eval.Evaluation) {
	for _, name := range s.config.Variables.Names {
		_, isGiven := s.given[name]
		if variable := s.config.Variables.Get(name); isInEnvironment(name) && !isGiven {
			e.Warn(config.Problem(variable.At, howToPass(name, variable), "TF_VAR_%s is not read, so var.%[1]s has its default", name))
		}
	}
}

// readValues takes the values that some files give.
func (s *scope) readValues(p *project, files []source.Location, pos runtime.Pos) {
	values := p.loader.Values(files, pos)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		s.given[name] = given{term.Constant(value.Value), config.Pos(value.At)}
		if variable := s.config.Variables.Get(name); variable == nil {
			hint := runtime.DidYouMean(name, s.config.Variables.Names)
			p.eval.Warn(config.Problem(value.At, hint, "the module has no variable %s", name))
		} else if variable.IsSensitive {
			p.eval.Mask(term.Plain(value.Value))
		}
	}
}

const defaultWorkspace = "default"

// selectedWorkspace returns the workspace that Terraform would use for a root module.
func selectedWorkspace(m *config.Module) string {
	selected, _ := os.ReadFile(filepath.Join(m.Dir.Path, ".terraform", "environment")) // it is missing until one is selected
	return cmp.Or(os.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(selected)), defaultWorkspace)
}

func isInEnvironment(name string) bool {
	_, isSet := os.LookupEnv("TF_VAR_" + name)
	return isSet
}

// howToPass says how a variable gets its value from the environment.
func howToPass(name string, variable *config.Variable) string {
	more := ""
	if variable.IsSensitive {
		more = ", secret = True"
	}
	return fmt.Sprintf("pass inputs = {%q: var(%[1]q%s)}, and set STARPROV_VAR_%[1]s", name, more)
}
