package local_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/wine"
)

// TestUnderWine runs this package's tests for Windows. The cases that are quick are those in which
// the Go side differs most: downloads and cancelling.
func TestUnderWine(t *testing.T) {
	machine := wine.Start(t)
	if err := wine.BuildTests(filepath.Join(machine.C, "test.exe"), "comm/local"); err != nil {
		t.Fatal(err)
	}
	line := `C:\test.exe -test.v`
	if !need.IsFull() {
		line += ` -test.run "/^(download_a_folder|cancelled)$"`
	}
	var stdout, stderr strings.Builder
	status, err := machine.Run(t.Context(), wine.Process{Line: line, Stdout: &stdout, Stderr: &stderr})
	if status != 0 || err != nil || !strings.Contains(stdout.String(), "PASS: TestConformance/cancelled") {
		t.Errorf("status %d, %v:\n%s%s", status, err, stdout.String(), stderr.String())
	}
}
