package deferred

import (
	"hash/maphash"
	"math"

	"go.starlark.net/starlark"
)

// digest identifies an operand within this process. It has 128 bits, from two random seeds.
type digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf[T comparable](v T) digest {
	return digest{maphash.Comparable(seeds[0], v), maphash.Comparable(seeds[1], v)}
}

func digestOfText(text string) digest {
	return digest{maphash.String(seeds[0], text), maphash.String(seeds[1], text)}
}

// identity is the digest of an address. Whoever keeps it must keep v alive.
func identity[T any](v *T) digest { return digestOf(v).with(digest{}) }

func (d digest) with(next digest) digest { return digestOf([2]digest{d, next}) }

// digestOfLeaf tells apart whatever a script can, such as 1, 1.0 and True.
func digestOfLeaf(v starlark.Value) digest {
	var content digest
	switch v := v.(type) {
	case starlark.String:
		return digestOfText(string(v))
	case starlark.Bytes:
		content = digestOfText(string(v))
	case starlark.Float:
		content = digestOf(math.Float64bits(float64(v)))
	case starlark.NoneType, starlark.Bool, starlark.Int, Path, starlark.Iterable:
		content = digestOfText(v.String())
	default: // functions and objects, which are pointers
		content = digestOf(v)
	}
	return digestOfText(v.Type()).with(content)
}
