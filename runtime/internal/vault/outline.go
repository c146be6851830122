package vault

import (
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// A rendered file is secret as a whole if one secret went into it. To show the rest of it, the vault has it
// computed again with a placeholder for each secret. That text cannot hold a secret, however the
// template encodes, hashes or cuts it, as a search of the real text could not promise.

var placeholder = value.String(mask.Placeholder)

// recipe is one computation that gave a secret value.
type recipe struct {
	// serial orders the recipes. One looks only at those before it, so none waits for itself.
	serial int
	// again gives the result for placeholders.
	again func() value.Value
}

// NoteRecipe remembers that compute made result of inputs. It is called again only if result is to be shown.
func (v *Vault) NoteRecipe(result value.Value, inputs []value.Value, compute func([]value.Value) (value.Value, error)) {
	if !result.IsSecret() || !result.IsKnown() {
		return
	}
	key := value.DigestOf(result)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.recipeCount++
	serial := v.recipeCount
	v.recipes[key] = append(v.recipes[key], recipe{serial, sync.OnceValue(func() value.Value {
		standIns := make([]value.Value, len(inputs))
		for i, input := range inputs {
			standIns[i] = v.standIn(input, serial)
		}
		again, err := compute(standIns)
		if err != nil || again.HasSecret() || !again.IsKnown() || again.Kind() != result.Kind() {
			return placeholder
		}
		if again.Kind() == value.KindString {
			return value.String(confirmed(again.AsString(), result.AsString()))
		}
		if again.Len() == 0 {
			return placeholder // a number or a flag says nothing true of the real one
		}
		return again
	})})
}

// standIn returns val with nothing secret in it, by the recipes before the given one.
func (v *Vault) standIn(val value.Value, before int) value.Value {
	if !val.HasSecret() {
		return val
	}
	if !val.IsSecret() {
		return values.MapItems(val, func(item value.Value) value.Value { return v.standIn(item, before) })
	}
	key := value.DigestOf(val)
	v.mu.Lock()
	recipes := v.recipes[key]
	v.mu.Unlock()
	// Any of them may be a call of secret(...), which hides the whole.
	found := placeholder
	for _, r := range recipes {
		if r.serial >= before {
			break
		}
		found = r.again()
		if found.AsString() == mask.Placeholder {
			break
		}
	}
	return found
}

// confirmed returns as much of outline as is true of text.
func confirmed(outline, text string) string {
	if strings.Contains(outline, mask.Placeholder) && mask.Fits(outline, text) {
		return outline
	}
	lines, realLines := strings.Split(outline, "\n"), strings.Split(text, "\n")
	if len(lines) != len(realLines) || outline == text {
		return mask.Placeholder
	}
	for i, line := range lines {
		if !mask.Fits(line, realLines[i]) {
			lines[i] = mask.Placeholder
		}
	}
	return strings.Join(lines, "\n")
}

// Outline returns a secret string with a placeholder for each secret in it, or "" if no more of it can be shown.
func (v *Vault) Outline(val value.Value) string {
	if !val.IsSecret() || val.Kind() != value.KindString {
		return ""
	}
	v.mu.Lock()
	next := v.recipeCount + 1
	v.mu.Unlock()
	outline := v.Masker.TextDecoding(v.standIn(val, next).AsString())
	if strings.TrimSpace(strings.ReplaceAll(outline, mask.Placeholder, "")) == "" {
		return ""
	}
	return outline
}
