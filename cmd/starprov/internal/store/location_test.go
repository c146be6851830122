package store

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestMangledLocationIsNoFile(t *testing.T) {
	for location, want := range map[string]string{
		" s3://bucket/prod":                          "a space",
		"s3://bucket/prod ":                          "a space",
		"/site/prod.db\r":                            "a line end",
		`"s3://bucket/prod"`:                         "not valid",
		"jdbc:postgresql://ada:hunter2@db/ops":       "not valid",
		"gs:/bucket/prod":                            "not valid",
		"/site/s3:/bucket/prod":                      "not valid",
		"/site/postgres:ops":                         "not valid",
		"/site/host=db user=ada":                     "PostgreSQL settings",
		"user=ada password=hunter2":                  "PostgreSQL settings",
		"/site/$HOME/prod.db":                        "not expanded",
		"/site/prod-${STAGE}.db":                     "not expanded",
		"mysql://ada:hunter2@db/ops":                 "cannot be kept",
		"postgres://db/ops?state=a&state=b":          "twice",
		"postgres://db/ops?state=a?password=hunter2": "with &",
	} {
		if _, err := newBackend(location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error that says %q", location, err, want)
		}
	}
}

func TestPaths(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for location, want := range map[string]string{
		"~/prod.db": filepath.Join(home, "prod.db"), "C:/my site/prod.db": "C:/my site/prod.db", "env=prod/09:30.db": "env=prod/09:30.db",
	} {
		if backend, err := newBackend(location); err != nil || backend.Location() != want {
			t.Errorf("%q: got %v, %v", location, backend, err)
		}
	}
}
