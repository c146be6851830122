package state

import (
	"encoding/binary"
	"iter"
)

// segmentSize is where a large batch is cut, so that no single request or row grows with the state.
const segmentSize = 4 << 20

// appendRecord appends the key's length, the key, the record's length plus one, and the record.
// The lengths are unsigned varints, and zero in the place of the second marks a deletion.
func appendRecord(data []byte, key string, record []byte) []byte {
	data = append(binary.AppendUvarint(data, uint64(len(key))), key...)
	if record == nil {
		return append(data, 0)
	}
	return append(binary.AppendUvarint(data, uint64(len(record))+1), record...)
}

// size returns an upper bound of the length of the batch's encoding.
func (b Batch) size() int {
	total := 0
	for key, record := range b {
		total += recordSize(key, record)
	}
	return total
}

func recordSize(key string, record []byte) int {
	return len(key) + len(record) + 2*binary.MaxVarintLen32
}

func (b Batch) appendTo(data []byte) []byte {
	for key, record := range b {
		data = appendRecord(data, key, record)
	}
	return data
}

// chunks yields the encoding of b after prefix, cut between records. Each is valid until the next.
func (b Batch) chunks(prefix []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		chunk := append(make([]byte, 0, min(segmentSize, len(prefix)+b.size())), prefix...)
		for key, record := range b {
			if len(chunk) > 0 && len(chunk)+recordSize(key, record) > segmentSize {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
			chunk = appendRecord(chunk, key, record)
		}
		if len(chunk) > 0 {
			yield(chunk)
		}
	}
}

// decodeRecords calls put for each record of data, in order, and reports whether data was whole.
// The records share data's memory.
func decodeRecords(data []byte, put func(key string, record []byte)) bool {
	return scanRecords(data, func(key, record []byte) { put(string(key), record) })
}

func countRecords(chunks [][]byte) (count int) {
	for _, chunk := range chunks {
		scanRecords(chunk, func(_, _ []byte) { count++ })
	}
	return count
}

func scanRecords(data []byte, put func(key, record []byte)) bool {
	for len(data) > 0 {
		length, n := binary.Uvarint(data)
		if n <= 0 || length > uint64(len(data)-n) {
			return false
		}
		key := data[n:][:length]
		data = data[n:][length:]
		length, n = binary.Uvarint(data)
		if n <= 0 || length > uint64(len(data)-n)+1 {
			return false
		}
		data = data[n:]
		if length == 0 {
			put(key, nil)
			continue
		}
		put(key, data[:length-1:length-1])
		data = data[length-1:]
	}
	return true
}

// apply sets or deletes a record in b, which stands for a whole state.
func (b Batch) apply(key string, record []byte) {
	if record == nil {
		delete(b, key)
	} else {
		b[key] = record
	}
}
