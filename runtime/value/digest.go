package value

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math"
	"slices"
	"strings"
)

// Digest identifies data. Digests are stored, so how they are computed is part of state's format.
// It is for starprov's own use, and may change.
type Digest [sha256.Size]byte

// Short returns the 128 bits of d that state keeps.
func (d Digest) Short() string { return hex.EncodeToString(d[:16]) }

// DigestOf returns the digest of v, whatever its secrecy. It is remembered, so a value that many share is hashed once.
// It is for starprov's own use, and may change.
func DigestOf(v Value) Digest {
	data := v.content()
	if known := data.digest.Load(); known != nil {
		return *known
	}
	sum := DigestWith(v, DigestOf)
	data.digest.Store(&sum)
	return sum
}

// DigestWith hashes the top level of v, and takes its elements' digests from element.
// It is for starprov's own use, and may change.
func DigestWith(v Value, element func(Value) Digest) Digest {
	data := v.content()
	buffer := append(make([]byte, 0, 256), byte(data.kind))
	switch data.kind {
	case KindNull, KindUnknown:
	case KindBool, KindFloat:
		buffer = binary.BigEndian.AppendUint64(buffer, math.Float64bits(data.float))
	case KindInt:
		buffer = data.integer.Append(buffer, 10)
	case KindString, KindPath:
		if len(data.text) > 4096 {
			hash := sha256.New()
			hash.Write([]byte{byte(data.kind)}) // not buffer, which would then be on the heap for every value
			_, _ = io.WriteString(hash, data.text)
			return Digest(hash.Sum(nil))
		}
		buffer = append(buffer, data.text...)
	case KindList:
		for i := range v.Len() {
			sum := element(v.Index(i))
			buffer = append(buffer, sum[:]...)
		}
	case KindMap:
		for _, i := range sortedIndexes(data.keys) {
			sum := element(v.Index(i))
			buffer = binary.AppendUvarint(buffer, uint64(len(data.keys[i])))
			buffer = append(append(buffer, data.keys[i]...), sum[:]...)
		}
	}
	return sha256.Sum256(buffer)
}

func sortedIndexes(keys []string) []int {
	order := make([]int, len(keys))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	return order
}

// ShownDigest identifies what may be shown of v: all secrets are alike in it. It is not stored.
// It is for starprov's own use, and may change.
func ShownDigest(v Value) Digest {
	switch {
	case v.IsSecret() && v.IsKnown():
		return Digest{1}
	case v.IsSecret():
		return Digest{2}
	case !v.HasSecret():
		return DigestOf(v)
	}
	if known := v.data.shown.Load(); known != nil {
		return *known
	}
	sum := DigestWith(v, ShownDigest)
	v.data.shown.Store(&sum)
	return sum
}
