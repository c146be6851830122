package cli

import (
	"bytes"
	"context"
	"os"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi"
)

// adoptingProgram evaluates the script if it calls Terraform's modules, and else returns an empty program.
// They say things of a resource that Terraform's state lacks, and that ours must have before a destroy.
func (s *openState) adoptingProgram(ctx context.Context) (*runtime.Program, error) {
	text, _ := os.ReadFile(s.script.path) // a script may be written after the import
	if !bytes.Contains(text, []byte("terraform_module")) {
		return &runtime.Program{}, nil
	}
	return starlarkapi.Evaluate(ctx, s.script.path, s.script.languageOptions())
}

// completeAdoptions gives each its declared protection and provider's alias, which a module's own provider block has only here.
func completeAdoptions(adoptions []runtime.Adoption, evaluated *runtime.Program) {
	declared := make(map[string]*runtime.Resource, len(evaluated.Resources))
	for _, resource := range evaluated.Resources {
		declared[resource.Address()] = resource
	}
	for i := range adoptions {
		adoption := &adoptions[i]
		resource := declared[adoption.Address]
		if resource == nil {
			continue
		}
		adoption.PreventDestroy = adoption.PreventDestroy || resource.Lifecycle.PreventDestroy
		if resource.Provider != nil {
			adoption.ProviderAlias = resource.Provider.Alias
		}
	}
}

// recordDestroyProvisioners gives what has just been adopted its provisioners with when = destroy.
func (s *openState) recordDestroyProvisioners(ctx context.Context, evaluated *runtime.Program, adoptions []runtime.Adoption, options runtime.Options) error {
	isAdopted := make(map[string]bool, len(adoptions))
	for _, adoption := range adoptions {
		isAdopted[adoption.Address] = !adoption.Failed
	}
	var tasks []string
	for _, task := range evaluated.Tasks {
		if task.Name == program.DestroyTask && isAdopted[task.Resource.Address()] {
			tasks = append(tasks, task.Address())
		}
	}
	if len(tasks) == 0 {
		return nil
	}
	_, err := runtime.MarkDone(ctx, evaluated, s.db, tasks, options)
	return err
}
