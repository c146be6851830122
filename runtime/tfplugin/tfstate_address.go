package tfplugin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/tfaddress"
	"github.com/starprov/starprov/runtime"
)

// addressPart is one `name` or `name[key]` of a Terraform address.
type addressPart struct {
	name, key string
	keyed     bool
	// isIndex is set if the key is a number.
	isIndex bool
}

// flat returns a name that a script can declare.
func (p addressPart) flat() string { return tfaddress.Flat(p.withKey()) }

func (p addressPart) withKey() string {
	switch {
	case !p.keyed:
		return p.name
	case p.isIndex:
		return tfaddress.WithIndex(p.name, p.key)
	}
	return tfaddress.WithKey(p.name, p.key)
}

func splitAddress(address string) (parts []addressPart, err error) {
	for rest := address + "."; rest != ""; rest = rest[1:] {
		end := strings.IndexAny(rest, ".[")
		part := addressPart{name: rest[:end], keyed: rest[end] == '['}
		rest = rest[end:]
		if part.keyed {
			if quoted, unquoted := strconv.QuotedPrefix(rest[1:]); unquoted == nil {
				part.key, _ = strconv.Unquote(quoted)
				rest = strings.TrimPrefix(rest[1+len(quoted):], "]")
			} else {
				part.key, rest, _ = strings.Cut(rest[1:], "]")
				part.isIndex = true
			}
		}
		if part.name == "" || !strings.HasPrefix(rest, ".") {
			return nil, fmt.Errorf("%q is not an address", address)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func keyText(key runtime.Value) string {
	if key.Kind() == runtime.KindString {
		return key.AsString()
	}
	return key.String()
}

// chooseNames makes each terraform_data a null_resource, with "-data" after a name that is taken.
func chooseNames(resources []tfResource) {
	taken := map[[2]string]bool{}
	for _, r := range resources {
		if r.Type == runtime.TypeNull {
			taken[[2]string{r.Module, r.Name}] = true
		}
	}
	for i := range resources {
		r := &resources[i]
		r.newType = r.Type
		r.newName = r.Name
		if r.Type != terraformData {
			continue
		}
		r.newType = runtime.TypeNull
		if taken[[2]string{r.Module, r.Name}] {
			r.newName += "-data"
		}
	}
}

// modules returns the module calls around a resource, outermost first.
func (r tfResource) modules() (calls []addressPart, err error) {
	if r.Module == "" {
		return nil, nil
	}
	parts, err := splitAddress(r.Module)
	for i := 1; i < len(parts); i += 2 { // each comes after the word "module"
		calls = append(calls, parts[i])
	}
	return calls, err
}

func (r tfResource) keyedAddress(instance tfInstance) (address string, err error) {
	calls, err := r.modules()
	for _, call := range calls {
		address += call.withKey() + "/"
	}
	last := addressPart{name: r.newName, key: keyText(instance.Key), keyed: !instance.Key.IsNull(), isIndex: instance.Key.Kind() != runtime.KindString}
	if instance.Deposed != "" { // it stands as one more instance of its block
		if last.keyed {
			last.key += "-"
		}
		last.key += "deposed-" + instance.Deposed
		last.keyed = true
	}
	return address + r.newType + "." + last.withKey(), err
}

func (r tfResource) originalAddress(instance tfInstance) string {
	address := strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, ".")
	if !instance.Key.IsNull() {
		address += "[" + instance.Key.String() + "]"
	}
	return address
}

// addressBook resolves dependencies, which name a block of configuration and so all its instances.
type addressBook struct {
	entries   []bookEntry
	byBlock   map[string][]bookEntry
	originals map[string]string // by new address
}

type bookEntry struct {
	address   string
	modules   []addressPart
	dependsOn []string
}

func (b *addressBook) add(resource tfResource, instance tfInstance, address string) error {
	if b.byBlock == nil {
		b.byBlock = map[string][]bookEntry{}
		b.originals = map[string]string{}
	}
	if other, taken := b.originals[address]; taken {
		return hint.With(fmt.Errorf("it and %s would both be %s", other, address), "rename one with `terraform state mv` first")
	}
	b.originals[address] = resource.originalAddress(instance)
	modules, err := resource.modules()
	block := ""
	for _, call := range modules {
		block += "module." + call.name + "."
	}
	block += resource.Type + "." + resource.Name
	entry := bookEntry{address, modules, instance.Dependencies}
	b.entries = append(b.entries, entry)
	if instance.Deposed == "" {
		b.byBlock[block] = append(b.byBlock[block], entry)
	}
	return err
}

// dependencies returns those of the i-th entry that was added.
func (b *addressBook) dependencies(i int) (addresses []string) {
	entry := b.entries[i]
	for _, block := range entry.dependsOn {
		for _, other := range b.byBlock[block] {
			if other.address != entry.address && !inSiblingModules(entry.modules, other.modules) {
				addresses = append(addresses, other.address)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// inSiblingModules reports whether two resources are in different instances of one module call,
// which cannot see each other.
func inSiblingModules(a, b []addressPart) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return a[i].name == b[i].name
		}
	}
	return false
}
