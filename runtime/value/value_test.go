package value

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	//nolint:gocritic // the space before 1h30m is meant
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, " 1h30m": 90 * time.Minute, "2": 2 * time.Second, "0.5": time.Second / 2} {
		if got, err := ParseDuration(String(text)); err != nil || got != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, bad := range []Value{String("-1s"), String("soon"), String("NaN"), String(""), Int(-1), Float(1e300), Bool(true), {}} {
		if got, err := ParseDuration(bad); err == nil {
			t.Errorf("%s gave %v", bad, got)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	f.Add("1h30m")
	f.Add("9223372036")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ParseDuration(String(text)); err == nil && got < 0 {
			t.Fatalf("%q gave %v", text, got)
		}
	})
}

// What was read, written again, must mean to encoding/json what the original did.
func FuzzValueFromJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2.5e3, null, true], "": {"\"\\": "é\ud83d\ude00"}}`, ` 12 `, `[[], {}, ""]`, "\"\xff\"", `1e999`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var value Value
		var want, got any
		err := value.UnmarshalJSON(text)
		if json.Unmarshal(text, &want) != nil {
			return
		}
		if err = errors.Join(err, json.Unmarshal(AppendJSON(nil, value), &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was read as %s: %v", text, value, err)
		}
	})
}

func TestSecrecyReachesElementsAndNeverTheDigest(t *testing.T) {
	plain := Map(Field{"a", Int(1)}, Field{"b", String("x")})
	secret := Map(Field{"b", String("x").SecretVariable("v")}, Field{"a", Int(1)})
	if DigestOf(plain) != DigestOf(secret) || secret.IsSecret() || !secret.HasSecret() || secret.Reveal().HasSecret() {
		t.Errorf("%s and %s", plain, secret)
	}
	if !plain.Secret().Get("a").IsSecret() || !With(plain.Secret(), "c", Int(2)).IsSecret() {
		t.Error("a secret map gave something that is not secret")
	}
	if marks := SecrecyOf(Int(3).SecretLike(secret)); marks == nil || !slices.Equal(marks.Variables, []string{"v"}) {
		t.Errorf("got %+v", marks)
	}
}
