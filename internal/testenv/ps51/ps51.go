//go:build linux

// Package ps51 checks that scripts use only what Windows PowerShell 5.1 has, which cannot run here.
//
// Syntax is judged by PowerShell 7's parser, less what is newer than 5.1. Types and members are
// looked up in the reference assemblies of .NET Framework 4.6.2, by name and by the number of
// arguments, not by their types. Cmdlets and PowerShell's own types must be listed in known.txt.
// Code under `if ($PSVersionTable.PSEdition -eq 'Core')`, or under a test for version 7, is exempt.
package ps51

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// Check fails the test for each thing in scripts, which are given by name, that 5.1 lacks. They may
// call each other's functions.
func Check(t *testing.T, scripts map[string]string) {
	t.Helper()
	for _, problem := range problems(t, scripts) {
		t.Error(problem)
	}
}

func problems(t *testing.T, scripts map[string]string) []string {
	t.Helper()
	input, err := json.Marshal(scripts)
	if err != nil {
		t.Fatal(err)
	}
	_, file, _, _ := runtime.Caller(0)
	framework := need.Tool(t, "wine/framework")
	check := exec.CommandContext(t.Context(), winhost.Pwsh(t), "-NoProfile", "-NonInteractive", "-File", filepath.Join(filepath.Dir(file), "check.ps1"), framework)
	var stderr strings.Builder
	check.Env = append([]string{"HOME=" + t.TempDir()}, winhost.Settings...)
	check.Stdin = bytes.NewReader(input)
	check.Stderr = &stderr
	output, err := check.Output()
	if err != nil {
		t.Fatalf("the check failed: %v\n%s", err, stderr.String())
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}
