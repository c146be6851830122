package sources

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/starlarkapi/internal/gitload"
)

const forms = `write "./folder", "git::https://host/repo.git//folder?ref=v1.0.0", or a registry's "NAMESPACE/NAME/SYSTEM"`

// IsLocal reports whether a source names a folder on this machine.
func IsLocal(source string) bool {
	first, _, _ := strings.Cut(strings.ReplaceAll(source, `\`, "/"), "/")
	return first == "." || first == ".." || first == "~" || strings.HasPrefix(source, "/") || filepath.IsAbs(source)
}

// LocalPath returns the path that a local source names. Either kind of slash separates on every system.
func LocalPath(source string) string {
	return filepath.FromSlash(strings.ReplaceAll(source, `\`, "/"))
}

// address is a source that is not local, taken apart. Its errors never quote it, since it may hold credentials.
type address struct {
	// getter is what stands before "::".
	getter   string
	location string
	// folder is what stands after "//", or ".".
	folder string
	// query is as it was written.
	query string
}

func split(source string) (a address, err error) {
	if getter, rest, found := strings.Cut(source, "::"); found && isWord(getter, "") {
		a.getter = getter
		source = rest
	}
	source, a.query, _ = strings.Cut(source, "?")
	start := 0
	if i := strings.Index(source, "://"); i >= 0 {
		start = i + len("://")
	}
	location, folder, _ := strings.Cut(source[start:], "//")
	a.location = source[:start] + location
	// Some write the folder after the query. Only a ref is sure to hold no "//" of its own.
	if query, late, found := strings.Cut(a.query, "//"); found && folder == "" && strings.HasPrefix(query, "ref=") {
		a.query = query
		folder = late
	}
	a.folder = path.Clean("./" + folder)
	if !fs.ValidPath(a.folder) || strings.Contains(folder, `\`) {
		return a, errors.New("the folder after // must stay inside the source, and use forward slashes")
	}
	return a, nil
}

// isWord reports whether text is letters and digits, with any of punctuation between them.
func isWord(text, punctuation string) bool {
	const alphanumerics = "abcdefghijklmnopqrstuvwxyz0123456789"
	text = strings.ToLower(text)
	return text != "" && strings.Trim(text, punctuation) == text && strings.Trim(text, alphanumerics+punctuation) == ""
}

func (a address) isOnForge() bool {
	host, _, _ := strings.Cut(a.location, "/")
	return host == "github.com" || host == "bitbucket.org"
}

func (a address) isGit() bool {
	return a.getter == "git" || a.getter == "" && (a.isOnForge() || strings.HasPrefix(a.location, "git@") || strings.HasPrefix(a.location, "git://"))
}

// repository returns a git source, and the folder in it.
func (a address) repository() (gitload.Source, string, error) {
	query, err := url.ParseQuery(a.query)
	if err != nil {
		return gitload.Source{}, "", errors.New("what follows the ? is not a query such as ref=v1.0.0")
	}
	for key := range query {
		if key != "ref" && key != "depth" { // only one commit is ever fetched
			return gitload.Source{}, "", hint.With(errors.New("a git source takes only ref and depth after the ?"), "git finds keys as it does in your shell: in the agent and in ~/.ssh")
		}
	}
	location, folder := a.location, a.folder
	if a.isOnForge() {
		parts := strings.Split(location, "/")
		if len(parts) < 3 || slices.Contains(parts[:3], "") || slices.Contains(parts, "..") {
			return gitload.Source{}, "", fmt.Errorf("a repository there is %s/OWNER/NAME", parts[0])
		}
		location = "https://" + strings.TrimSuffix(path.Join(parts[:3]...), ".git") + ".git"
		folder = path.Join(path.Join(parts[3:]...), folder)
	}
	// ParseQuery reads a + as a space, which no ref holds.
	source, err := gitload.Repository(location, strings.ReplaceAll(query.Get("ref"), " ", "+"))
	return source, folder, err
}

// listed names a module in a registry. Its parts are safe to use in URLs.
type listed struct {
	// host is empty when the source names none.
	host string
	// name is "NAMESPACE/NAME/SYSTEM".
	name string
}

func (a address) listed() (module listed, ok bool) {
	parts := strings.Split(a.location, "/")
	if len(parts) == 4 && isWord(parts[0], "-.:") && strings.ContainsAny(parts[0], ".:") {
		module.host = strings.ToLower(parts[0])
		parts = parts[1:]
	}
	module.name = strings.Join(parts, "/")
	return module, a.getter == "" && a.query == "" && len(parts) == 3 && !slices.ContainsFunc(parts, func(part string) bool { return !isWord(part, "-_") })
}

func (a address) unsupported() error {
	scheme, _, isURL := strings.Cut(a.location, "://")
	switch {
	case a.getter != "":
		return hint.With(fmt.Errorf("%s:: sources are not supported", a.getter), forms)
	case isURL && isWord(scheme, "+"):
		return hint.With(fmt.Errorf("a plain %s:// source is not supported", scheme), forms)
	}
	return hint.With(errors.New("this source is not a local folder, a git repository or a module in a registry"), forms)
}
