package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/starprov/starprov/internal/hint"
)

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
	if err != nil || strings.ContainsAny(text, "~_ ") || text[0] == 'v' {
		return false
	}
	if c.terms == nil {
		return v.Prerelease() == ""
	}
	return c.terms.Check(v)
}

// Newest returns the highest of the versions that c allows, or "".
func (c Constraint) Newest(versions []string) string {
	allowed := slices.DeleteFunc(slices.Clone(versions), func(v string) bool { return !c.Allows(v) })
	if len(allowed) == 0 {
		return ""
	}
	return slices.MaxFunc(allowed, func(a, b string) int {
		return version.Must(version.NewSemver(a)).Compare(version.Must(version.NewSemver(b)))
	})
}
