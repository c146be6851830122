package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/store"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func checkCommand() command {
	return command{
		name:     "check",
		operands: "[SCRIPT]",
		summary:  "Find the errors in a script",
		details:  "It needs no state, credentials or hosts, and runs nothing.",
		define:   defineCheck,
	}
}

func defineCheck(flags *pflag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the errors and warnings as JSON")
	asAnnotations := flags.Bool("github", false, "print them as GitHub Actions annotations")
	source := addScriptFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		if err := refuseTogether(flags, "json", "github"); err != nil {
			return err
		}
		var (
			program  *runtime.Program
			warnings []*runtime.Diagnostic
		)
		s, invalid := source.open(ctx, env, operands)
		if invalid == nil {
			program, warnings, invalid = s.check(ctx)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		var err error
		switch findings := render.Findings(warnings, invalid); {
		case *asJSON:
			err = render.FindingsJSON(env.stdout, findings)
		case *asAnnotations:
			err = render.Annotations(env.stdout, findings, s.pathInRepository)
		default:
			render.FindingsText(env.stderr, findings)
			if invalid == nil {
				err = env.printf("%s is valid: %s, %s.\n", s.path, render.Count(len(program.Resources), "resource"), render.Count(len(program.Tasks), "task"))
			}
		}
		if err == nil && invalid != nil {
			return exitStatus(statusError)
		}
		return err
	}
}

// check evaluates and validates the script. The error holds all that either finds.
func (s *script) check(ctx context.Context) (program *runtime.Program, warnings []*runtime.Diagnostic, err error) {
	options := s.runtimeOptions(runtime.Options{Events: func(e runtime.Event) {
		if e.Kind == runtime.Warning {
			warnings = append(warnings, e.Diagnostic)
		}
	}})
	language := s.languageOptions()
	language.Check = func(program *runtime.Program) error {
		return errors.Join(store.Check(program.State), store.CheckOthers(program.Resources), runtime.Check(ctx, program, options))
	}
	program, err = starlarkapi.Evaluate(ctx, s.path, language)
	return program, warnings, s.hintIfMissing(err)
}

// pathInRepository turns the file of a position into the path that GitHub knows it by, if any.
func (s *script) pathInRepository(file string) string {
	root, _ := filepath.Abs(cmp.Or(os.Getenv("GITHUB_WORKSPACE"), "."))
	// A variable file is named as on the command line, and every other file from the script's folder.
	for _, dir := range []string{filepath.Dir(s.path), "."} {
		path, _ := filepath.Abs(filepath.Join(dir, file))
		relative, err := filepath.Rel(root, path)
		if info, statErr := os.Stat(path); err == nil && statErr == nil && !info.IsDir() {
			return filepath.ToSlash(relative)
		}
	}
	return ""
}
