package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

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
	upgrade := flags.Bool("upgrade", false, "pin what each ref names now, and the newest providers allowed")
	prune := flags.Bool("prune", false, "drop the entries that the scripts do not use")
	source := addScriptFlags(flags)
	return func(ctx context.Context, con *console, operands []string) error {
		if err := refuseTogether(flags, "upgrade", "frozen"); err != nil {
			return err
		}
		s, err := source.open(con, operands)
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
		if err = s.pinAll(ctx, operands); err == nil && *prune {
			err = s.lock.Prune(ctx)
		}
		after, _ := s.lock.Contents() // it was read above
		changes := pinChanges(pinsOf(before), pinsOf(after))
		if err == nil && len(changes) == 0 {
			changes = []string{lockfile.Name + " is up to date."}
		}
		return errors.Join(err, con.printLines("", changes))
	}
}

// pinAll pins what s uses, and what its neighbours among the operands do.
func (s *script) pinAll(ctx context.Context, operands []string) error {
	language := s.languageOptions()
	language.UnknownInputs, language.Print = true, nil
	plugins := tfplugin.Factory(s.pluginOptions())
	for i := range max(1, len(operands)) {
		path := scriptPath(operands[i:])
		if filepath.Dir(path) != filepath.Dir(s.path) {
			return fmt.Errorf("%s and %s are in different folders, each with its own lock file", s.path, path)
		}
		program, err := starlarkapi.Evaluate(ctx, path, language)
		if err != nil {
			return err
		}
		for _, config := range program.Providers {
			if _, builtIn := builtInProviders[config.Source]; builtIn {
				continue
			}
			provider, err := plugins(ctx, runtime.ProviderRequest{
				Source: config.Source, Version: config.Version, Dir: program.Dir,
				Warn: func(warning *runtime.Diagnostic) { render.Warning(s.con.stderr, warning) },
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
