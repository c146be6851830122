package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/postgres"
	"github.com/starprov/starprov/runtime/state/s3"
	"github.com/starprov/starprov/runtime/state/sqlite"
)

// Almost any text can name a file, so a mangled URL would silently be a new, local state, with its
// password in the file's name. A script has put its folder before what it took for a path.
var (
	urlPattern        = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+]+)://`)
	brokenURLPattern  = regexp.MustCompile(`(?i)://|^[a-z][a-z0-9+]+:/|(^|[/\\])(s3|postgres|postgresql):`)
	settingsPattern   = regexp.MustCompile(`\b(dbname|password)=|\bhost=\S+ \w+=`)
	unexpandedPattern = regexp.MustCompile(`(^|[/\\])\$[A-Z_]|\$\{`)
)

// newBackend returns the state at a location that the user gave. Its errors never quote that.
func newBackend(location string) (state.Backend, error) {
	if strings.TrimSpace(location) != location || strings.ContainsFunc(location, unicode.IsControl) {
		return nil, comm.WithHint(errors.New("the state's location has a space or a line end around it, or a control character"),
			"remove it; a file with CRLF line ends may have put it there")
	}
	match := urlPattern.FindStringSubmatch(location)
	if match == nil {
		return fileBackend(location)
	}
	switch scheme := strings.ToLower(match[1]); scheme {
	case "postgres", "postgresql":
		return postgres.NewBackend(location)
	case "s3":
		return s3.NewBackend(location)
	default:
		return nil, comm.WithHint(fmt.Errorf("state cannot be kept at a %s:// URL", scheme), "give a file's path, a postgres:// URL or an s3:// URL")
	}
}

func fileBackend(path string) (state.Backend, error) {
	switch {
	case brokenURLPattern.MatchString(path):
		return nil, comm.WithHint(errors.New("the state's URL is not valid"), "it must start with postgres:// or s3://")
	case settingsPattern.MatchString(path):
		return nil, comm.WithHint(errors.New("the state's location is a list of PostgreSQL settings, not a URL"), "write it as postgres://USER@HOST/DATABASE")
	case unexpandedPattern.MatchString(path):
		return nil, comm.WithHint(errors.New("the state's location names an environment variable, which is not expanded"), "pass it in with var(...), or write ~/ for your home")
	}
	// No shell expands the ~ of --state=~/main.db.
	if path != "~" && fsutil.StartsAtHome(path) {
		expanded, err := fsutil.ExpandHome(path)
		if err != nil {
			return nil, fmt.Errorf("cannot find state %s: %w", path, err)
		}
		path = filepath.Clean(expanded)
	}
	return sqlite.NewBackend(path), nil
}
