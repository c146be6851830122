package schema

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
)

// PlanFaults lists the paths at which a plan says neither what was configured nor what was there.
func (o *Object) PlanFaults(prior, config, planned cty.Value) []string {
	return o.planFaults(prior, config, planned, "")
}

func (o *Object) planFaults(prior, config, planned cty.Value, path string) (faults []string) {
	if !present(config) || !present(planned) {
		return unless(config.IsNull() == planned.IsNull() && config.IsKnown() == planned.IsKnown(), path)
	}
	for _, f := range o.Fields {
		faults = append(faults, f.planFaults(attribute(prior, f), attribute(config, f), attribute(planned, f), join(path, f.Name))...)
	}
	return faults
}

func (f *Field) planFaults(prior, config, planned cty.Value, path string) (faults []string) {
	switch {
	case f.WriteOnly, f.Computed && config.IsNull(), !config.IsNull() && !prior.IsNull() && Equal(planned, prior):
		return nil
	case f.Nested == nil || !present(config) || !present(planned):
		return unless(len(Departures(config, planned)) == 0, path)
	case f.isSingle():
		return f.Nested.planFaults(prior, config, planned, path)
	case f.Nesting == Set: // its elements cannot be paired
		return unless(f.Block || mayBeAsLong(planned, config), path)
	case config.LengthInt() != planned.LengthInt():
		return []string{path}
	}
	for key, element := range config.Elements() {
		faults = append(faults, f.Nested.planFaults(child(prior, key), element, child(planned, key), join(path, keyText(key)))...)
	}
	return faults
}

// mayBeAsLong reports whether two sets can end up with one length. Elements that are not wholly known
// may turn out to be the same one.
func mayBeAsLong(planned, config cty.Value) bool {
	if !config.IsWhollyKnown() || planned.LengthInt() == config.LengthInt() {
		return true
	}
	return !planned.IsWhollyKnown() && planned.LengthInt() > config.LengthInt() && config.LengthInt() > 0
}

// Departures lists the paths at which actual is not what was known of it beforehand.
func Departures(expected, actual cty.Value) []string { return departures(expected, actual, "") }

func departures(expected, actual cty.Value, path string) (faults []string) {
	switch t := expected.Type(); {
	case !expected.IsKnown() || Equal(expected, actual):
		return nil
	case expected.IsNull() || !present(actual) || t.IsPrimitiveType() || actual.Type().IsPrimitiveType():
		return []string{path}
	case t.IsSetType(): // unknown elements may turn out to be the same one
		items := actual.AsValueSlice()
		for _, element := range expected.AsValueSlice() {
			if !slices.ContainsFunc(items, func(item cty.Value) bool { return len(Departures(element, item)) == 0 }) {
				return []string{path}
			}
		}
		return unless(len(items) <= expected.LengthInt(), path)
	case expected.LengthInt() != actual.LengthInt():
		return []string{path}
	}
	for key, element := range expected.Elements() {
		faults = append(faults, departures(element, child(actual, key), join(path, keyText(key)))...)
	}
	return faults
}

func unless(sound bool, path string) []string {
	if sound {
		return nil
	}
	return []string{path}
}

// Replacing returns, dotted and sorted, those of a provider's requires_replace paths whose value
// changes. State cannot tell that of a write-only attribute, so there the provider is believed.
func (o *Object) Replacing(paths []*plugin.Path, prior, planned cty.Value) (replacing []string) {
	for _, path := range paths {
		before := prior
		after := planned
		for _, key := range keys(path) {
			if before.Type().IsSetType() || after.Type().IsSetType() {
				break
			}
			before = child(before, key)
			after = child(after, key)
		}
		if !Equal(before, after) || o.isWriteOnly(path) {
			replacing = append(replacing, Dotted(path))
		}
	}
	slices.Sort(replacing)
	return slices.Compact(replacing)
}

func (o *Object) isWriteOnly(path *plugin.Path) bool {
	for _, step := range path.Steps {
		if step.Name == nil {
			continue
		}
		f := o.Field(*step.Name)
		if f == nil || f.WriteOnly || f.Nested == nil {
			return f != nil && f.WriteOnly
		}
		o = f.Nested
	}
	return false
}

// Dotted spells a provider's path as scripts do.
func Dotted(path *plugin.Path) (dotted string) {
	for _, key := range keys(path) {
		dotted = join(dotted, keyText(key))
	}
	return dotted
}

func keys(path *plugin.Path) (keys []cty.Value) {
	if path == nil {
		return nil
	}
	for _, step := range path.Steps {
		switch {
		case step.Name != nil:
			keys = append(keys, cty.StringVal(*step.Name))
		case step.Key != nil:
			keys = append(keys, cty.StringVal(*step.Key))
		case step.Index != nil:
			keys = append(keys, cty.NumberIntVal(*step.Index))
		}
	}
	return keys
}
