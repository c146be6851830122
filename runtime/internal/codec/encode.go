package codec

import (
	"encoding/base64"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/value"
)

// Encode stores a value of the script's, with its secret variables by name. An unknown becomes null.
func (c *Codec) Encode(v value.Value) record.Value { return c.appendValue(nil, v, true) }

// EncodeAttributes stores a provider's own attributes, which it must get back whole.
func (c *Codec) EncodeAttributes(v value.Value) record.Value { return c.appendValue(nil, v, false) }

func openTag(out []byte, tag string) []byte { return append(out, `{"`+tag+`":`...) }

func appendTagged(out []byte, tag, text string) []byte {
	return append(value.AppendJSON(openTag(out, tag), value.String(text)), '}')
}

// appendValue appends the stored form of v. With byName, secret variables are kept out of it.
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

// appendSecret stores a secret as a variable's name if it is one, in parts if it holds the text of
// variables, sealed if it was otherwise computed from them, and else as it is.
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
	out = append(out, `,"by":`...)
	out = append(out, record.Encode(marks.Variables)...)
	return append(out, '}')
}

// appendInline is appendValue for a value with no secrets, that refers to no blob.
func appendInline(out []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.KindList, value.KindMap:
		return appendItems(out, v, appendInline)
	case value.KindString, value.KindPath:
		return AppendText(out, v.AsString())
	}
	return value.AppendJSON(out, v)
}

// appendParts appends the pieces of text, with the name of a variable wherever its text stands.
func (c *Codec) appendParts(out []byte, text string, variables []string) []byte {
	if len(variables) == 0 {
		return c.appendValue(out, value.String(text), true)
	}
	variable, _ := c.vault.Variable(variables[0])
	for i, part := range strings.Split(text, variable.AsString()) {
		if i > 0 {
			out = append(out, ',')
			out = appendTagged(out, variableTag, variables[0])
			out = append(out, ',')
		}
		out = c.appendParts(out, part, variables[1:])
	}
	return out
}
