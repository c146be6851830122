package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestFullScript runs the scripts that cost too much for every run.
func TestFullScript(t *testing.T) {
	if os.Getenv("STARPROV_TEST_FULL") == "" {
		t.Skip("set STARPROV_TEST_FULL=1")
	}
	t.Parallel()
	testscript.Run(t, scriptParams(filepath.Join("testdata", "full")))
}
