// Package scripttest runs the test_* functions of files named *_test.star, as `starprov test` does.
// The tests plan against mocks, and need no host, provider or credentials.
package scripttest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
	"github.com/starprov/starprov/starlarkapi/internal/testlib"
)

const suffix = "_test.star"

// Options adjusts a run. The zero value runs every test.
type Options struct {
	// Run, if not nil, keeps only the tests whose names match.
	Run *regexp.Regexp
	// Script is for evaluating the files. Its Inputs and Print are not used.
	Script starlarkapi.Options
	// Libraries, if not nil, gives Script.Libraries for the files of each [starlarkapi.ProjectRoot].
	Libraries func(root string) starlarkapi.LibraryLoader
}

// Report says how the tests went.
type Report struct {
	Results []Result
}

// Result is the outcome of one test, or of a file that could not be loaded.
type Result struct {
	// File is slash-separated, and starts as the path that Run was given does.
	File string
	// Name is empty for a file that could not be loaded.
	Name string
	Line int
	// Failures is empty if the test passed. Its positions start at the test file's folder.
	Failures []*runtime.Diagnostic
	// Output holds what the test printed.
	Output  []string
	Elapsed time.Duration
	// Warnings holds those of its plans, such as of a late module that was skipped.
	Warnings []*runtime.Diagnostic
}

func (r *Result) warn(warning *runtime.Diagnostic) {
	isSame := func(other *runtime.Diagnostic) bool {
		return other.Pos == warning.Pos && other.Summary == warning.Summary
	}
	if !slices.ContainsFunc(r.Warnings, isSame) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// Failed reports whether any test failed.
func (r *Report) Failed() bool { return failures(r.Results) > 0 }

func failures(results []Result) (count int) {
	for _, result := range results {
		if len(result.Failures) > 0 {
			count++
		}
	}
	return count
}

// Run runs the tests in the given files, and in the given folders at any depth; with no path, in the
// current folder. A test that fails is no error, but finding none is.
func Run(ctx context.Context, paths []string, options Options) (*Report, error) {
	files, err := findFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	report := &Report{}
	for _, file := range files {
		report.Results = append(report.Results, runFile(ctx, file, options)...)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	switch {
	case len(report.Results) > 0:
		return report, nil
	case options.Run != nil && len(files) > 0:
		return nil, comm.WithHint(fmt.Errorf("no test matches %s", options.Run), "the pattern is a regular expression, for the names of the test_* functions")
	}
	return nil, comm.WithHint(errors.New("there are no tests"), "write functions named test_* in a file named *"+suffix)
}

func findFiles(ctx context.Context, paths []string) (files []string, err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot read %s: %w", root, errors.Unwrap(err))
		case info.IsDir():
			found, err := findInFolder(ctx, root)
			files = append(files, found...)
			if err != nil {
				return nil, err
			}
		case strings.HasSuffix(root, suffix):
			files = append(files, filepath.Clean(root))
		default:
			return nil, comm.WithHint(fmt.Errorf("%s is not a test file", root), "the name of a test file ends in "+suffix)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// findInFolder leaves out hidden files and folders.
func findInFolder(ctx context.Context, root string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != "." && strings.HasPrefix(filepath.Base(path), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && strings.HasSuffix(path, suffix):
			files = append(files, filepath.Join(root, path))
		}
		return ctx.Err()
	})
	return files, err
}

func runFile(ctx context.Context, file string, options Options) (results []Result) {
	var output []string
	options.Script.Print = func(pos runtime.Pos, text string) { output = append(output, pos.String()+": "+text) }
	if options.Libraries != nil {
		options.Script.Libraries = options.Libraries(starlarkapi.ProjectRoot(file))
	}
	tests, err := starlarkapi.LoadTests(ctx, file, options.Script)
	file = filepath.ToSlash(file)
	if err != nil {
		return []Result{{File: file, Failures: runtime.Diagnostics(err), Output: output}}
	}
	for _, test := range tests {
		if options.Run != nil && !options.Run.MatchString(test.Name) || ctx.Err() != nil {
			continue
		}
		start := time.Now()
		output = nil
		result := Result{File: file, Name: test.Name, Line: test.Pos.Line}
		result.Failures = runtime.Diagnostics(test.Run(testlib.WithWarnings(ctx, result.warn)))
		result.Output, result.Elapsed = output, time.Since(start)
		results = append(results, result)
	}
	return results
}
