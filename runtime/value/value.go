package value

import (
	"iter"
	"math/big"
	"slices"
	"sync/atomic"
)

// Kind says what a [Value] holds.
type Kind uint8

// The kinds of value.
const (
	KindNull    Kind = iota
	KindUnknown      // not known until apply
	KindBool
	KindInt
	KindFloat
	KindString // any bytes, kept exactly
	KindPath   // an absolute path on this machine; in triggers it stands for its content
	KindList
	KindMap // string keys, in their given order
)

// String returns the kind's name as a script's author knows it.
func (k Kind) String() string {
	return [...]string{"None", "unknown", "bool", "int", "float", "string", "path", "list", "dict"}[k]
}

// Value is an immutable piece of data, which may be secret or unknown in whole or in part. The zero
// Value is null. Copies are cheap and share their content.
//
// An accessor for another kind than the value's own returns a zero result.
type Value struct {
	data    *valueData
	secrecy *Secrecy // of this value as a whole; its elements may have their own
}

// valueData is small, since most values are strings and a large plan has millions.
type valueData struct {
	kind       Kind
	hasUnknown bool
	hasPath    bool
	text       string // a string, a path, or where an unknown comes from
	integer    *big.Int
	digest     atomic.Pointer[Digest]
	*extraData // never nil
}

// extraData is what strings and ints do without. They all share noExtra.
type extraData struct {
	keys      []string
	items     []Value
	*rareData // never nil
}

// rareData is what most lists and maps do without too. They all share noRare.
type rareData struct {
	inner  *Secrecy // of all the elements together
	float  float64  // a float, or 1 for true
	native Native
	shown  atomic.Pointer[Digest] // the ShownDigest, if an element is secret
}

var (
	noRare       rareData
	noExtra      = extraData{rareData: &noRare}
	nullData     = valueData{extraData: &noExtra}
	emptyMapData = valueData{kind: KindMap, extraData: &noExtra}
	falseData    = valueData{kind: KindBool, extraData: &noExtra}
	trueData     = valueData{kind: KindBool, extraData: &extraData{rareData: &rareData{float: 1}}}
)

// newWithExtra returns data with an extraData of its own, in one allocation.
func newWithExtra(kind Kind, rare *rareData) *valueData {
	both := new(struct {
		data  valueData
		extra extraData
	})
	both.extra.rareData = rare
	both.data.kind = kind
	both.data.extraData = &both.extra
	return &both.data
}

// Field is one entry of a map.
type Field struct {
	Key   string
	Value Value
}

// Native is a front end's own form of a value, such as a Starlark tuple.
type Native interface{ Type() string }

// Unknown returns a value that is not known until apply.
func Unknown() Value { return UnknownFrom("") }

// UnknownFrom returns an unknown that will equal every other unknown of the same origin.
// It is for starprov's own use, and may change.
func UnknownFrom(origin string) Value {
	return Value{data: &valueData{kind: KindUnknown, hasUnknown: true, text: origin, extraData: &noExtra}}
}

// Bool returns b as a Value.
func Bool(b bool) Value {
	if b {
		return Value{data: &trueData}
	}
	return Value{data: &falseData}
}

// Int returns i as a Value.
func Int(i int64) Value { return BigInt(big.NewInt(i)) }

// BigInt returns i as a Value. The caller must not change i afterwards.
func BigInt(i *big.Int) Value {
	return Value{data: &valueData{kind: KindInt, integer: i, extraData: &noExtra}}
}

// Float returns f as a Value.
func Float(f float64) Value {
	return Value{data: newWithExtra(KindFloat, &rareData{float: f})}
}

// String returns s as a Value.
func String(s string) Value {
	return Value{data: &valueData{kind: KindString, text: s, extraData: &noExtra}}
}

// Path returns the absolute path of a local file or folder as a Value.
func Path(absolute string) Value {
	return Value{data: &valueData{kind: KindPath, hasPath: true, text: absolute, extraData: &noExtra}}
}

// List returns a list. The caller must not change items afterwards.
func List(items ...Value) Value { return container(KindList, nil, items) }

// Map returns a map of fields, whose keys must differ.
func Map(fields ...Field) Value {
	keys, items := make([]string, len(fields)), make([]Value, len(fields))
	for i, field := range fields {
		keys[i], items[i] = field.Key, field.Value
	}
	return container(KindMap, keys, items)
}

func container(kind Kind, keys []string, items []Value) Value {
	if len(items) == 0 && kind == KindMap {
		return Value{data: &emptyMapData}
	}
	data := newWithExtra(kind, &noRare)
	data.keys, data.items = keys, items
	var inner *Secrecy
	for _, item := range items {
		if item.data != nil {
			data.hasUnknown = data.hasUnknown || item.data.hasUnknown
			data.hasPath = data.hasPath || item.data.hasPath
		}
		inner = inner.union(DeepSecrecyOf(item))
	}
	if inner != nil {
		data.rareData = &rareData{inner: inner}
	}
	return Value{data: data}
}

func (v Value) content() *valueData {
	if v.data == nil {
		return &nullData
	}
	return v.data
}

// Kind returns what v holds.
func (v Value) Kind() Kind { return v.content().kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.Kind() == KindNull }

// IsKnown reports whether v and everything in it is known.
func (v Value) IsKnown() bool { return !v.content().hasUnknown }

// AsBool returns a bool's value.
func (v Value) AsBool() bool { return v.Kind() == KindBool && v.data.float == 1 }

// AsInt returns an int's value, which the caller must not change.
func (v Value) AsInt() *big.Int {
	if v.Kind() != KindInt {
		return new(big.Int)
	}
	return v.data.integer
}

// AsFloat returns the value of a float or an int.
func (v Value) AsFloat() float64 {
	if v.Kind() == KindFloat {
		return v.data.float
	}
	f, _ := v.AsInt().Float64()
	return f
}

// AsString returns the text of a string or a path, secret or not.
func (v Value) AsString() string {
	if v.Kind() == KindUnknown {
		return ""
	}
	return v.content().text
}

// Len returns the number of elements of a list or a map.
func (v Value) Len() int { return len(v.content().items) }

// Index returns element i of a list or a map. The elements of a secret are secret.
func (v Value) Index(i int) Value { return Marked(v.data.items[i], v.secrecy) }

// Get returns the value under key in a map, or null. In an unknown it is unknown.
func (v Value) Get(key string) Value {
	value, _ := v.Lookup(key)
	return value
}

// Lookup is like Get, and also reports whether the key is there.
func (v Value) Lookup(key string) (Value, bool) {
	if v.Kind() == KindUnknown {
		return Marked(Unknown(), v.secrecy), true
	}
	if i := slices.Index(v.content().keys, key); i >= 0 {
		return v.Index(i), true
	}
	return Value{}, false
}

// Items yields the elements of a list or a map.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i := range v.Len() {
			if !yield(v.Index(i)) {
				return
			}
		}
	}
}

// Fields yields the entries of a map, in order.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i, key := range v.content().keys {
			if !yield(key, v.Index(i)) {
				return
			}
		}
	}
}

// WithNative returns v together with a front end's own immutable form of it. A [program.Call] that takes
// the value as an input gets that form back from Native, so nothing is lost between two calls.
func (v Value) WithNative(native Native) Value {
	d := v.content()
	extra := &extraData{keys: d.keys, items: d.items, rareData: &rareData{inner: d.inner, float: d.float, native: native}}
	v.data = &valueData{kind: d.kind, hasUnknown: d.hasUnknown, hasPath: d.hasPath, text: d.text, integer: d.integer, extraData: extra}
	return v
}

// Native returns what WithNative attached, or nil.
func (v Value) Native() Native { return v.content().native }

// Equal reports whether v and other are known and hold the same data. Secrecy and the order of a
// map's keys do not count.
func (v Value) Equal(other Value) bool {
	return v.IsKnown() && other.IsKnown() && (v.data == other.data || DigestOf(v) == DigestOf(other))
}

// MapItems returns a list or a map with each element replaced; any other value is returned as it is.
// It is for starprov's own use, and may change.
func MapItems(v Value, replace func(Value) (Value, error)) (Value, error) {
	if v.Len() == 0 {
		return v, nil
	}
	items := make([]Value, v.Len())
	for i := range items {
		item, err := replace(v.Index(i))
		if err != nil {
			return Value{}, err
		}
		items[i] = item
	}
	return Marked(container(v.data.kind, v.data.keys, items), v.secrecy), nil
}

// With returns the map v with key set to value.
// It is for starprov's own use, and may change.
func With(v Value, key string, value Value) Value {
	keys, items := v.content().keys, slices.Clone(v.content().items)
	if i := slices.Index(keys, key); i >= 0 {
		items[i] = value
	} else {
		keys, items = append(slices.Clip(keys), key), append(items, value)
	}
	return Marked(container(KindMap, keys, items), v.secrecy)
}

// MapFrom returns a map of keys, which must differ, to items. The caller must not change either afterwards.
// It is for starprov's own use, and may change.
func MapFrom(keys []string, items []Value) Value { return container(KindMap, keys, items) }

// Keys returns the keys of a map, in order. The caller must not change them.
// It is for starprov's own use, and may change.
func Keys(v Value) []string { return v.content().keys }

// HasPath reports whether v or anything in it is a path.
// It is for starprov's own use, and may change.
func HasPath(v Value) bool { return v.content().hasPath }

// OriginOf returns what an unknown was made with by [UnknownFrom], or "".
// It is for starprov's own use, and may change.
func OriginOf(v Value) string {
	if v.Kind() != KindUnknown {
		return ""
	}
	return v.data.text
}
