//go:build linux

package powershell

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// pwshIn starts PowerShell for Linux in dir, with options before starprov's own.
func pwshIn(t *testing.T, dir string, options ...string) Shell {
	pwsh, home := winhost.Pwsh(t), t.TempDir()
	return Shell{Exec: func(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		process := exec.CommandContext(ctx, pwsh, slices.Concat(options, argv[1:])...)
		process.Dir = dir
		process.Env = append([]string{"HOME=" + home, "PATH=/usr/bin:/bin"}, winhost.Settings...)
		process.Stdout, process.Stderr = stdout, stderr
		input, err := process.StdinPipe()
		if err != nil {
			return 0, err
		}
		go func() {
			defer input.Close()
			_, _ = io.Copy(input, stdin) // the process may stop reading at any time
		}()
		return 0, process.Run()
	}}
}

func outputOf(t *testing.T, shell Shell, cmd comm.Command) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status, err := shell.Run(t.Context(), cmd)
	if status != 0 || err != nil {
		t.Fatalf("got %d, %v, %q and %q", status, err, stdout.String(), stderr.String())
	}
	return stdout.String()
}

// 5.1 takes its first folder for a pattern, and so starts in another that matches, or in its own.
func TestJobStartsInAFolderWithBrackets(t *testing.T) {
	t.Parallel()
	dir, other := filepath.Join(t.TempDir(), "site[1]"), t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "sub"), 0o755); err != nil {
		t.Fatal(err)
	}
	shell := pwshIn(t, dir, "-WorkingDirectory", other)
	if got := outputOf(t, shell, comm.Command{Lines: []string{"$PWD.ProviderPath"}, Dir: "sub"}); got != dir+"/sub\n" {
		t.Errorf("the command ran in %s", got)
	}
	if _, err := shell.Upload(t.Context(), comm.Upload{Destination: "file", Entries: comm.Bytes([]byte("a"))}); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "file")); err != nil {
		t.Error(err)
	}
}

// In 5.1, but not in 7, a line on stderr fails the command if PowerShell stands in between. Both
// decide that in the same way.
func TestProgramsInheritStderr(t *testing.T) {
	t.Parallel()
	const probe = `sh -c 'test /proc/$$/fd/2 -ef /proc/$PPID/fd/2 && echo own || echo redirected'`
	got := outputOf(t, pwshIn(t, ""), comm.Command{Lines: []string{
		probe, "$x = " + probe, "$x", probe + " | Write-Output", "function f { " + probe + " }", "$input | f", probe + " 2>&1",
	}})
	if got != "own\nown\nown\nown\nredirected\n" {
		t.Errorf("got %q", got)
	}
}

// PowerShell gives $null for a property that fails.
func TestPathThatCannotBeLookedAtIsNamed(t *testing.T) {
	t.Parallel()
	name := strings.Repeat("n", 300)
	_, err := pwshIn(t, t.TempDir()).Upload(t.Context(), comm.Upload{Destination: name, Entries: comm.Bytes([]byte("a"))})
	if err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("got %v", err)
	}
}

// mklink prints a line for each link, and waits until that is read.
func TestUploadOfManyLinksReadsTheirOutput(t *testing.T) {
	t.Parallel()
	host := func(_ context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		mark := markOf(t, argv)
		both := io.MultiWriter(stdout, stderr)
		fmt.Fprint(both, mark, "1;")
		skipFrames(t, stdin, 3)          // the script, the settings and the manifest
		fmt.Fprintln(stdout, "ZW5kAA==") // the survey's end
		for skipFrames(t, stdin, 1) != "end" {
			fmt.Fprintln(stdout, "symbolic link created")
		}
		fmt.Fprint(both, mark, "0;")
		return 0, nil
	}
	entries := []comm.Entry{{Path: ".", Mode: fs.ModeDir}}
	for i := range 2 * inputBuffer / 1000 {
		entries = append(entries, comm.Entry{Path: fmt.Sprint(i), Mode: fs.ModeSymlink, Target: strings.Repeat("t", 1000)})
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	result, err := Shell{Exec: host}.Upload(ctx, comm.Upload{Destination: "links", Entries: entries})
	if err != nil || result.Copied != len(entries)-1 {
		t.Errorf("got %+v and %v", result, err)
	}
}

func markOf(t *testing.T, argv []string) string {
	bootstrap, err := base64.StdEncoding.DecodeString(strings.Split(argv[len(argv)-1], "'")[1])
	if err != nil {
		t.Error(err)
	}
	return strings.Split(string(bootstrap), "'")[1]
}

// skipFrames reads count frames, and returns the last.
func skipFrames(t *testing.T, input io.Reader, count int) string {
	var content []byte
	for range count {
		var size int64
		_, sizeErr := fmt.Fscanf(io.LimitReader(input, 10), "%d", &size)
		var err error
		content, err = io.ReadAll(base64.NewDecoder(base64.StdEncoding, io.LimitReader(input, size)))
		if err := cmp.Or(sizeErr, err); err != nil {
			t.Error(err)
			return "end"
		}
	}
	return string(content)
}
