package address

import (
	"iter"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/program"
)

// Address names a resource ("type.name"), a task ("type.name:task") or a module ("name"), after the
// modules around it ("outer/inner/type.name"). Outputs and providers have one too, for messages.
type Address string

// OfOutput returns the address of an output.
func OfOutput(name string) Address { return Address("output." + name) }

// OfProvider returns the address of the provider with that key.
func OfProvider(key string) Address { return Address("provider." + key) }

func (a Address) String() string { return string(a) }

// Task returns the address of one of the resource a's tasks.
func (a Address) Task(name string) Address { return a + ":" + Address(name) }

// Child returns the address of something in the module a.
func (a Address) Child(name string) Address { return a + "/" + Address(name) }

// CutTask takes a task's address apart. Any other address comes back whole.
func (a Address) CutTask() (resource Address, task string, isTask bool) {
	before, task, isTask := strings.Cut(string(a), ":")
	return Address(before), task, isTask
}

// IsTask reports whether a names a task.
func (a Address) IsTask() bool { return strings.Contains(string(a), ":") }

// HasType reports whether a is a resource's or a task's address, and not a module's.
func (a Address) HasType() bool { return strings.Contains(a.withoutModules(), ".") }

// Type returns the type in a resource's address.
func (a Address) Type() string {
	resourceType, _, _ := strings.Cut(a.withoutModules(), ".")
	return resourceType
}

func (a Address) withoutModules() string {
	return string(a[strings.LastIndexByte(string(a), '/')+1:])
}

// IsInside reports whether a is in module, however deep.
func (a Address) IsInside(module Address) bool {
	if strings.HasSuffix(string(module), program.SpreadSuffix) {
		return strings.HasPrefix(string(a), module.stem())
	}
	return len(a) > len(module) && a[len(module)] == '/' && a[:len(module)] == module
}

// Outward yields a and then what it is in: a task's resource, and each module from the innermost.
func (a Address) Outward() iter.Seq[Address] {
	return func(yield func(Address) bool) {
		for end := len(a); end > 0; end = strings.LastIndexAny(string(a[:end]), "/:") {
			if !yield(a[:end]) {
				return
			}
		}
	}
}

// IsWellFormed reports whether a, as a user typed it, could name one thing: it is no glob, and has no empty part.
func (a Address) IsWellFormed() bool {
	text := string(a)
	return !isGlob(text) && !strings.Contains("/"+text+"/", "//") && !strings.HasSuffix(text, ".")
}

// Strings returns addresses as text.
func Strings(addresses []Address) []string {
	var texts []string
	for _, a := range addresses {
		texts = append(texts, string(a))
	}
	return texts
}

// FromStrings is the reverse of [Strings].
func FromStrings(texts []string) []Address {
	var addresses []Address
	for _, text := range texts {
		addresses = append(addresses, Address(text))
	}
	return addresses
}

// SortedSet sorts addresses in place, and returns them with no repeats.
func SortedSet(addresses []Address) []Address {
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
