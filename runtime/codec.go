package runtime

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// A stored value is JSON. What JSON cannot say is an object whose first key is one of these tags;
// a map's own key that starts with $ gets one more.
const (
	secretTag   = "$secret"   // the value
	variableTag = "$variable" // a secret variable's name
	partsTag    = "$parts"    // strings to join
	sealedTag   = "$sealed"   // a value encrypted under the secret variables that "by" names
	blobTag     = "$blob"     // the digest of a blob record
	bytesTag    = "$bytes"    // a string that is not UTF-8, in base64
	pathTag     = "$path"     // a path, from the script's folder if it is inside
	floatTag    = "$float"    // NaN or an infinity
)

// blobSize is the length from which a string is stored once, however many records hold it.
const blobSize = 256

// codec stores values in records and reads them back.
type codec struct {
	table *table
	vault *vault
	dir   string
	blobs sync.Map // key to Value
}

// encode stores a value of the script's, with its secret variables by name. An unknown becomes null.
func (c *codec) encode(v Value) storedValue { return c.appendValue(nil, v, true) }

// encodeAttributes stores a provider's own attributes, which it must get back whole.
func (c *codec) encodeAttributes(v Value) storedValue { return c.appendValue(nil, v, false) }

func openTag(out []byte, tag string) []byte { return append(out, `{"`+tag+`":`...) }

func appendTagged(out []byte, tag, text string) []byte {
	return append(appendJSONString(openTag(out, tag), text), '}')
}

func (c *codec) appendValue(out []byte, v Value, byName bool) []byte {
	if byName && v.Kind() == KindString {
		if classified := c.vault.classify(v); classified.IsSecret() && len(classified.secrecy.variables) > 0 {
			v = classified
		}
	}
	if v.IsSecret() {
		return c.appendSecret(out, v, byName)
	}
	switch text := v.AsString(); {
	case v.Kind() == KindUnknown:
		return append(out, "null"...)
	case v.Kind() == KindList, v.Kind() == KindMap:
		return v.appendContainer(out, escapeKey, func(item Value, out []byte) []byte { return c.appendValue(out, item, byName) })
	case v.Kind() == KindPath:
		return appendTagged(out, pathTag, relativeInside(c.dir, text))
	case v.Kind() == KindFloat && !isFinite(v.AsFloat()):
		return appendTagged(out, floatTag, v.String())
	case len(text) >= blobSize:
		id := v.digest().short()
		if c.table.get(blobPrefix+id) == nil {
			c.table.put(blobPrefix+id, appendText(nil, text))
		}
		return appendTagged(out, blobTag, id)
	case v.Kind() == KindString:
		return appendText(out, text)
	}
	return v.appendJSON(out)
}

func escapeKey(key string) string {
	if strings.HasPrefix(key, "$") {
		return "$" + key
	}
	return key
}

func appendText(out []byte, text string) []byte {
	if utf8.ValidString(text) {
		return appendJSONString(out, text)
	}
	return appendTagged(out, bytesTag, base64.StdEncoding.EncodeToString([]byte(text)))
}

func (c *codec) appendSecret(out []byte, v Value, byName bool) []byte {
	marks := v.deepSecrecy()
	if !byName || len(marks.variables) == 0 {
		v.secrecy = nil
		return append(c.appendValue(openTag(out, secretTag), v, byName), '}')
	}
	for _, name := range marks.variables {
		if variable, _ := c.vault.variable(name); !marks.transformed && variable.Equal(v) {
			return appendTagged(out, variableTag, name)
		}
	}
	if !marks.transformed && v.Kind() == KindString {
		out = c.appendParts(append(openTag(out, partsTag), '['), v.AsString(), marks.variables)
		return append(out, "]}"...)
	}
	// The sealed text refers to no blob, which would be readable.
	sealed, err := c.vault.seal(marks.variables, appendInline(nil, v.Reveal()))
	if err != nil {
		return append(openTag(out, secretTag), "null}"...) // a variable with no value has nothing to keep
	}
	out = c.appendValue(openTag(out, sealedTag), String(base64.StdEncoding.EncodeToString(sealed)), false)
	return append(append(append(out, `,"by":`...), encodeRecord(marks.variables)...), '}')
}

func appendInline(out []byte, v Value) []byte {
	switch v.Kind() {
	case KindList, KindMap:
		return v.appendContainer(out, escapeKey, func(item Value, out []byte) []byte { return appendInline(out, item) })
	case KindString, KindPath:
		return appendText(out, v.AsString())
	}
	return v.appendJSON(out)
}

func (c *codec) appendParts(out []byte, text string, variables []string) []byte {
	if len(variables) == 0 {
		return c.appendValue(out, String(text), true)
	}
	variable, _ := c.vault.variable(variables[0])
	for i, part := range strings.Split(text, variable.AsString()) {
		if i > 0 {
			out = append(appendTagged(append(out, ','), variableTag, variables[0]), ',')
		}
		out = c.appendParts(out, part, variables[1:])
	}
	return out
}

// decode reads a stored value. Nothing stored is null.
func (c *codec) decode(stored storedValue) (Value, error) {
	var raw Value
	if len(stored) == 0 {
		return raw, nil
	}
	if err := raw.UnmarshalJSON(stored); err != nil {
		return raw, damaged("value", err)
	}
	return c.expand(raw)
}

// show reads a stored value only to show it. One that needs a variable's value is a secret anyway.
func (c *codec) show(stored storedValue) Value {
	value, err := c.decode(stored)
	if err != nil {
		return Unknown().Secret()
	}
	return value
}

func (c *codec) expand(raw Value) (Value, error) {
	keys := raw.content().keys
	if len(keys) > 0 && strings.HasPrefix(keys[0], "$") && !strings.HasPrefix(keys[0], "$$") {
		return c.expandTag(keys[0], raw)
	}
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(key, "$") // raw was only just parsed, so nothing shares it
	}
	return raw.mapItems(c.expand)
}

func (c *codec) expandTag(tag string, raw Value) (Value, error) {
	inner, err := c.expand(raw.Index(0))
	if err != nil {
		return Value{}, err
	}
	switch text := inner.AsString(); tag {
	case secretTag:
		return inner.Secret(), nil
	case variableTag:
		value, err := c.vault.variable(text)
		return value.SecretVariable(text), err
	case partsTag:
		var joined strings.Builder
		for part := range inner.Items() {
			joined.WriteString(part.AsString())
		}
		return String(joined.String()).SecretLike(inner), nil
	case sealedTag:
		return c.unseal(text, stringsIn(raw.Get("by")))
	case blobTag:
		return c.blob(blobPrefix + text)
	case bytesTag:
		data, err := base64.StdEncoding.DecodeString(text)
		return String(string(data)), err
	case pathTag:
		return Path(absoluteFrom(c.dir, text)), nil
	case floatTag:
		f, err := strconv.ParseFloat(text, 64)
		return Float(f), err
	}
	return Value{}, damaged("value", fmt.Errorf("it has the unknown tag %s", tag))
}

func (c *codec) unseal(encoded string, variables []string) (Value, error) {
	sealed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return Value{}, damaged("value", err)
	}
	plain, err := c.vault.unseal(variables, sealed)
	if err != nil {
		return Value{}, err
	}
	value, err := c.decode(plain)
	return value.marked(&secrecy{variables, true}), err
}

func (c *codec) blob(key string) (Value, error) {
	if known, ok := c.blobs.Load(key); ok {
		return known.(Value), nil
	}
	data := c.table.get(key)
	if data == nil {
		return Value{}, damaged(key, errors.New("it is missing"))
	}
	value, err := c.decode(data)
	if err == nil {
		c.blobs.Store(key, value)
	}
	return value, err
}

func stringsIn(list Value) []string {
	texts := make([]string, list.Len())
	for i := range texts {
		texts[i] = list.Index(i).AsString()
	}
	return texts
}

// relativeInside returns path from dir if it is inside dir, and else as it is.
func relativeInside(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return path
}

func absoluteFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
