// Package providertest gives tests real providers, a fake one that misbehaves on request, and the
// services that the real ones talk to.
package providertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

// Fake is the source of the provider in the folder fake.
const Fake = "example/fake"

// RealMirror returns the folder that holds hashicorp/aws, kubernetes, local, random, restapi and tls, or skips the test.
func RealMirror(t testing.TB) string {
	t.Helper()
	return need.Tool(t, "providers/plugins")
}

// Tofu returns the path of OpenTofu, or skips the test.
func Tofu(t testing.TB) string {
	t.Helper()
	return need.Tool(t, "opentofu/bin/tofu")
}

// FakePath returns where a mirror holds one version of the fake provider.
func FakePath(mirror, version string) string {
	return filepath.Join(mirror, "registry.opentofu.org", Fake, version, runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-fake_v"+version)
}

// BuildFake makes a folder into a mirror with versions 1.0.0 and 2.0.0 of the fake provider.
func BuildFake(mirror string) error {
	first := FakePath(mirror, "1.0.0")
	second := FakePath(mirror, "2.0.0")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", first, "github.com/starprov/starprov/internal/testenv/providertest/fake")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	if err := os.MkdirAll(filepath.Dir(second), 0o755); err != nil {
		return err
	}
	return os.Link(first, second)
}

// Ended reports whether a process is gone, or is only waiting to be reaped.
func Ended(pid string) bool {
	status, err := os.ReadFile("/proc/" + pid + "/stat")
	return err != nil || strings.Contains(string(status), ") Z ")
}
