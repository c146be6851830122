package install

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/registry"
)

// The two public registries hold the same providers under the same names.
const (
	defaultHost   = registry.DefaultHost
	terraformHost = "registry.terraform.io"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// Source names a provider. Host is empty when the script named none.
type Source struct{ Host, Namespace, Type string }

// ParseSource reads "[[HOST/]NAMESPACE/]TYPE". The parts are safe to use in paths and URLs.
func ParseSource(text string) (Source, error) {
	parts := strings.Split(strings.ToLower(text), "/")
	if len(parts) > 3 || slices.ContainsFunc(parts, func(part string) bool { return !isName(part, "-_.:") }) {
		return Source{}, badSource(text)
	}
	source := Source{Namespace: "hashicorp", Type: parts[len(parts)-1]}
	if len(parts) >= 2 {
		source.Namespace = parts[len(parts)-2]
	}
	if len(parts) == 3 {
		source.Host = parts[0]
	}
	if !isName(source.Namespace, "-_") || !isName(source.Type, "-_") {
		return Source{}, badSource(text)
	}
	return source, nil
}

func badSource(text string) error {
	return hint.With(fmt.Errorf("%q is not a provider's source", text), `write NAMESPACE/TYPE or HOST/NAMESPACE/TYPE, such as "hashicorp/aws"`)
}

func isName(text, punctuation string) bool {
	const alphanumerics = "abcdefghijklmnopqrstuvwxyz0123456789"
	return text != "" && strings.Contains(alphanumerics, text[:1]) && strings.Trim(text, alphanumerics+punctuation) == ""
}

// String returns the source as a script would write it.
func (s Source) String() string {
	return strings.TrimPrefix(s.Host+"/"+s.Namespace+"/"+s.Type, "/")
}

// Short returns s without its host, if that is one of the public registries.
func (s Source) Short() Source {
	if s.Host == defaultHost || s.Host == terraformHost {
		s.Host = ""
	}
	return s
}

// Full returns the source with its host, as the lock file has it.
func (s Source) Full() string { return s.hosts()[0] + "/" + s.Namespace + "/" + s.Type }

func (s Source) hosts() []string {
	if s.Host == "" {
		return []string{defaultHost, terraformHost}
	}
	return []string{s.Host}
}

// folder returns where a mirror keeps the provider's versions.
func (s Source) folder(mirror, host string) string {
	if runtime.GOOS == "windows" {
		host = strings.ReplaceAll(host, ":", "_")
	}
	return filepath.Join(mirror, host, s.Namespace, s.Type)
}
