package transfer

import (
	"io"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/seal"
)

// Stripes reads a file as several ranges at once, and still tells whether it matched its entry.
type Stripes struct {
	entry   comm.Entry
	content comm.Content
	size    int64
	sent    []*seal.Writer
}

// OpenStripes divides a regular file, whose entry has a seal, into count ranges. The caller closes it.
func OpenStripes(entry comm.Entry, count int) (*Stripes, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	round := int64(count) * seal.BlockSize
	s := &Stripes{entry: entry, content: content, size: (entry.Size + round - 1) / round * seal.BlockSize}
	for i := range int64(count) {
		s.sent = append(s.sent, seal.At(i*s.size))
	}
	return s, nil
}

// Close frees the file.
func (s *Stripes) Close() error { return s.content.Close() }

// Stripe returns one range and its offset. Ranges may be read concurrently, each once.
func (s *Stripes) Stripe(i int) (int64, io.Reader) {
	offset := min(int64(i)*s.size, s.entry.Size)
	return offset, io.TeeReader(io.NewSectionReader(s.content, offset, min(s.size, s.entry.Size-offset)), s.sent[i])
}

// Verify returns an error unless the ranges that were read make up the entry's content.
func (s *Stripes) Verify() error {
	var sum uint64
	for _, sent := range s.sent {
		sum += sent.Sum()
	}
	if sum != s.entry.Seal || hasGrown(s.content, s.entry) {
		return changed(s.entry)
	}
	return nil
}
