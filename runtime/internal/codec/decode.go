package codec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// Decode reads a stored value. Nothing stored is null.
func (c *Codec) Decode(stored record.Value) (value.Value, error) {
	var raw value.Value
	if len(stored) == 0 {
		return raw, nil
	}
	if err := raw.UnmarshalJSON(stored); err != nil {
		return raw, record.Damaged("value", err)
	}
	return c.expand(raw)
}

// Show reads a stored value only to show it. One that needs a variable's value is a secret anyway.
func (c *Codec) Show(stored record.Value) value.Value {
	v, err := c.Decode(stored)
	if err != nil {
		return value.Unknown().Secret()
	}
	return v
}

// expand replaces the tags in plain JSON by what they stand for.
func (c *Codec) expand(raw value.Value) (value.Value, error) {
	keys := value.Keys(raw)
	if len(keys) > 0 && strings.HasPrefix(keys[0], "$") && !strings.HasPrefix(keys[0], "$$") {
		return c.expandTag(keys[0], raw)
	}
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(key, "$") // raw was only just parsed, so nothing shares it
	}
	return value.MapItems(raw, c.expand)
}

func (c *Codec) expandTag(tag string, raw value.Value) (value.Value, error) {
	inner, err := c.expand(raw.Index(0))
	if err != nil {
		return value.Value{}, err
	}
	switch text := inner.AsString(); tag {
	case secretTag:
		return inner.Secret(), nil
	case variableTag:
		v, err := c.vault.Variable(text)
		return v.SecretVariable(text), err
	case partsTag:
		var joined strings.Builder
		for part := range inner.Items() {
			joined.WriteString(part.AsString())
		}
		return value.String(joined.String()).SecretLike(inner), nil
	case sealedTag:
		return c.unseal(text, stringsIn(raw.Get("by")))
	case blobTag:
		return c.blob(record.BlobPrefix + text)
	case bytesTag:
		data, err := base64.StdEncoding.DecodeString(text)
		return value.String(string(data)), err
	case pathTag:
		if filepath.IsAbs(text) {
			return value.Path(filepath.Clean(text)), nil
		}
		return value.Path(filepath.Join(c.dir, text)), nil // a leading ~ is a folder's name here
	case floatTag:
		f, err := strconv.ParseFloat(text, 64)
		return value.Float(f), err
	}
	return value.Value{}, record.Damaged("value", fmt.Errorf("it has the unknown tag %s", tag))
}

func (c *Codec) unseal(encoded string, variables []string) (value.Value, error) {
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return value.Value{}, record.Damaged("value", err)
	}
	plain, err := c.vault.Unseal(variables, sealed)
	if err != nil {
		return value.Value{}, err
	}
	v, err := c.Decode(plain)
	return value.Marked(v, &value.Secrecy{Variables: variables, Transformed: true}), err
}

func (c *Codec) blob(key string) (value.Value, error) {
	if known, ok := c.blobs.Load(key); ok {
		return known.(value.Value), nil
	}
	data := c.table.Get(key)
	if data == nil {
		return value.Value{}, record.Damaged(key, errors.New("it is missing"))
	}
	v, err := c.Decode(data)
	if err == nil {
		c.blobs.Store(key, v)
	}
	return v, err
}

func stringsIn(list value.Value) []string {
	texts := make([]string, list.Len())
	for i := range texts {
		texts[i] = list.Index(i).AsString()
	}
	return texts
}
