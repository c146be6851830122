package runtime

import (
	"math/big"
	"time"

	"github.com/starprov/starprov/runtime/value"
)

// Kind says what a [Value] holds. See [value.Kind].
type Kind = value.Kind

// The kinds of value.
const (
	KindNull    = value.KindNull
	KindUnknown = value.KindUnknown
	KindBool    = value.KindBool
	KindInt     = value.KindInt
	KindFloat   = value.KindFloat
	KindString  = value.KindString
	KindPath    = value.KindPath
	KindList    = value.KindList
	KindMap     = value.KindMap
)

// Value is an immutable piece of data, which may be secret or unknown in whole or in part. See
// [value.Value].
type Value = value.Value

// Field is one entry of a map. See [value.Field].
type Field = value.Field

// Native is a front end's own form of a value, such as a Starlark tuple. See [value.Native].
type Native = value.Native

// Unknown returns a value that is not known until apply. See [value.Unknown].
func Unknown() Value { return value.Unknown() }

// Bool returns b as a Value. See [value.Bool].
func Bool(b bool) Value { return value.Bool(b) }

// Int returns i as a Value. See [value.Int].
func Int(i int64) Value { return value.Int(i) }

// BigInt returns i as a Value. See [value.BigInt].
func BigInt(i *big.Int) Value { return value.BigInt(i) }

// Float returns f as a Value. See [value.Float].
func Float(f float64) Value { return value.Float(f) }

// String returns s as a Value. See [value.String].
func String(s string) Value { return value.String(s) }

// Path returns the absolute path of a local file or folder as a Value. See [value.Path].
func Path(absolute string) Value { return value.Path(absolute) }

// List returns a list. See [value.List].
func List(items ...Value) Value { return value.List(items...) }

// Map returns a map of fields, whose keys must differ. See [value.Map].
func Map(fields ...Field) Value { return value.Map(fields...) }

// ParseDuration reads a duration as scripts write it: a number of seconds, or text such as "90s" or "1h30m".
// See [value.ParseDuration].
func ParseDuration(v Value) (time.Duration, error) { return value.ParseDuration(v) }
