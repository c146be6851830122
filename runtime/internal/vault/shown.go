package vault

import (
	"sync"

	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// Shown returns val with every string that holds a secret marked as one.
func (v *Vault) Shown(val value.Value) value.Value {
	return v.mark(val, &v.shown, func(text value.Value) string { return v.Masker.Text(text.AsString()) })
}

// Concealed is [Vault.Shown] that also marks the strings that hold a secret in base64 or hex.
func (v *Vault) Concealed(val value.Value) value.Value { return v.mark(val, &v.concealed, v.Masked) }

const (
	// A list, a dict or a text of this size is gone through only once, however many changes share it.
	rememberedItems  = 64
	rememberedLength = 1 << 10
)

// remembered is a result that holds until the masker's count is another than known.
type remembered[T any] struct {
	result T
	known  int
}

func remember[K comparable, T any](v *Vault, results *sync.Map, key K, compute func() T) T {
	known := v.Masker.Count()
	if last, ok := results.Load(key); ok && last.(remembered[T]).known == known {
		return last.(remembered[T]).result
	}
	result := compute()
	results.Store(key, remembered[T]{result, known})
	return result
}

// mark makes each string in val secret that masked changes.
func (v *Vault) mark(val value.Value, results *sync.Map, masked func(value.Value) string) value.Value {
	if val.IsSecret() || v.Masker.Empty() {
		return val
	}
	compute := func() value.Value {
		if text := val.AsString(); text != "" && masked(val) != text {
			return val.Secret()
		}
		return values.ShareItems(val, func(item value.Value) value.Value { return v.mark(item, results, masked) })
	}
	if val.Len() < rememberedItems && len(val.AsString()) < rememberedLength {
		return compute()
	}
	return remember(v, results, val, compute)
}

// Masked returns a string's text with its secrets masked, also those in base64 or hex.
func (v *Vault) Masked(text value.Value) string {
	if v.Masker.Empty() || len(text.AsString()) < rememberedLength {
		return v.Masker.TextDecoding(text.AsString())
	}
	return remember(v, &v.masked, value.DigestOf(text), func() string { return v.Masker.TextDecoding(text.AsString()) })
}
