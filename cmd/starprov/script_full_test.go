package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
)

// TestFullScript runs the scripts that cost too much for every run.
func TestFullScript(t *testing.T) {
	need.Full(t)
	t.Parallel()
	testscript.Run(t, scriptParams(filepath.Join("testdata", "full")))
}
