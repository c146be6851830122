package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi"
	"github.com/starprov/starprov/starlarkapi/scripttest"
)

func testCommand() command {
	return command{
		name:     "test",
		operands: "[PATH...]",
		summary:  "Run the test_* functions of *_test.star files",
		details:  "Tests plan against mocked attributes, with no state, credentials or hosts.",
		define:   defineTest,
	}
}

func defineTest(flags *pflag.FlagSet) action {
	only := flags.String("run", "", "run only the tests whose names match `REGEXP`")
	junit := flags.String("junit", "", "also write a JUnit report to `FILE`")
	verbose := flags.BoolP("verbose", "v", false, "list the tests that pass too")
	source := &scriptFlags{}
	source.addFrozen(flags)
	return func(ctx context.Context, env *environment, paths []string) error {
		if err := refuseToOverwriteInput("--junit", *junit); err != nil {
			return err
		}
		pattern, err := regexp.Compile(*only)
		if err != nil {
			return &runtime.Diagnostic{Summary: fmt.Sprintf("--run %q is not a regular expression", *only), Detail: err.Error()}
		}
		report, err := scripttest.Run(ctx, paths, scripttest.Options{
			Run:    pattern,
			Script: starlarkapi.Options{Builtins: env.program.Builtins, Communicators: env.program.Communicators, Steps: env.program.Steps},
			Libraries: func(root string) starlarkapi.LibraryLoader {
				return starlarkapi.Libraries(lockfile.Open(root, source.lockMode()))
			},
		})
		if err == nil {
			err = report.WriteText(env.stdout, *verbose)
		}
		if err == nil && *junit != "" {
			err = writeJUnit(report, *junit)
		}
		if err == nil && report.Failed() {
			return exitStatus(statusError)
		}
		return err
	}
}

func writeJUnit(report *scripttest.Report, path string) error {
	var document bytes.Buffer
	if err := report.WriteJUnit(&document); err != nil {
		return err
	}
	if err := os.WriteFile(path, document.Bytes(), 0o666); err != nil {
		return fileError("write", path, err)
	}
	return nil
}
