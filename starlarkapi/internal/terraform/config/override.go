package config

import (
	"slices"
	"strings"
)

func isOverrideFile(name string) bool {
	stem := strings.TrimSuffix(strings.TrimSuffix(name, ".json"), ".tf")
	stem = strings.TrimSuffix(stem, ".tofu")
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

// override merges the blocks of an override file into those of the other files.
func (d *decoder) override(all *body, over *block) {
	switch over.kind {
	case "terraform":
		all.blocks = append(all.blocks, over) // of two settings, the later counts
		return
	case "locals":
		d.overrideLocals(all, over)
		return
	}
	i := slices.IndexFunc(all.blocks, func(base *block) bool {
		return base.kind == over.kind && slices.Equal(base.labels, over.labels) && d.aliasOf(base) == d.aliasOf(over)
	})
	switch {
	case len(over.labels) == 0:
		d.fail(over.at, "move it to another file", "an override file cannot have a %s block", over.kind)
	case i >= 0:
		merge(&all.blocks[i].body, &over.body)
	case over.kind == "provider" && d.aliasOf(over) == "":
		all.blocks = append(all.blocks, over)
	default:
		d.fail(over.at, "declare it in another file first", "there is no %s %s to override", over.kind, strings.Join(over.labels, "."))
	}
}

func (d *decoder) aliasOf(b *block) string {
	if b.kind != "provider" {
		return ""
	}
	return d.text(b.find("alias"))
}

func (d *decoder) overrideLocals(all *body, over *block) {
	for _, local := range over.attributes {
		i := slices.IndexFunc(all.blocks, func(base *block) bool { return base.kind == "locals" && base.find(local.name) != nil })
		if i < 0 {
			d.fail(local.at, "declare it in another file first", "there is no local.%s to override", local.name)
			continue
		}
		*all.blocks[i].find(local.name) = *local
	}
}

// merge lets each attribute and each kind of block in over take the place of base's. A lifecycle is merged in turn.
func merge(base, over *body) {
	for _, a := range over.attributes {
		base.take(a.name)
		base.attributes = append(base.attributes, a)
		base.blocks = slices.DeleteFunc(base.blocks, func(old *block) bool { return old.generates() == a.name })
	}
	var added []*block
	for _, nested := range over.blocks {
		i := slices.IndexFunc(base.blocks, func(old *block) bool { return old.kind == "lifecycle" })
		if nested.kind == "lifecycle" && i >= 0 {
			merge(&base.blocks[i].body, &nested.body)
			continue
		}
		base.take(nested.generates())
		base.blocks = slices.DeleteFunc(base.blocks, func(old *block) bool { return old.generates() == nested.generates() })
		added = append(added, nested)
	}
	base.blocks = append(base.blocks, added...)
}
