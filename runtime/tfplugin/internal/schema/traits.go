package schema

import (
	"github.com/starprov/starprov/runtime"
)

// Traits describes the value at a path, as [runtime.Schema.Traits] does.
func (o *Object) Traits(keys []string) runtime.Traits {
	f := &Field{Type: o.Type, Nested: o, Nesting: Single}
	isSensitive := false
	for _, key := range keys {
		if !f.Type.IsCollectionType() && (!f.Type.IsObjectType() || !f.Type.HasAttribute(key)) {
			return runtime.Traits{Sensitive: isSensitive}
		}
		f = f.part(f.Type, key, 0)
		isSensitive = isSensitive || f.Sensitive
	}
	return runtime.Traits{Set: f.Type.IsSetType(), Sensitive: isSensitive}
}
