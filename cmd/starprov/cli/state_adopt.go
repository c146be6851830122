package cli

import (
	"bytes"
	"context"
	"os"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi"
)

// recordDestroyProvisioners gives what has just been adopted the provisioners with when = destroy that the
// script's modules have for it. Terraform's state lacks them, and ours must have them before a destroy.
func (s *openState) recordDestroyProvisioners(ctx context.Context, adoptions []runtime.Adoption, options runtime.Options) error {
	text, _ := os.ReadFile(s.script.path) // a script may be written after the import
	if !bytes.Contains(text, []byte("terraform_module")) {
		return nil
	}
	evaluated, err := starlarkapi.Evaluate(ctx, s.script.path, s.script.languageOptions())
	if err != nil {
		return err
	}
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
	_, err = runtime.MarkDone(ctx, evaluated, s.db, tasks, options)
	return err
}
