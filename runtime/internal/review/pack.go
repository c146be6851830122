package review

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime/value"
)

// A packed value is plain JSON. All but a scalar is a list that starts with one of these tags.
const (
	listTag    = "list"    // the items
	mapTag     = "dict"    // keys and values in turn
	unknownTag = "unknown" // nothing
	secretTag  = "secret"  // whether it is known, and nothing of what it holds
	bytesTag   = "bytes"   // a string that is not UTF-8, in base64
	floatTag   = "float"   // NaN or an infinity
	sharedTag  = "shared"  // an index into the shared values
)

const (
	// A string or a container of this size is kept once, however many changes have it.
	sharedLength = 128
	sharedItems  = 16
	// sharedMark starts a text that is the index of a shared value.
	sharedMark = "\x00"
)

// packer turns values and texts into what a saved plan holds of them.
type packer struct {
	shared []value.Value
	places map[value.Digest]int
	texts  map[string]string
}

func newPacker() *packer { return &packer{places: map[value.Digest]int{}, texts: map[string]string{}} }

func tagged(tag string, parts ...value.Value) value.Value {
	return value.List(append([]value.Value{value.String(tag)}, parts...)...)
}

func (p *packer) value(v value.Value) value.Value {
	if v.IsSecret() || len(v.AsString()) < sharedLength && v.Len() < sharedItems {
		return p.inline(v)
	}
	return tagged(sharedTag, value.Int(int64(p.share(v))))
}

func (p *packer) share(v value.Value) int {
	key := value.ShownDigest(v)
	place, isKept := p.places[key]
	if !isKept {
		packed := p.inline(v)
		place = len(p.shared)
		p.places[key] = place
		p.shared = append(p.shared, packed)
	}
	return place
}

func (p *packer) inline(v value.Value) value.Value {
	var parts []value.Value
	switch kind := v.Kind(); {
	case v.IsSecret():
		return tagged(secretTag, value.Bool(v.IsKnown()))
	case kind == value.KindUnknown:
		return tagged(unknownTag)
	case kind == value.KindList:
		for item := range v.Items() {
			parts = append(parts, p.value(item))
		}
		return tagged(listTag, parts...)
	case kind == value.KindMap:
		for key, item := range v.Fields() {
			parts = append(parts, p.inline(value.String(key)), p.value(item))
		}
		return tagged(mapTag, parts...)
	case kind == value.KindFloat && (math.IsNaN(v.AsFloat()) || math.IsInf(v.AsFloat(), 0)):
		return tagged(floatTag, value.String(v.String()))
	case !utf8.ValidString(v.AsString()):
		return tagged(bytesTag, value.String(base64.StdEncoding.EncodeToString([]byte(v.AsString()))))
	}
	return v
}

func (p *packer) text(text string) string {
	if len(text) < sharedLength && !strings.HasPrefix(text, sharedMark) && utf8.ValidString(text) {
		return text
	}
	if p.texts[text] == "" {
		p.texts[text] = sharedMark + strconv.Itoa(p.share(value.String(text)))
	}
	return p.texts[text]
}

var errDamaged = errors.New("it holds a value that cannot be read")

// unpacker is the reverse of a packer.
type unpacker struct {
	shared []value.Value
	err    error
}

func (u *unpacker) sharedAt(place int) value.Value {
	if place < 0 || place >= len(u.shared) {
		u.err = errDamaged
		return value.Value{}
	}
	return u.shared[place]
}

func (u *unpacker) value(packed value.Value) value.Value {
	if packed.Len() == 0 {
		return packed
	}
	var parts []value.Value
	for i := 1; i < packed.Len(); i++ {
		parts = append(parts, u.value(packed.Index(i)))
	}
	switch tag := packed.Index(0).AsString(); {
	case tag == listTag:
		return value.List(parts...)
	case tag == mapTag && len(parts)%2 == 0:
		var fields []value.Field
		for i := 0; i < len(parts); i += 2 {
			fields = append(fields, value.Field{Key: parts[i].AsString(), Value: parts[i+1]})
		}
		return value.Map(fields...)
	case tag == unknownTag:
		return value.Unknown()
	case len(parts) == 1:
		return u.scalar(tag, parts[0])
	}
	u.err = errDamaged
	return value.Value{}
}

func (u *unpacker) scalar(tag string, part value.Value) value.Value {
	switch tag {
	case secretTag:
		if part.AsBool() {
			return value.String("").Secret()
		}
		return value.Unknown().Secret()
	case sharedTag:
		return u.sharedAt(int(part.AsInt().Int64()))
	case bytesTag:
		if data, err := base64.StdEncoding.DecodeString(part.AsString()); err == nil {
			return value.String(string(data))
		}
	case floatTag:
		if f, err := strconv.ParseFloat(part.AsString(), 64); err == nil {
			return value.Float(f)
		}
	}
	u.err = errDamaged
	return value.Value{}
}

func (u *unpacker) text(packed string) string {
	digits, isShared := strings.CutPrefix(packed, sharedMark)
	if !isShared {
		return packed
	}
	place, err := strconv.Atoi(digits)
	if err != nil {
		place = -1
	}
	return u.sharedAt(place).AsString()
}
