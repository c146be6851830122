package argument

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/value"
)

func reader(name string, v value.Value) *Reader {
	return NewReader("f", value.Map(value.Field{Key: name, Value: v}))
}

func TestReader(t *testing.T) {
	for _, c := range []struct {
		name, given string
		read        func(*Reader) string
		want        string
	}{
		{"port", `" 22\n"`, func(r *Reader) string { return strconv.Itoa(r.Port()) }, "22"},
		{"port", `22.5`, func(r *Reader) string { return strconv.Itoa(r.Port()) }, "f: port must be a whole number from 1 to 65535, not 22.5"},
		{"mode", `"0o644"`, func(r *Reader) string { return fmt.Sprint(*r.Mode()) }, "420"},
		{"mode", `"888"`, func(r *Reader) string { return fmt.Sprint(*r.Mode()) }, `f: mode must be an octal mode such as 0o644 or "0644", not "888"`},
		{"sudo", `true`, (*Reader).Sudo, "root"},
		{"sudo", `false`, (*Reader).Sudo, ""},
		{"sudo", `""`, (*Reader).Sudo, `f: sudo must be a string that is not empty and holds no NUL, not ""`},
		{"a", `["x", [1, true]]`, func(r *Reader) string { return fmt.Sprint(r.Texts("a")) }, "[x 1 True]"},
		{"a", `["x", null]`, func(r *Reader) string { return fmt.Sprint(r.Texts("a")) }, "f: a must be text with no NUL in it, not None"},
		{"env", `{"A": 1, "B": null}`, func(r *Reader) string { return fmt.Sprint(r.Environment()) }, "map[A:1]"},
	} {
		var given value.Value
		if err := given.UnmarshalJSON([]byte(c.given)); err != nil {
			t.Fatal(err)
		}
		r := reader(c.name, given)
		got := c.read(r)
		if err := r.Err(); err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s = %s gave %q, want %q", c.name, c.given, got, c.want)
		}

		r = reader(c.name, value.Unknown())
		r.NeedOne(c.name)
		if r.Mode() != nil || r.Port() != 0 || r.Sudo() != "" || r.Texts("a") != nil || r.Environment() != nil || r.Err() != nil {
			t.Errorf("an unknown %s does not read as left out: %v", c.name, r.Err())
		}
	}
}

func TestRefusalShowsNoSecret(t *testing.T) {
	r := reader("port", value.String("hunter22").Secret())
	r.Port()
	if err := r.Err(); err == nil || !strings.HasSuffix(err.Error(), "not (secret)") {
		t.Errorf("got %v", err)
	}
}
