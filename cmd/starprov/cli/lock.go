package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/runtime/tfplugin"
	"github.com/starprov/starprov/starlarkapi"
)

func lockCommand() command {
	return command{
		name:     "lock",
		operands: "[SCRIPT...]",
		summary:  "Fetch libraries and providers, and pin them in starprov.lock",
		details:  "The scripts of one folder share a lock file, so name them all with --prune.",
		define:   defineLock,
	}
}

func defineLock(flags *pflag.FlagSet) action {
	upgrade := flags.Bool("upgrade", false, "pin what each ref names now, and the newest providers and modules allowed")
	prune := flags.Bool("prune", false, "drop the entries that the scripts do not use")
	source := addScriptFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		if err := refuseTogether(flags, "upgrade", "frozen"); err != nil {
			return err
		}
		s, err := source.open(ctx, env, operands)
		if err != nil {
			return err
		}
		if *upgrade {
			s.lock = lockfile.Open(filepath.Dir(s.path), lockfile.Upgrade)
		}
		before, err := s.lock.Contents()
		if err != nil {
			return err
		}
		err = s.pinAll(ctx, operands, *prune)
		if err == nil && *prune {
			err = s.lock.Prune(ctx)
		}
		after, _ := s.lock.Contents() // it was read above
		changes := append(pinChanges(pinsOf(before), pinsOf(after)), hashChanges(before, after)...)
		if err == nil && len(changes) == 0 {
			changes = []string{lockfile.Name + " is up to date."}
		}
		return errors.Join(err, env.printLines("", changes))
	}
}

// pinAll pins what the operands use, and the tests in their folder. If whole is set, it is an error
// that a part of a script cannot be seen.
func (s *script) pinAll(ctx context.Context, operands []string, whole bool) error {
	dir := filepath.Dir(s.path)
	tests, err := testsSharingLock(dir)
	if err != nil {
		return err
	}
	language := s.languageOptions()
	language.Print = nil
	for i := range max(1, len(operands)) {
		switch path := scriptPath(operands[i:]); {
		case filepath.Dir(path) != dir:
			return fmt.Errorf("%s and %s are in different folders, each with its own lock file", s.path, path)
		case slices.Contains(tests, filepath.Clean(path)):
		case len(tests) > 0 && filepath.Base(path) == defaultScript && !exists(path): // a library has only its tests
		default:
			if err := s.pinScript(ctx, path, language, whole); err != nil {
				return s.hintIfMissing(err)
			}
		}
	}
	for _, path := range tests {
		if _, err := starlarkapi.LoadTests(ctx, path, language); err != nil {
			return err
		}
	}
	return nil
}

// testsSharingLock lists the test files below dir, less those of the projects within it.
func testsSharingLock(dir string) ([]string, error) {
	paths, err := findScripts([]string{dir})
	return slices.DeleteFunc(paths, func(path string) bool {
		for within := filepath.Dir(path); within != dir && within != filepath.Dir(within); within = filepath.Dir(within) {
			if exists(filepath.Join(within, defaultScript)) || exists(filepath.Join(within, lockfile.Name)) || exists(filepath.Join(within, ".git")) {
				return true
			}
		}
		return !strings.HasSuffix(path, "_test.star")
	}), err
}

// pinScript does without the variables that have no value, since they are often secrets.
func (s *script) pinScript(ctx context.Context, path string, language starlarkapi.Options, whole bool) error {
	if err := refuseOtherFiles(path); err != nil {
		return err
	}
	program, err := starlarkapi.Evaluate(ctx, path, language)
	if err != nil && !whole {
		lacking := runtime.Diagnostics(err)[0]
		language.UnknownInputs = true
		program, err = starlarkapi.Evaluate(ctx, path, language)
		if err == nil {
			render.Warning(s.env.stderr, &runtime.Diagnostic{
				Pos: lacking.Pos, Summary: lacking.Summary + ", so what depends on it may not be pinned", Hint: lacking.Hint,
			})
		}
	}
	if err != nil {
		return err
	}
	return s.pinProviders(ctx, program)
}

func (s *script) pinProviders(ctx context.Context, program *runtime.Program) error {
	plugins := tfplugin.Factory(s.pluginOptions())
	for _, config := range providersOf(program) {
		if _, builtIn := s.env.program.providers()[config.Source]; builtIn {
			continue
		}
		provider, err := plugins(ctx, runtime.ProviderRequest{
			Source: config.Source, Version: config.Version, Dir: program.Dir,
			Warn: func(warning *runtime.Diagnostic) { render.Warning(s.env.stderr, warning) },
		})
		if err == nil {
			err = provider.Close()
		}
		if err != nil {
			placed := *runtime.Diagnostics(err)[0]
			placed.Pos = cmp.Or(placed.Pos, config.Pos)
			return &placed
		}
	}
	return nil
}

// pinsOf maps each entry's name to a short form of its pin.
func pinsOf(contents lockfile.Contents) map[string]string {
	pins := map[string]string{}
	for _, git := range contents.Git {
		pins["git::"+git.URL+"?ref="+git.Ref] = git.Commit[:12]
	}
	for _, provider := range contents.Providers {
		pins[provider.Source] = provider.Version
	}
	for _, module := range contents.Modules {
		pins[module.String()] = module.Version
	}
	return pins
}

func pinChanges(before, after map[string]string) (lines []string) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch old, now := before[name], after[name]; {
		case old == "":
			lines = append(lines, fmt.Sprintf("+ %s %s", name, now))
		case now == "":
			lines = append(lines, fmt.Sprintf("- %s %s", name, old))
		case old != now:
			lines = append(lines, fmt.Sprintf("~ %s %s -> %s", name, old, now))
		}
	}
	return lines
}

// hashChanges tells of the providers and modules that keep their version, and accept other packages than before.
func hashChanges(before, after lockfile.Contents) (lines []string) {
	for _, now := range after.Providers {
		if slices.ContainsFunc(before.Providers, func(old lockfile.Provider) bool {
			return old.Source == now.Source && old.Version == now.Version && !slices.Equal(old.Hashes, now.Hashes)
		}) {
			lines = append(lines, fmt.Sprintf("~ %s %s: its hashes changed", now.Source, now.Version))
		}
	}
	for _, now := range after.Modules {
		if slices.ContainsFunc(before.Modules, func(old lockfile.Module) bool {
			return old.String() == now.String() && old.Version == now.Version && old != now
		}) {
			lines = append(lines, fmt.Sprintf("~ %s %s: its files changed", now, now.Version))
		}
	}
	return lines
}

// providersOf lists a program's providers, and those that its late modules are known to need.
func providersOf(program *runtime.Program) []*runtime.ProviderConfig {
	all := slices.Clone(program.Providers)
	for _, module := range program.Modules {
		if module.Samples == nil {
			continue
		}
		for _, sample := range module.Samples() {
			if !slices.ContainsFunc(all, func(known *runtime.ProviderConfig) bool { return known.Source == sample.Provider.Source }) {
				all = append(all, sample.Provider)
			}
		}
	}
	return all
}
