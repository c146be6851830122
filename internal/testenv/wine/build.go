//go:build linux

package wine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// deleteFallback makes package os delete files in the way that it keeps for older versions of
// Windows. Wine 8 lacks the newer call, and does not say so in the words that Go knows.
const deleteFallback = `package %s

import _ "unsafe"

//go:linkname wineDeleteFallback internal/syscall/windows.TestDeleteatFallback
var wineDeleteFallback bool

func init() { wineDeleteFallback = true }
`

// Build compiles the command in a folder of this module, such as "cmd/starprov", to exe.
func Build(exe, folder string) error { return compile(exe, folder, "main", "build") }

// BuildTests compiles the tests of the package in a folder of this module to exe.
func BuildTests(exe, folder string) error {
	return compile(exe, folder, filepath.Base(folder), "test", "-c", "-vet=off")
}

func compile(exe, folder, packageName string, verb ...string) error {
	_, file, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(file), "../../..", folder)
	scratch, err := os.MkdirTemp("", "wine-build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	added, overlay := filepath.Join(scratch, "added.go"), filepath.Join(scratch, "overlay.json")
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(dir, "under_wine.go"): added}})
	err = errors.Join(err, os.WriteFile(overlay, mapping, 0o644), os.WriteFile(added, fmt.Appendf(nil, deleteFallback, packageName), 0o644))
	if err != nil {
		return err
	}
	// These gcflags are those of .ci/run's build for Windows, so that each package is compiled once.
	build := exec.Command("go", append(verb, "-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w -checklinkname=0",
		"-overlay", overlay, "-o", exe, ".")...)
	build.Dir = dir
	build.Env = append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s for Windows: %w\n%s", folder, err, output)
	}
	return nil
}
