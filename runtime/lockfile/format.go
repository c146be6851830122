package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/runtime"
)

const (
	// A file without modules is written in format 1, which the first release reads.
	currentFormat = 2
	header        = "# Written by starprov. Commit this file; `starprov lock --upgrade` moves its pins.\n\n"
	repairHint    = "restore the file from version control, or delete it and run `starprov lock` to pin everything anew"
)

// Contents is what a lock file holds, in the file's order.
type Contents struct {
	Git       []Git      `toml:"git,omitempty"`
	Providers []Provider `toml:"provider,omitempty"`
	Modules   []Module   `toml:"module,omitempty"`
}

type document struct {
	Format int `toml:"format"`
	Contents
}

type entry interface {
	name() string
	validate() error
}

func index[E entry](entries []E, name string) int {
	return slices.IndexFunc(entries, func(e E) bool { return e.name() == name })
}

func put[E entry](entries []E, e E) []E {
	if i := index(entries, e.name()); i >= 0 {
		entries[i] = e
		return entries
	}
	return append(entries, e)
}

// clone returns a deep copy, in the one order and form that is written.
func (c Contents) clone() Contents {
	clone := Contents{Git: sorted(c.Git), Providers: sorted(c.Providers), Modules: sorted(c.Modules)}
	for i, provider := range clone.Providers {
		clone.Providers[i].Hashes = slices.Compact(slices.Sorted(slices.Values(provider.Hashes)))
	}
	return clone
}

func sorted[E entry](entries []E) []E {
	return slices.SortedFunc(slices.Values(entries), func(a, b E) int { return cmp.Compare(a.name(), b.name()) })
}

func (c Contents) edited(edit func(*Contents)) (result Contents, changed bool) {
	result = c.clone()
	edit(&result)
	result = result.clone()
	return result, !reflect.DeepEqual(result, c.clone())
}

func (c Contents) marshal() ([]byte, error) {
	doc := document{Format: 1, Contents: c}
	if len(c.Modules) > 0 {
		doc.Format = currentFormat
	}
	body, err := toml.Marshal(doc)
	return append([]byte(header), body...), err
}

func parse(data []byte) (Contents, error) {
	data, err := text.Decode(data)
	if err != nil {
		return Contents{}, damaged(0, 0, err.Error())
	}
	if err := refuseConflict(data); err != nil {
		return Contents{}, err
	}
	var doc document
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&doc)
	switch {
	case doc.Format > currentFormat:
		return Contents{}, &runtime.Diagnostic{
			Pos:     runtime.Pos{File: Name},
			Summary: fmt.Sprintf("the lock file has format %d, and this starprov reads up to %d", doc.Format, currentFormat),
			Hint:    "upgrade starprov",
		}
	case err != nil:
		return Contents{}, explainTOML(err)
	case doc.Format < 1:
		return Contents{}, damaged(0, 0, "it has no `format` line")
	}
	contents := doc.clone()
	if err := cmp.Or(validateAll(contents.Git), validateAll(contents.Providers), validateAll(contents.Modules)); err != nil {
		return Contents{}, damaged(0, 0, err.Error())
	}
	return contents, nil
}

func refuseConflict(data []byte) error {
	for i, line := range strings.Split(string(data), "\n") {
		for _, marker := range []string{"<<<<<<<", "|||||||", "=======", ">>>>>>>"} {
			if strings.HasPrefix(line, marker) {
				return &runtime.Diagnostic{
					Pos:     runtime.Pos{File: Name, Line: i + 1},
					Summary: "the lock file has an unresolved merge conflict",
					Hint:    "take one side (`git checkout --ours " + Name + "`), then run `starprov lock` to add what it lacks",
				}
			}
		}
	}
	return nil
}

func explainTOML(err error) error {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, column := strict.Errors[0].Position()
		return damaged(line, column, fmt.Sprintf("unknown key %q", strings.Join(strict.Errors[0].Key(), ".")))
	}
	reason := strings.TrimPrefix(err.Error(), "toml: ")
	if strings.HasPrefix(reason, "cannot ") { // the rest names Go types
		reason = "a value has the wrong type"
	}
	if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := decode.Position()
		return damaged(line, column, reason)
	}
	return damaged(0, 0, reason)
}

func damaged(line, column int, reason string) error {
	return &runtime.Diagnostic{
		Pos:     runtime.Pos{File: Name, Line: line, Column: column},
		Summary: "the lock file is damaged: " + reason,
		Hint:    repairHint,
	}
}

// validateAll expects entries to be sorted.
func validateAll[E entry](entries []E) error {
	for i, e := range entries {
		if i > 0 && entries[i-1].name() == e.name() {
			return fmt.Errorf("it has two entries for %s", e.name())
		}
		if err := e.validate(); err != nil {
			return err
		}
	}
	return nil
}

// Commits and versions become parts of paths and command lines, so their form is checked here.
var (
	commitForm  = lazyre.New(`^[0-9a-f]+$`)
	versionForm = lazyre.New(`^[0-9][0-9A-Za-z.+-]*$`)
	hashForm    = lazyre.New(`^[a-z][a-z0-9]*:[0-9A-Za-z+/=]+$`)
)

func (g Git) validate() error {
	switch {
	case !isText(g.URL) || !isText(g.Ref):
		return fmt.Errorf("the git entry %q needs a url and a ref", g.name())
	case !commitForm().MatchString(g.Commit) || len(g.Commit) != 40 && len(g.Commit) != 64:
		return fmt.Errorf("%s has %q where a full commit id belongs", g.name(), g.Commit)
	}
	return validateHashes(g.name(), g.Hash)
}

func (p Provider) validate() error {
	switch {
	case !isText(p.Source) || p.Constraints != "" && !isText(p.Constraints):
		return fmt.Errorf("the provider entry %q needs a source and readable constraints", p.Source)
	case !versionForm().MatchString(p.Version):
		return fmt.Errorf("%s has %q where a version belongs", p.Source, p.Version)
	case len(p.Hashes) == 0:
		return fmt.Errorf("%s has no hashes", p.Source)
	}
	return validateHashes(p.Source, p.Hashes...)
}

func validateHashes(name string, hashes ...string) error {
	for _, hash := range hashes {
		if !hashForm().MatchString(hash) {
			return fmt.Errorf("%s has %q where a hash belongs", name, hash)
		}
	}
	return nil
}

func isText(s string) bool {
	return s != "" && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}
