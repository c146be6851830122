package address

import (
	"iter"
	"strings"

	"github.com/starprov/starprov/runtime/program"
)

// stem returns what the addresses of the things in the module a start with.
func (a Address) stem() string {
	if strings.HasSuffix(string(a), program.SpreadSuffix) {
		return strings.TrimSuffix(string(a), "*")
	}
	return string(a) + "/"
}

// Holders yields what [Address.Outward] does, and after each the spread modules that could have declared it.
func (a Address) Holders() iter.Seq[Address] {
	return func(yield func(Address) bool) {
		for around := range a.Outward() {
			if !yield(around) {
				return
			}
			for spread := range around.Spreads() {
				if !yield(spread) {
					return
				}
			}
		}
	}
}

// Spreads yields the spread modules of which a itself could be an instance, the longest first.
func (a Address) Spreads() iter.Seq[Address] {
	return func(yield func(Address) bool) {
		for end := len(a) - 1; end > 0 && a[end] != '/'; end-- {
			if a[end] == '-' && !yield(a[:end]+program.SpreadSuffix) {
				return
			}
		}
	}
}

// MayBeInBlock reports whether a would be, or be in, an instance of a block if some of its dashes started keys.
func (a Address) MayBeInBlock(block Address) bool {
	parts, names := strings.Split(string(a), "/"), strings.Split(string(block), "/")
	if len(parts) < len(names) {
		return false
	}
	for i, name := range names {
		if !strings.HasPrefix(parts[i]+"-", name+"-") {
			return false
		}
	}
	return true
}
