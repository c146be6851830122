package install

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/starprov/starprov/internal/hint"
)

// The two public registries hold the same providers under the same names.
const (
	defaultHost   = "registry.opentofu.org"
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

// Constraint says which versions a script allows. The zero value allows every release.
type Constraint struct {
	text  string
	terms version.Constraints
}

// ParseConstraint reads a constraint such as ">= 6.1, < 7" or "~> 6.1".
func ParseConstraint(text string) (Constraint, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Constraint{}, nil
	}
	terms := strings.Split(text, ",")
	for i, term := range terms {
		term = strings.TrimSpace(term)
		if strings.HasPrefix(term, "~>") && !strings.Contains(term, ".") {
			terms[i] = term + ".0" // "~> 6" stays below 7
		}
	}
	parsed, err := version.NewConstraint(strings.Join(terms, ","))
	if err != nil {
		return Constraint{}, hint.With(fmt.Errorf("%q is not a version constraint", text), `write one such as "6.46.0", "~> 6.46" or ">= 6.1, < 7"`)
	}
	return Constraint{text, parsed}, nil
}

func (c Constraint) String() string { return c.text }

// Allows reports whether text is a version that c allows. A prerelease must be named to be allowed.
func (c Constraint) Allows(text string) bool {
	v, err := version.NewSemver(text)
	if err != nil || !isName(strings.ToLower(text), ".+-") || text[0] == 'v' {
		return false
	}
	if c.terms == nil {
		return v.Prerelease() == ""
	}
	return c.terms.Check(v)
}

// newest returns the highest of the versions that c allows, or "".
func (c Constraint) newest(versions []string) string {
	allowed := slices.DeleteFunc(slices.Clone(versions), func(v string) bool { return !c.Allows(v) })
	if len(allowed) == 0 {
		return ""
	}
	return slices.MaxFunc(allowed, func(a, b string) int {
		return version.Must(version.NewSemver(a)).Compare(version.Must(version.NewSemver(b)))
	})
}
