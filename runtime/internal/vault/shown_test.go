package vault

import (
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

func TestSharedListIsMarkedAnewForALaterSecret(t *testing.T) {
	v, err := New(record.NewTable(), nil)
	if err != nil {
		t.Fatal(err)
	}
	items := slices.Repeat([]value.Value{value.String("plain")}, rememberedItems)
	list := value.List(append(items, value.String("first-secret"), value.String("later-secret"))...)
	v.Masker.Add("first-secret")
	for _, mark := range []func(value.Value) value.Value{v.Shown, v.Concealed} {
		marked := mark(list)
		if marked != mark(list) || !marked.Index(rememberedItems).IsSecret() || marked.Index(rememberedItems+1).IsSecret() {
			t.Errorf("the list is not marked once, and only for its first secret: %s", marked)
		}
	}
	v.Masker.Add("later-secret")
	if !v.Shown(list).Index(rememberedItems+1).IsSecret() || !v.Concealed(list).Index(rememberedItems+1).IsSecret() {
		t.Error("a secret that became known later is not marked")
	}
}
