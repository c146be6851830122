package runtime

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
)

func randomValue(random *rand.Rand, depth int) Value {
	texts := []string{"", "a", "$blob", "$$", "e\u0301", "\xff\x00", "\"\\\n\r\u2028", strings.Repeat("long ", 100), strings.Repeat("\xfe", 300)}
	leaves := []Value{
		{}, Bool(true), Bool(false), Int(-3), BigInt(new(big.Int).Lsh(big.NewInt(1), 100)), Float(1), Float(1e-9), Float(math.Inf(1)),
		Path("/project/files/a"), Path("/elsewhere"), String(texts[random.IntN(len(texts))]), String(texts[random.IntN(len(texts))]),
	}
	value := leaves[random.IntN(len(leaves))]
	if depth > 0 && random.IntN(2) == 0 {
		var fields []Field
		var items []Value
		for _, i := range random.Perm(5)[:random.IntN(4)] {
			items = append(items, randomValue(random, depth-1))
			fields = append(fields, Field{texts[i], items[len(items)-1]})
		}
		value = []Value{List(items...), Map(fields...)}[random.IntN(2)]
	}
	if random.IntN(6) == 0 {
		return value.Secret()
	}
	return value
}

func TestStoredValuesComeBackAsTheyWere(t *testing.T) {
	rows := &table{rows: map[string][]byte{}}
	secrets, _ := newVault(rows, nil)
	c := &codec{table: rows, vault: secrets, dir: "/project"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		value := randomValue(random, 3)
		stored := c.encode(value)
		back, err := c.decode(stored)
		if err != nil || !json.Valid(stored) || !back.Equal(value) || back.String() != value.String() || back.Reveal().String() != value.Reveal().String() {
			t.Fatalf("%s was stored as %s and came back as %s (%v)", value.Reveal(), stored, back.Reveal(), err)
		}
	}
}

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

func FuzzMatchAddress(f *testing.F) {
	f.Add("m/*:up", "m/instance.web:up")
	f.Add("[", `a\b/instance.x`)
	f.Fuzz(func(t *testing.T, pattern, address string) {
		if address != "" && !MatchAddress(address, address) {
			t.Fatalf("%q does not match itself", address)
		}
		if MatchAddress(pattern, address) && !MatchAddress(pattern, address+":task") {
			t.Fatalf("%q matches %q and not its task", pattern, address)
		}
	})
}

func FuzzParseSavedPlan(f *testing.F) {
	f.Add([]byte(`{"starprov_plan":1,"salt":"s","variables":{"a":[1,2.5,null]},"changes":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		saved, err := ParseSavedPlan(data)
		if err != nil {
			return
		}
		again, err := saved.Marshal()
		if err == nil {
			_, err = ParseSavedPlan(again)
		}
		if err != nil {
			t.Fatalf("a plan that was read cannot be saved and read again: %v", err)
		}
	})
}

func FuzzDecodeStoredValue(f *testing.F) {
	f.Add([]byte(`{"$parts":["a",{"$variable":"x"}]}`))
	f.Add([]byte(`{"$sealed":"AAAA","by":[]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows := &table{rows: map[string][]byte{}}
		secrets, _ := newVault(rows, nil)
		c := &codec{table: rows, vault: secrets}
		if value, err := c.decode(data); err == nil && !json.Valid(c.encode(value)) {
			t.Fatalf("%s is stored again as invalid JSON", data)
		}
	})
}

func TestMatchAddress(t *testing.T) {
	for _, c := range []struct {
		pattern, address string
		want             bool
	}{
		{"instance.web", "instance.web:up", true},
		{"instance.web", "instance.web2", false},
		{"instance.web", "m/instance.web", false},
		{"m", "m/inner/instance.web:up", true},
		{"*.web?", "m/instance.web1", true},
		{"*:up", "instance.web", false},
		{"instance.web[12]", "instance.web2:up", true},
	} {
		if got := MatchAddress(c.pattern, c.address); got != c.want {
			t.Errorf("MatchAddress(%q, %q) = %v", c.pattern, c.address, got)
		}
	}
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
		if err = errors.Join(err, json.Unmarshal(value.appendJSON(nil), &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was read as %s: %v", text, value, err)
		}
	})
}
