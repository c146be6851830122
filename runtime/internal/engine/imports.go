package engine

import (
	"errors"
	"fmt"

	"github.com/starprov/starprov/runtime/internal/problem"
)

// checkImportsStay refuses to delete an object that a resource imports, as after a rename with no moved(...).
func checkImportsStay(r *round) error {
	type object struct{ provider, kind, id string }
	importers := map[object]*resourceNode{}
	for _, n := range r.resources {
		if d := n.planned; d != nil && d.importID != "" && d.prior != nil {
			importers[object{d.provider.Key, n.Spec.Type, d.prior.Attributes.Get("id").AsString()}] = n
		}
	}
	var errs []error
	for _, e := range r.endings {
		l := e.life
		if l.Object == nil || e.isForgotten || l.Gone || l.Home != nil {
			continue
		}
		id := l.Object.Attributes.Get("id").AsString()
		if n := importers[object{l.Provider, l.Address.Type(), id}]; n != nil && id != "" {
			errs = append(errs, problem.New(n.Pos, "%s imports the object that would be deleted as %s", n.Address, l.Address).
				WithHint(fmt.Sprintf("if it was renamed, add moved(%q, %q)", l.Address, n.Address)))
		}
	}
	return errors.Join(errs...)
}
