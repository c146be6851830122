package review

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// inList matches a path into a list, whose items are paired only by place. A [Comparer] has looked at the whole list.
var inList = regexp.MustCompile(`\.\d+(\.|$)`)

// Conceal returns changes with all marked that holds a secret, or stands where one does. It leaves the given ones as they are.
func Conceal(changes []plan.AttributeChange, secrets *vault.Vault) []plan.AttributeChange {
	isCopy := false
	for i, a := range changes {
		a.After = secrets.Concealed(a.After)
		a.Before, a.Recorded = secrets.Concealed(a.Before), secrets.Concealed(a.Recorded)
		if a.After.HasSecret() && !inList.MatchString(a.Path) {
			a.Before, a.Recorded = HideLike(a.Before, a.After), HideLike(a.Recorded, a.After)
		}
		if a.Member != nil && (i == 0 || a.Member != changes[i-1].Member) {
			a.Member.Value = secrets.Concealed(a.Member.Value)
		}
		if a.Masked != nil {
			a.Masked.Before, a.Masked.After = secrets.Masker.Text(a.Masked.Before), secrets.Masker.Text(a.Masked.After)
		}
		if a == changes[i] {
			continue
		}
		if !isCopy {
			changes, isCopy = slices.Clone(changes), true
		}
		changes[i] = a
	}
	return changes
}

// HideLike marks what stood in old where now has a secret: it was the same password, before anyone said so.
func HideLike(old, now value.Value) value.Value { return hideLike(old, []value.Value{now}) }

// hideLike takes all that may have come in old's place, since the items of a list move.
func hideLike(old value.Value, successors []value.Value) value.Value {
	if old.IsSecret() || values.Absent(old) || !slices.ContainsFunc(successors, value.Value.HasSecret) {
		return old
	}
	if slices.ContainsFunc(successors, func(now value.Value) bool { return !now.HasSecret() && now.Equal(old) }) {
		return old
	}
	if slices.ContainsFunc(successors, func(now value.Value) bool { return now.IsSecret() || now.HasSecret() && now.Kind() != old.Kind() }) {
		return old.Secret()
	}
	if old.Kind() == value.KindList {
		var items []value.Value
		for _, now := range successors {
			items = slices.AppendSeq(items, now.Items())
		}
		if countSecrets(slices.Collect(old.Items())) >= countSecrets(items) {
			return old // no item has become secret
		}
		return values.ShareItems(old, func(item value.Value) value.Value { return hideLike(item, items) })
	}
	fields := make([]value.Field, 0, old.Len())
	for key, item := range old.Fields() {
		under := make([]value.Value, len(successors))
		for i, now := range successors {
			under[i] = now.Get(key)
		}
		fields = append(fields, value.Field{Key: key, Value: hideLike(item, under)})
	}
	return value.Map(fields...)
}

func countSecrets(list []value.Value) (count int) {
	for _, v := range list {
		if v.IsSecret() {
			count++
		} else if v.HasSecret() {
			count += countSecrets(slices.Collect(v.Items()))
		}
	}
	return count
}

// maskedTexts returns a change to the secret text with that outline, or nil if that has no lines to compare.
func maskedTexts(before value.Value, outline string) *plan.MaskedText {
	was := before.AsString()
	if indented, isJSON := indentJSON(outline); isJSON {
		outline = indented
		was, _ = indentJSON(was)
	}
	if !strings.Contains(strings.TrimSpace(outline), "\n") {
		return nil
	}
	return &plan.MaskedText{Before: mask.Earlier(was, outline, true), After: outline}
}

func indentJSON(text string) (string, bool) {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(text), "", "  ") != nil {
		return text, false
	}
	return indented.String(), true
}
