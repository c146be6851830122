// Package providertest gives tests real providers, a fake one that misbehaves on request, and the
// services that the real ones talk to.
package providertest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Fake is the source of the provider in the folder fake.
const Fake = "example/fake"

// tool returns the first of the paths that exists among the tests' tools.
func tool(paths ...string) (string, error) {
	tools := cmp.Or(os.Getenv("STARPROV_TEST_TOOLS"), "/var/cache/starprov-test")
	for _, path := range paths {
		if _, err := os.Stat(filepath.Join(tools, path)); err == nil {
			return filepath.Join(tools, path), nil
		}
	}
	return "", fmt.Errorf("%s is missing: run .ci/test", filepath.Join(tools, paths[0]))
}

// RealMirror returns the folder that holds hashicorp/aws, kubernetes, local, random, restapi and tls.
func RealMirror() (string, error) { return tool("providers/plugins") }

// Tofu returns the path of OpenTofu.
func Tofu() (string, error) { return tool("opentofu/bin/tofu", "peers/bin/tofu") }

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
