package textfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUTF16WithoutAMarkIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte("\x00H\x00o\x00s\x00t"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := new(Cache[string]).Load(path, func(_, content string) (string, error) { return content, nil })
	if want := "cannot read " + path + ": it looks like UTF-16 without a byte order mark"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
