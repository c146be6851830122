// Package seal tells cheaply whether content that is read again is still what was hashed.
//
// A seal is a 64-bit hash under a key that only this process knows, so it cannot be stored or sent.
// It is the sum of one term for each block, which lets ranges of a file be read in any order.
package seal

import "hash/maphash"

// BlockSize divides the offsets at which a range may start.
const BlockSize = 64 << 10

var key = maphash.MakeSeed()

// Writer computes the seal of one range. The seals of all the ranges add up to that of the whole.
type Writer struct {
	offset int64
	block  maphash.Hash
	sum    uint64
}

// At returns a Writer for the range that starts at offset.
func At(offset int64) *Writer { return &Writer{offset: offset} }

// Of returns the seal of content.
func Of(content []byte) uint64 {
	var w Writer
	w.Add(content)
	return w.Sum()
}

// Add takes the next bytes of the range.
func (w *Writer) Add(data []byte) {
	for len(data) > 0 {
		if w.offset%BlockSize == 0 {
			w.block.SetSeed(key)
			maphash.WriteComparable(&w.block, w.offset)
		}
		n := min(len(data), int(BlockSize-w.offset%BlockSize))
		_, _ = w.block.Write(data[:n]) // never fails
		data, w.offset = data[n:], w.offset+int64(n)
		if w.offset%BlockSize == 0 {
			w.sum += w.block.Sum64()
		}
	}
}

// Write is Add for an [io.Writer].
func (w *Writer) Write(data []byte) (int, error) {
	w.Add(data)
	return len(data), nil
}

// Sum returns the seal of the range so far.
func (w *Writer) Sum() uint64 {
	if w.offset%BlockSize == 0 {
		return w.sum
	}
	return w.sum + w.block.Sum64()
}
