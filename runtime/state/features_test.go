package state

import (
	"strings"
	"testing"
)

func TestStateHasFormat2OnlyWhileItHoldsAFeature(t *testing.T) {
	db := NewMemory()
	lock, err := db.Lock(t.Context(), ThisProcess("test"), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Unlock(t.Context()) }()
	for _, step := range []struct {
		batch Batch
		want  string
	}{
		{Batch{"a": []byte("1")}, `{"starprov_state":1,`},
		{Batch{FeaturePrefix + "x": []byte("true")}, `{"starprov_state":2,`},
		{Batch{"a": []byte("2")}, `{"starprov_state":2,`},
		{Batch{FeaturePrefix + "x": nil}, `{"starprov_state":1,`},
	} {
		if err := lock.Commit(t.Context(), step.batch); err != nil {
			t.Fatal(err)
		}
		h, err := db.head(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if stored, _ := h.encode(headKind); !strings.HasPrefix(string(stored), step.want) {
			t.Fatalf("after %q the head starts with %.40q", step.batch, stored)
		}
	}
}
