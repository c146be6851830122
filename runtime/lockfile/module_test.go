package lockfile

import (
	"strings"
	"testing"
)

func TestTheFormatIs2OnlyWhileAModuleIsPinned(t *testing.T) {
	dir := t.TempDir()
	network := Module{Source: "registry.opentofu.org/team/net/aws", Constraints: "~> 1.0", Version: "1.2.0", Hash: "sha256:00"}
	if _, err := Open(dir, Record).PinModule(t.Context(), network); err != nil {
		t.Fatal(err)
	}
	wantContents(t, dir, Contents{Modules: []Module{network}})
	if text := fileText(t, dir, Name); !strings.Contains(text, "format = 2\n") {
		t.Errorf("with a module, the file is\n%s", text)
	}
	if err := Open(dir, Record).Prune(t.Context()); err != nil {
		t.Fatal(err)
	}
	if text := fileText(t, dir, Name); !strings.HasSuffix(text, "format = 1\n") {
		t.Errorf("without it, the file is\n%s", text)
	}
}

func TestAModulesFolderStaysInsideIt(t *testing.T) {
	_, err := parse([]byte("format = 2\n[[module]]\nsource = 'a'\nversion = '1'\nfolder = '../x'\nhash = 'sha256:00'\n"))
	if err == nil || !strings.Contains(err.Error(), "where a folder inside it belongs") {
		t.Errorf("got %v", err)
	}
}
