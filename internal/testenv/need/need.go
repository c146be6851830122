// Package need is how a test says what it needs beyond Go and a POSIX shell with its tools. A test
// whose need is not met is skipped. .ci/test lists those, and with CI=true fails for them.
//
// A fixture states its own needs, so that a test which starts one has nothing to add.
package need

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// That skips the test unless met is true. what completes "needs ...".
func That(t testing.TB, met bool, what string) {
	t.Helper()
	if met {
		return
	}
	if err := record(t.Name(), what); err != nil {
		t.Fatal(err)
	}
	t.Skip("needs " + what)
}

// record adds a line to the list that .ci/test prints.
func record(test, what string) error {
	path := os.Getenv("STARPROV_TEST_SKIPS")
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	folder := "."
	if info, ok := debug.ReadBuildInfo(); ok {
		folder = strings.TrimSuffix(strings.TrimPrefix(info.Path, "github.com/starprov/starprov/"), ".test")
	}
	_, err = fmt.Fprintf(file, "%s\t%s\t%s\n", what, folder, test)
	return err
}

// Program needs each program, by its path or on PATH.
func Program(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		That(t, err == nil, "the program "+program)
	}
}

// ToolPath returns a path in the folder that .ci/setup.d fills. Only STARPROV_TEST_TOOLS names that
// folder, so a plain `go test` runs nothing from it.
func ToolPath(path string) string {
	return filepath.Join(os.Getenv("STARPROV_TEST_TOOLS"), path)
}

// Tool needs what [ToolPath] names, such as "ansible/bin", and returns its path.
func Tool(t testing.TB, path string) string {
	t.Helper()
	_, err := os.Stat(ToolPath(path))
	name, _, _ := strings.Cut(path, "/")
	That(t, err == nil && os.Getenv("STARPROV_TEST_TOOLS") != "", "the tool "+name+", which .ci/test installs")
	return ToolPath(path)
}

// Sandbox needs root, in the namespaces that .ci/test makes: there a test may mount, and nothing but
// loopback can be reached. Root alone is not enough.
func Sandbox(t testing.TB) {
	t.Helper()
	That(t, inSandbox(), "root, in the private network of .ci/test")
}

var inSandbox = sync.OnceValue(func() bool {
	// The function offline of .ci/lib.sh gives its name to process 1. Unlike a variable, that cannot be carried outside.
	first, _ := os.ReadFile("/proc/1/cmdline")
	if os.Geteuid() != 0 || !strings.Contains(string(first), "\x00offline\x00") {
		return false
	}
	interfaces, err := net.Interfaces()
	return err == nil && !slices.ContainsFunc(interfaces, func(network net.Interface) bool {
		return network.Flags&net.FlagUp != 0 && network.Flags&net.FlagLoopback == 0
	})
})

// Setting needs a variable, whose name starts with STARPROV_TEST_, and returns its value. Such a
// test runs only on request, so CI=true does not fail for it.
func Setting(t testing.TB, name string) string {
	t.Helper()
	That(t, os.Getenv(name) != "", name)
	return os.Getenv(name)
}

// IsFull reports whether tests are to run at full size.
func IsFull() bool { return os.Getenv("STARPROV_TEST_FULL") == "1" }

// Full is for a test that costs too much for every run. CI=true does not fail for it.
func Full(t testing.TB) {
	t.Helper()
	That(t, IsFull(), "STARPROV_TEST_FULL=1")
}
