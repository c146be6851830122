package config

import (
	"slices"

	"github.com/zclconf/go-cty/cty"
)

// maxForgotten bounds a list that can double with each level of modules.
const maxForgotten = 10_000

// removal is a removed block.
type removal struct {
	from     Target
	destroys bool
}

func (d *decoder) removed(b *block) {
	from, ok := d.target(d.required(b, "from"))
	destroys := true
	if lifecycle := d.atMostOne(b, "lifecycle"); lifecycle != nil {
		destroys = d.flag(lifecycle.take("destroy"), true)
		d.refuseRest(lifecycle)
	} else {
		// OpenTofu forgets such a resource, and Terraform destroys it.
		d.fail(b.at, "add lifecycle { destroy = false }, or true", "a removed block must say whether to destroy")
	}
	d.refuseRest(b)
	switch {
	case !ok:
	case slices.ContainsFunc(from.Parts, func(part TargetPart) bool { return part.Key != cty.NilVal }):
		d.fail(from.At, "to forget one instance, use removed(...) in the script", "a removed block names a whole block, with no key")
	default:
		d.removals = append(d.removals, removal{from, destroys})
	}
}

// settleRemovals lists what is forgotten. A called module's removed blocks also hold for instances that it no longer has.
func (d *decoder) settleRemovals() {
	m := d.module
	for _, r := range d.removals {
		address := m.KeyedAddress(r.from)
		switch {
		case m.hasBlock(r.from):
			d.fail(r.from.At, "remove one of the two", "%s cannot be removed, since it is still declared", address)
		case r.destroys:
		case r.from.Last().Type == TypeData: // its name depends on a null_resource, which may be gone too
			m.Forgotten = append(m.Forgotten, Forgotten{r.from.At, address}, Forgotten{r.from.At, address + dataSuffix})
		default:
			m.Forgotten = append(m.Forgotten, Forgotten{r.from.At, address})
		}
	}
	for _, name := range m.Calls.Names {
		call := m.Calls.Get(name)
		if len(m.Forgotten)+len(call.Module.Forgotten) > maxForgotten {
			d.fail(call.At, "", "the modules have more than %d removed blocks, which is the limit", maxForgotten)
			return
		}
		for _, inner := range call.Module.Forgotten {
			m.Forgotten = append(m.Forgotten, Forgotten{inner.At, name + "/" + inner.Address})
		}
	}
}
