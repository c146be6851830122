package files

import (
	"path/filepath"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// Lookup gives a template a variable, or nil if there is none.
type Lookup func(name string) (starlark.Value, error)

// HostVariables is the variables of an inventory's host. Of those in jinja(path, **host.vars), only the
// ones that the template reads are resolved, and only those can make its text secret.
type HostVariables interface {
	deferred.LazyDict
	// Identity tells them from any other host's.
	Identity() string
	// Render calls render, and returns its text: secret if it has read a secret, and deferred if that lacks its key.
	// The values of given, which may be nil, win over the variables, also where one variable reads another.
	Render(engine *deferred.Engine, given Lookup, render func(Lookup) (string, error)) (starlark.Value, error)
	// MissingHint says what to do about a variable that is not among them.
	MissingHint(name string) string
}

// splitHost takes the host's variables out of a call's named values. Those that the call names win over them.
func splitHost(c *eval.Call) (host HostVariables, values *starlark.Dict, err error) {
	named := slices.DeleteFunc(slices.Clone(c.Keywords), func(pair starlark.Tuple) bool {
		own, ok := pair[1].(HostVariables)
		if ok && pair[0] == starlark.String(deferred.LazyKeyword) {
			host = own
			return true
		}
		return false
	})
	if host == nil || !c.Eval.InOperation() {
		return host, eval.DictOf(named), nil
	}
	// An operation's fingerprint covers the host's own variables, and not the rest of the inventory.
	whole, err := host.Resolve()
	if err != nil {
		return nil, nil, err
	}
	return nil, eval.DictOf(append(whole.Items(), named...)), nil
}

// JinjaLoad returns what finds the files that the template in a variable looks up, from the folder dir.
func JinjaLoad(engine *deferred.Engine, dir string) func(jinja.Folder, string) (*jinja.File, error) {
	return func(folder jinja.Folder, name string) (*jinja.File, error) {
		e := eval.Of(engine.Thread)
		if e == nil {
			return nil, deferred.Errorf("a variable cannot look up a file for a template that has a deferred value").Safe().
				Hint("pass the variable by name too, as in jinja(path, key = host.vars.key, **host.vars)")
		}
		return newJinjaLoader(e, source.Location{Path: filepath.Join(dir, "variable")}).load(folder, name)
	}
}
