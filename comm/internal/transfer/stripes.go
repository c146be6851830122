package transfer

import (
	"context"
	"hash"
	"hash/crc32"
	"io"

	"github.com/starprov/starprov/comm"
)

// Stripes reads a file as several ranges at once, and still tells whether it matched its entry.
// SHA-256 cannot be taken in pieces, so one reading in order checks that, and a checksum of each
// range ties it to what was sent.
type Stripes struct {
	entry   comm.Entry
	content comm.Content
	size    int64
	sent    []hash.Hash32
	wanted  []uint32
}

// OpenStripes divides a regular file into count ranges. The caller closes it.
func OpenStripes(entry comm.Entry, count int) (*Stripes, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	s := &Stripes{entry: entry, content: content, size: entry.Size/int64(count) + 1}
	for range count {
		s.sent = append(s.sent, crc32.NewIEEE())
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

// Prepare checks the file against its entry, for Verify. It may run while the ranges are read.
func (s *Stripes) Prepare(ctx context.Context) error {
	whole, err := Open(s.entry)
	if err != nil {
		return err
	}
	defer whole.Close()
	defer context.AfterFunc(ctx, func() { whole.Close() })()
	for range s.sent {
		sum := crc32.NewIEEE()
		if _, err := io.Copy(sum, io.LimitReader(whole, s.size)); err != nil {
			return err
		}
		s.wanted = append(s.wanted, sum.Sum32())
	}
	return nil
}

// Verify returns an error unless the ranges that were read are those that Prepare checked.
func (s *Stripes) Verify() error {
	for i, sum := range s.sent {
		if sum.Sum32() != s.wanted[i] {
			return changed(s.entry)
		}
	}
	return nil
}
