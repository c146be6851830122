package codec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/value"
)

// A stored value is JSON. What JSON cannot say is an object whose first key is one of these tags;
// a map's own key that starts with $ gets one more.
const (
	secretTag   = "$secret"      // the value
	variableTag = "$variable"    // a secret variable's name
	partsTag    = "$parts"       // strings to join
	sealedTag   = "$sealed"      // a value encrypted under the secret variables that "by" names
	blobTag     = record.BlobTag // the digest of a blob record
	bytesTag    = "$bytes"       // a string that is not UTF-8, in base64
	pathTag     = "$path"        // a path, from the script's folder if it is inside
	floatTag    = "$float"       // NaN or an infinity
)

// blobSize is the length from which a string is stored once, however many records hold it.
const blobSize = 256

// Codec stores values in records and reads them back.
type Codec struct {
	table *record.Table
	vault *vault.Vault
	dir   string
	blobs sync.Map // key to Value
}

// New returns a codec that keeps large strings in t, and stores paths from the script's folder dir.
func New(t *record.Table, secrets *vault.Vault, dir string) *Codec {
	return &Codec{table: t, vault: secrets, dir: dir}
}

// Encode stores a value of the script's, with its secret variables by name. An unknown becomes null.
func (c *Codec) Encode(v value.Value) record.Value { return c.appendValue(nil, v, true) }

// EncodeAttributes stores a provider's own attributes, which it must get back whole.
func (c *Codec) EncodeAttributes(v value.Value) record.Value { return c.appendValue(nil, v, false) }

func openTag(out []byte, tag string) []byte { return append(out, `{"`+tag+`":`...) }

func appendTagged(out []byte, tag, text string) []byte {
	return append(value.AppendJSON(openTag(out, tag), value.String(text)), '}')
}

func (c *Codec) appendValue(out []byte, v value.Value, byName bool) []byte {
	if byName && v.Kind() == value.KindString {
		if classified := c.vault.Classify(v); classified.IsSecret() && len(value.SecrecyOf(classified).Variables) > 0 {
			v = classified
		}
	}
	if v.IsSecret() {
		return c.appendSecret(out, v, byName)
	}
	switch text := v.AsString(); {
	case v.Kind() == value.KindUnknown:
		return append(out, "null"...)
	case v.Kind() == value.KindList, v.Kind() == value.KindMap:
		return appendItems(out, v, func(out []byte, item value.Value) []byte { return c.appendValue(out, item, byName) })
	case v.Kind() == value.KindPath:
		return appendTagged(out, pathTag, folders.RelativeInside(c.dir, text))
	case v.Kind() == value.KindFloat && (math.IsNaN(v.AsFloat()) || math.IsInf(v.AsFloat(), 0)):
		return appendTagged(out, floatTag, v.String())
	case len(text) >= blobSize:
		id := value.DigestOf(v).Short()
		if c.table.Get(record.BlobPrefix+id) == nil {
			c.table.Put(record.BlobPrefix+id, AppendText(nil, text))
		}
		return appendTagged(out, blobTag, id)
	case v.Kind() == value.KindString:
		return AppendText(out, text)
	}
	return value.AppendJSON(out, v)
}

// appendItems writes a list or a map, and leaves its elements to appendItem.
func appendItems(out []byte, v value.Value, appendItem func([]byte, value.Value) []byte) []byte {
	return value.AppendJSONWith(out, v, escapeKey, appendItem)
}

func escapeKey(key string) string {
	if strings.HasPrefix(key, "$") {
		return "$" + key
	}
	return key
}

// AppendText appends a string as it is stored, whatever its bytes.
func AppendText(out []byte, text string) []byte {
	if utf8.ValidString(text) {
		return value.AppendJSON(out, value.String(text))
	}
	return appendTagged(out, bytesTag, base64.StdEncoding.EncodeToString([]byte(text)))
}

func (c *Codec) appendSecret(out []byte, v value.Value, byName bool) []byte {
	marks := value.DeepSecrecyOf(v)
	if !byName || len(marks.Variables) == 0 {
		v = value.Unmarked(v)
		return append(c.appendValue(openTag(out, secretTag), v, byName), '}')
	}
	for _, name := range marks.Variables {
		if variable, _ := c.vault.Variable(name); !marks.Transformed && variable.Equal(v) {
			return appendTagged(out, variableTag, name)
		}
	}
	if !marks.Transformed && v.Kind() == value.KindString {
		out = c.appendParts(append(openTag(out, partsTag), '['), v.AsString(), marks.Variables)
		return append(out, "]}"...)
	}
	// The sealed text refers to no blob, which would be readable.
	sealed, err := c.vault.Seal(marks.Variables, appendInline(nil, v.Reveal()))
	if err != nil {
		return append(openTag(out, secretTag), "null}"...) // a variable with no value has nothing to keep
	}
	out = c.appendValue(openTag(out, sealedTag), value.String(base64.StdEncoding.EncodeToString(sealed)), false)
	return append(append(append(out, `,"by":`...), record.Encode(marks.Variables)...), '}')
}

func appendInline(out []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.KindList, value.KindMap:
		return appendItems(out, v, appendInline)
	case value.KindString, value.KindPath:
		return AppendText(out, v.AsString())
	}
	return value.AppendJSON(out, v)
}

func (c *Codec) appendParts(out []byte, text string, variables []string) []byte {
	if len(variables) == 0 {
		return c.appendValue(out, value.String(text), true)
	}
	variable, _ := c.vault.Variable(variables[0])
	for i, part := range strings.Split(text, variable.AsString()) {
		if i > 0 {
			out = append(appendTagged(append(out, ','), variableTag, variables[0]), ',')
		}
		out = c.appendParts(out, part, variables[1:])
	}
	return out
}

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
		return value.Path(folders.AbsoluteFrom(c.dir, text)), nil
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
