package codec

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/value"
)

func randomValue(random *rand.Rand, depth int) value.Value {
	texts := []string{"", "a", "$blob", "$$", "e\u0301", "\xff\x00", "\"\\\n\r\u2028", strings.Repeat("long ", 100), strings.Repeat("\xfe", 300)}
	leaves := []value.Value{
		{}, value.Bool(true), value.Bool(false), value.Int(-3), value.BigInt(new(big.Int).Lsh(big.NewInt(1), 100)), value.Float(1), value.Float(1e-9), value.Float(math.Inf(1)),
		value.Path("/project/files/a"), value.Path("/elsewhere"), value.String(texts[random.IntN(len(texts))]), value.String(texts[random.IntN(len(texts))]),
	}
	v := leaves[random.IntN(len(leaves))]
	if depth > 0 && random.IntN(2) == 0 {
		var fields []value.Field
		var items []value.Value
		for _, i := range random.Perm(5)[:random.IntN(4)] {
			items = append(items, randomValue(random, depth-1))
			fields = append(fields, value.Field{Key: texts[i], Value: items[len(items)-1]})
		}
		v = []value.Value{value.List(items...), value.Map(fields...)}[random.IntN(2)]
	}
	if random.IntN(6) == 0 {
		return v.Secret()
	}
	return v
}

func TestStoredValuesComeBackAsTheyWere(t *testing.T) {
	rows := record.NewTable()
	secrets, _ := vault.New(rows, nil)
	c := New(rows, secrets, "/project")
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		v := randomValue(random, 3)
		stored := c.Encode(v)
		back, err := c.Decode(stored)
		if err != nil || !json.Valid(stored) || !back.Equal(v) || back.String() != v.String() || back.Reveal().String() != v.Reveal().String() {
			t.Fatalf("%s was stored as %s and came back as %s (%v)", v.Reveal(), stored, back.Reveal(), err)
		}
	}
}

func FuzzDecodeStoredValue(f *testing.F) {
	f.Add([]byte(`{"$parts":["a",{"$variable":"x"}]}`))
	f.Add([]byte(`{"$sealed":"AAAA","by":[]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows := record.NewTable()
		secrets, _ := vault.New(rows, nil)
		c := New(rows, secrets, "")
		if v, err := c.Decode(data); err == nil && !json.Valid(c.Encode(v)) {
			t.Fatalf("%s is stored again as invalid JSON", data)
		}
	})
}
