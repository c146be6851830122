package saved

import (
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/value"
)

func TestChangedInputsNamesEach(t *testing.T) {
	size := func(v value.Value) value.Value { return value.Map(value.Field{Key: "size", Value: v}) }
	then := Binding{Sources: map[string]string{"a.star": "1", "b.star": "1"}, Variables: size(value.Int(1)), Secrets: map[string]string{"key": "1"}}
	now := Binding{Sources: map[string]string{"a.star": "1", "c.star": "1"}, Variables: size(value.String("1")), Secrets: map[string]string{"key": "2"}}
	want := []string{"b.star has changed", "c.star has changed", "variable size has changed", "secret variable key has changed"}
	if got := ChangedInputs(then, now); !slices.Equal(got, want) || ChangedInputs(then, then) != nil {
		t.Errorf("got %q", got)
	}
}

func TestChangedWork(t *testing.T) {
	for _, c := range []struct {
		format          int
		then, now, want string
	}{
		{Format, "run 1", "run 1", ""},
		{Format, "run 1", "run 2", "x.a: its files or values have changed"},
		{Format, "", "delete 1", "x.a: the plan said no change, and now it is delete"},
		{Format, "may_run 1", "run 1", "x.a: the plan said may_run, and now it is run"},
		{1, "may_run 1", "run 1", ""},
		{1, "may_run 1", "run 2", "x.a: its files or values have changed"},
	} {
		then := Binding{Format: c.format, Changes: map[string]string{"x.a": c.then}}
		if got := strings.Join(ChangedWork(then, Binding{Changes: map[string]string{"x.a": c.now}}), "; "); got != c.want {
			t.Errorf("format %d, %q and then %q: got %q", c.format, c.then, c.now, got)
		}
	}
}

func TestStaleBoundsItsReasons(t *testing.T) {
	if err := Stale(); err != nil {
		t.Error(err)
	}
	if err := Stale(slices.Repeat([]string{"why"}, 23)...); err == nil || !strings.Contains(err.Error(), "why\n  and 3 more") {
		t.Errorf("got %v", err)
	}
}
