package winrm

import (
	"cmp"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/internal/testenv/need"
)

// TestRealWindows is described in docs/windows.md.
func TestRealWindows(t *testing.T) {
	conformsAt(t, need.Setting(t, "STARPROV_TEST_WINRM"))
}

// conformsAt takes a URL such as https://user:password@host?auth=basic&insecure&home=/mnt/profile.
func conformsAt(t *testing.T, location string) {
	parts, err := url.Parse(location)
	if err != nil || parts.Scheme != "http" && parts.Scheme != "https" {
		t.Fatal("STARPROV_TEST_WINRM is not an http or https URL")
	}
	query := parts.Query()
	config := Config{
		Host: parts.Hostname(), User: parts.User.Username(), HTTPS: parts.Scheme == "https",
		Auth: query.Get("auth"), CAFile: query.Get("ca_file"), Insecure: query.Has("insecure"),
	}
	config.Password, _ = parts.User.Password()
	config.Port, _ = strconv.Atoi(cmp.Or(parts.Port(), "0"))
	dialer, err := NewDialer(config)
	if err != nil {
		t.Fatal(err)
	}
	connect := func(t *testing.T) comm.Conn {
		conn, err := dialer.Dial(t.Context(), func(reason string) { t.Log(reason) })
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	commtest.Run(t, commtest.Target{Dial: connect, Home: query.Get("home"), Dialect: commtest.Windows()})
	t.Run("a private file there and back", func(t *testing.T) { thereAndBack(t, connect(t)) })
}

func thereAndBack(t *testing.T, conn comm.Conn) {
	folder, back := "case-"+rand.Text()[:8], filepath.Join(t.TempDir(), "back")
	for range 2 { // the second replaces the first
		content := strings.Repeat(rand.Text()+"\x00\xff\r\n", 20_000)
		if _, err := conn.Upload(t.Context(), comm.Upload{Destination: folder + `\é [1]`, Entries: comm.Bytes([]byte(content)), Mode: new(uint32(0o600))}); err != nil {
			t.Fatal(err)
		}
		_, err := conn.Download(t.Context(), comm.Download{Source: folder + "/é [1]", Destination: back, Mode: 0o600})
		if got, _ := os.ReadFile(back); err != nil || string(got) != content {
			t.Fatalf("%d of %d bytes came back: %v", len(got), len(content), err)
		}
	}
	sweep := `Get-ChildItem -Directory | Where-Object Name -cmatch '^case-[A-Z2-7]{8}$' | Remove-Item -Recurse -Force`
	if status, err := conn.Run(t.Context(), comm.Command{Lines: []string{sweep}}); status != 0 || err != nil {
		t.Errorf("removing the cases' folders: %d, %v", status, err)
	}
}
