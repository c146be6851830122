package cli

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/store"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/tfplugin"
)

func stateExportCommand() command {
	return command{
		name:    "state export",
		summary: "Write the whole state as JSON",
		details: "It holds secrets, and is encrypted if the state is. `starprov state import` reads it.",
		define:  defineStateExport,
	}
}

type exportFlags struct {
	set                   *pflag.FlagSet
	out, serial, recovery string
	plaintext             bool
}

func defineStateExport(flags *pflag.FlagSet) action {
	f := &exportFlags{set: flags}
	flags.StringVar(&f.out, "out", "", "write to `FILE`, which only you can read")
	flags.BoolVar(&f.plaintext, "plaintext", false, "do not encrypt it, even if the state is")
	flags.StringVar(&f.serial, "serial", "", "export the earlier version `SERIAL`")
	flags.StringVar(&f.recovery, "recovery", "", "export the changes in the recovery `FILE`")
	return withState(flags, f.run)
}

func (f *exportFlags) run(ctx context.Context, s *openState, _ []string) error {
	if err := refuseTogether(f.set, "serial", "recovery"); err != nil {
		return err
	}
	data, err := f.document(ctx, s)
	if err == nil && !f.plaintext {
		data, err = s.db.Seal(ctx, data)
	}
	if err != nil {
		return err
	}
	if f.out != "" && f.out != "-" {
		return writePrivate(f.out, data)
	}
	if _, err := s.env.stdout.Write(data); err != nil {
		return fileError("write", "the export", err)
	}
	return nil
}

func (f *exportFlags) document(ctx context.Context, s *openState) ([]byte, error) {
	var snapshot *state.Snapshot
	var err error
	switch {
	case f.recovery != "":
		return s.exportRecoveryFile(f.recovery)
	case f.serial != "":
		snapshot, err = s.loadVersion(ctx, f.serial)
	default:
		snapshot, err = s.db.Load(ctx)
	}
	if err != nil {
		return nil, err
	}
	// A mistyped location must not give a backup that looks sound.
	if snapshot.Lineage == "" {
		return nil, s.neverWritten()
	}
	return snapshot.Export()
}

func (s *openState) exportRecoveryFile(path string) ([]byte, error) {
	keys, err := store.Keys(s.settings)
	if err != nil {
		return nil, err
	}
	changes, err := state.ReadRecoveryFile(path, keys)
	if err != nil {
		return nil, err
	}
	return changes.Export()
}

func (s *openState) neverWritten() error {
	return &runtime.Diagnostic{Summary: "state " + s.db.Location() + " does not exist", Hint: "check the location; the first apply creates it"}
}

func stateImportCommand() command {
	return command{
		name:     "state import",
		operands: "FILE",
		summary:  "Make an export the state, or adopt a terraform.tfstate",
		details:  "A FILE of - is the standard input. No machine is touched.",
		define:   defineStateImport,
	}
}

type importFlags struct {
	force       bool
	lockTimeout time.Duration
}

func defineStateImport(flags *pflag.FlagSet) action {
	f := &importFlags{}
	flags.BoolVar(&f.force, "force", false, "replace a state that is not empty")
	addLockFlag(flags, &f.lockTimeout)
	return withState(flags, f.run)
}

func (f *importFlags) run(ctx context.Context, s *openState, operands []string) error {
	name := operands[0]
	data, err := readInput(ctx, s.env, name)
	if err != nil {
		return err
	}
	if name == "-" {
		name = "the standard input"
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return &runtime.Diagnostic{Summary: name + " is empty", Hint: "check that the command which wrote it succeeded"}
	}
	data, err = s.unsealForImport(ctx, data, name)
	if err != nil {
		return err
	}
	if tfplugin.IsState(data) {
		return f.adopt(ctx, s, data, name)
	}
	snapshot, err := state.ParseExport(data, name)
	if err != nil {
		return err
	}
	resources, err := s.replace(ctx, snapshot, "state import", f.lockTimeout, f.force)
	if err != nil {
		return err
	}
	return s.env.printLines("", []string{fmt.Sprintf("Imported %s into %s.", render.Count(resources, "resource"), s.db.Location())})
}

// unsealForImport decrypts data, unless the state would then keep it unencrypted.
func (s *openState) unsealForImport(ctx context.Context, data []byte, name string) ([]byte, error) {
	if state.IsSealed(data) {
		if encrypted, err := s.db.Encrypts(ctx); err != nil {
			return nil, err
		} else if !encrypted {
			return nil, &runtime.Diagnostic{
				Summary: fmt.Sprintf("%s is encrypted, but state %s would not be", name, s.db.Location()),
				Hint:    "give state(...) recipients or set STARPROV_PASSPHRASE; to drop the encryption, export with --plaintext",
			}
		}
	}
	keys, err := store.Keys(s.settings)
	if err != nil {
		return nil, err
	}
	return keys.Open(data, name)
}

func (f *importFlags) adopt(ctx context.Context, s *openState, tfstate []byte, name string) error {
	if f.force {
		return &runtime.Diagnostic{Summary: "--force is for an export: Terraform's resources are added, and replace nothing", Hint: "leave it out"}
	}
	adoptions, warnings, err := tfplugin.ReadState(tfstate)
	for _, diagnostic := range runtime.Diagnostics(err) {
		diagnostic.Pos.File = name
		return diagnostic
	}
	render.FindingsText(s.env.stderr, render.Findings(warnings, nil))
	if len(adoptions) == 0 {
		return &runtime.Diagnostic{Summary: name + " holds no resource to adopt", Hint: "with a remote backend, import what `terraform state pull` prints"}
	}
	options := s.script.runtimeOptions(runtime.Options{LockTimeout: f.lockTimeout})
	evaluated, err := s.adoptingProgram(ctx)
	if err != nil {
		evaluated = &runtime.Program{}
		render.Warning(s.env.stderr, &runtime.Diagnostic{
			Summary: "the script has an error, so prevent_destroy and provisioners with when = destroy are not recorded until an apply",
			Detail:  runtime.Diagnostics(err)[0].Error(),
		})
	}
	completeAdoptions(adoptions, evaluated)
	if err := runtime.Adopt(ctx, s.db, adoptions, options); err != nil {
		return err
	}
	if err := s.recordDestroyProvisioners(ctx, evaluated, adoptions, options); err != nil {
		render.Warning(s.env.stderr, &runtime.Diagnostic{
			Summary: "provisioners with when = destroy could not be recorded, and do not run until an apply has recorded them",
			Detail:  runtime.Diagnostics(err)[0].Error(),
		})
	}
	var lines []string
	for _, adoption := range adoptions {
		lines = append(lines, "Adopted "+adoption.Address)
	}
	return s.env.printLines("", append(lines, "", "Run `starprov plan` next: what the script does not declare is planned for deletion.",
		"Each task will run once, but for the provisioners in a terraform_module. Where one has done its work, say so with `starprov state done ADDRESS`."))
}

// replace makes snapshot the state, provided that the runtime can read it, and counts its resources.
func (s *openState) replace(ctx context.Context, snapshot *state.Snapshot, command string, wait time.Duration, force bool) (int, error) {
	holder := state.ThisProcess(command)
	trial := state.NewMemory()
	if err := trial.Import(ctx, holder, 0, snapshot, false); err != nil {
		return 0, err
	}
	inventory, err := runtime.Inspect(ctx, trial, nil)
	for _, diagnostic := range runtime.Diagnostics(err) {
		diagnostic.Summary = "nothing was changed, since afterwards " + diagnostic.Summary
		diagnostic.Hint = ""
		return 0, diagnostic
	}
	return len(storedAddresses(inventory, false)), s.db.Import(ctx, holder, wait, snapshot, force)
}
