package record

import (
	"strings"

	"github.com/starprov/starprov/runtime/internal/address"
)

// KeyedAddress returns the address with the keys of a Terraform module in brackets. If the record
// does not say whether a dash starts a key, it returns the address as it is.
func (r *Resource) KeyedAddress() (keyed address.Address, isKnown bool) {
	if r.Keyed != "" {
		return r.Keyed, true
	}
	return r.Address, !r.hasDash()
}

func (r *Resource) hasDash() bool { return strings.Contains(r.Address.String(), "-") }

// SetKeyed notes the keyed address, or with "" that there is none, and reports whether the record has changed.
func (r *Resource) SetKeyed(keyed address.Address) (changed bool) {
	if !r.hasDash() {
		keyed = ""
	}
	changed = r.Keyed != keyed
	r.Keyed = keyed
	return changed
}

// SaveKeyed stages a keyed address for the lives at addr, where they have another.
func (r *Records) SaveKeyed(addr, keyed address.Address) {
	for _, l := range r.Lives(addr) {
		if l.SetKeyed(keyed) {
			r.Save(l)
		}
	}
}
