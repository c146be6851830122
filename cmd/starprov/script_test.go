package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
)

// A test file adds to these from its init function.
var (
	scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){}
	scriptSetups   []func(env *testscript.Env) error
	// scriptPrograms are put on the scripts' PATH. Each runs in a process of its own.
	scriptPrograms = map[string]func(){"starprov": patientMain}
)

// patientMain gives the hosts of a live plan longer to answer than a user's get, unless the test says how long.
func patientMain() {
	if at := slices.Index(os.Args, "--live"); at >= 0 {
		os.Args = slices.Insert(os.Args, at, "--connect-timeout="+waitLimit.String())
	}
	main()
}

// checkout is the root of the module.
var checkout = func() string {
	dir, _ := filepath.Abs(filepath.Join("..", ".."))
	return dir
}()

// buildDir holds what the tests build, until they end.
var buildDir string

type cleanedUp struct{ *testing.M }

func (m cleanedUp) Run() int {
	var err error
	if buildDir, err = os.MkdirTemp("", "starprov-build-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(buildDir)
	if err := keepHostnameOffTheNetwork(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	need.Signals()
	return m.M.Run()
}

// keepHostnameOffTheNetwork puts a wrapper first on PATH. Reading this machine's facts runs `hostname -f`,
// which asks a name server unless /etc/hosts has the answer.
func keepHostnameOffTheNetwork() error {
	program, err := exec.LookPath("hostname")
	if errors.Is(err, exec.ErrNotFound) {
		return nil
	}
	dir := filepath.Join(buildDir, "wrappers")
	wrapper := fmt.Appendf(nil, "#!/bin/sh\nRES_OPTIONS=attempts:0 exec %q \"$@\"\n", program)
	return errors.Join(err, os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "hostname"), wrapper, 0o755),
		os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH")))
}

func TestMain(m *testing.M) { testscript.Main(cleanedUp{m}, scriptPrograms) }

// TestScript runs testdata/script/CATEGORY_name.txtar, each in a fresh folder.
func TestScript(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(filepath.Join("testdata", "script")))
}

func scriptParams(dir string) testscript.Params {
	return testscript.Params{
		Dir:           dir,
		Cmds:          scriptCommands,
		Setup:         setUpScript,
		UpdateScripts: os.Getenv("STARPROV_TEST_UPDATE") != "",
	}
}

func setUpScript(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, ".home")
	for _, setting := range hermeticEnv(home) {
		name, value, _ := strings.Cut(setting, "=")
		env.Setenv(name, value)
	}
	env.Setenv("CHECKOUT", checkout)
	for _, setUp := range scriptSetups {
		if err := setUp(env); err != nil {
			return err
		}
	}
	return os.MkdirAll(home, 0o700)
}

// hermeticEnv is an environment that holds nothing of the user's own settings, keys or caches.
func hermeticEnv(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"XDG_CACHE_HOME=" + filepath.Join(home, ".cache"),
		"XDG_CONFIG_HOME=" + filepath.Join(home, ".config"),
		"LANG=C.UTF-8",
		"GIT_CONFIG_NOSYSTEM=1",
		"AWS_EC2_METADATA_DISABLED=true",
		"STARPROV_REGISTRY=off",
		"STARPROV_TEST_TOOLS=" + need.ToolPath(""),
		"STARPROV_TEST_FULL=" + os.Getenv("STARPROV_TEST_FULL"),
		// The race detector otherwise sleeps for a second at every exit.
		"GORACE=atexit_sleep_ms=0",
	}
}

// buildBinary builds the command as users get it, once: without cgo and the race detector.
var buildBinary = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(buildDir, "bin", "starprov")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return binary, nil
})

// realBinary returns the path of the command built without the race detector, for heavy tests.
func realBinary(t testing.TB) string {
	t.Helper()
	binary, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}
