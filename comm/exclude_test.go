package comm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExcluded(t *testing.T) {
	const name = "logs/a/[b].log"
	for pattern, want := range map[string]bool{
		"*.log": true, "**.log": true, "a": true, "a/": true, "/logs": true, "./logs/a/": true, "logs//a/.": true,
		"logs/**/*.log": true, "{**/a,x}/*": true, `\[b\]\.log`: true,
		"": false, "/": false, "/a": false, "./a": false, "logs/*.log": false, "./srv/www/logs": false, `a\\b`: false,
	} {
		patterns := []string{pattern}
		if err := CheckExclude(patterns, "/srv/www"); err != nil || Excluded(patterns, name) != want {
			t.Errorf("%q: got %v, want a match to be %t", pattern, err, want)
		}
	}
}

func TestCheckExclude(t *testing.T) {
	for _, c := range []struct{ root, pattern, complaint string }{
		{"www", "{a,b", "valid"}, {"www", "[a", "valid"}, {"www", "!keep", "back"}, {"www", `logs\old`, "backslash"},
		{"www", "logs/**.log", "**"}, {"www", "../www/a", ".."},
		{"/srv/www/", "/srv/www/a", "full path"}, {"~/www", "~/www/a", "full path"}, {"C:/www", "C:/www/a", "full path"},
	} {
		if err := CheckExclude([]string{c.pattern}, c.root); err == nil || !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if err := CheckExclude([]string{"app/cache"}, "app"); err != nil {
		t.Error(err)
	}
}

func TestScanLeavesOutTheState(t *testing.T) {
	root := t.TempDir()
	own := filepath.Join(root, "deploy", OwnFolder)
	if err := os.MkdirAll(filepath.Join(own, "logs"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{root, own} {
		if entries, err := Scan(t.Context(), folder, nil, HashFile); err != nil || len(entries) != 2 {
			t.Errorf("%s: got %v and %v, want itself and one folder", folder, entries, err)
		}
	}
	if _, err := Scan(t.Context(), root, []string{filepath.Join(root, "deploy")}, HashFile); err == nil {
		t.Error("a full path was taken for a pattern")
	}
}
