package state

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/starprov/starprov/runtime/state/internal/fault"
)

const (
	dataKeySize   = 32
	wrongChecksum = "its content does not match its checksum"
)

// envelope protects everything that is stored of one state: with a checksum, or by encryption.
// Its exported fields are part of the readable first line of a head or a recovery file.
type envelope struct {
	// ID tells stored states apart, also those that an import gave one lineage.
	ID string `json:"id"`
	// Key is the data key as an age file, or empty if the state is not encrypted.
	Key []byte `json:"key,omitempty"`

	aead cipher.AEAD
}

func randomName() string {
	var name [12]byte
	rand.Read(name[:])
	return hex.EncodeToString(name[:])
}

// newEnvelope returns an envelope with a fresh data key, if keys say whom to encrypt to.
func newEnvelope(id string, keys *Keys) (*envelope, error) {
	e := &envelope{ID: id}
	if !keys.Encrypts() {
		return e, nil
	}
	dataKey := make([]byte, dataKeySize)
	rand.Read(dataKey)
	var err error
	e.Key, err = keys.wrap(dataKey)
	if err != nil {
		return nil, err
	}
	return e, e.use(dataKey)
}

func (e *envelope) use(dataKey []byte) error {
	block, err := aes.NewCipher(dataKey)
	if err == nil {
		e.aead, err = cipher.NewGCMWithRandomNonce(block)
	}
	return err
}

func checksum(label, content []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(label, table), table, content)
}

// seal protects content, and binds it to this state and to name.
func (e *envelope) seal(name string, content []byte) []byte {
	label := []byte(e.ID + "/" + name)
	if e.aead != nil {
		return e.aead.Seal(nil, nil, content, label)
	}
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(content)+crc32.Size), content...), checksum(label, content))
}

// open undoes seal, in place.
func (e *envelope) open(name string, sealed []byte) (content []byte, ok bool) {
	label := []byte(e.ID + "/" + name)
	if e.aead != nil {
		content, err := e.aead.Open(sealed[:0], nil, sealed, label)
		return content, err == nil
	}
	end := len(sealed) - crc32.Size
	if end < 0 {
		return nil, false
	}
	return sealed[:end], binary.BigEndian.Uint32(sealed[end:]) == checksum(label, sealed[:end])
}

// document is a head or a recovery file: the envelope as a line of JSON and then, sealed under the
// document's kind, Meta as a line of JSON followed by encoded records.
type document[T any] struct {
	envelope *envelope
	meta     T
	records  []byte
	features []string
}

// firstLine is the part of a document that is not sealed.
type firstLine struct {
	Format int `json:"starprov_state"`
	envelope
	Features []string `json:"features,omitempty"`
}

func (d *document[T]) encode(kind string) ([]byte, error) {
	first, err := json.Marshal(firstLine{formatFor(d.features), *d.envelope, d.features})
	if err != nil {
		return nil, err
	}
	meta, err := json.Marshal(d.meta)
	if err != nil {
		return nil, err
	}
	newline := []byte{'\n'}
	return slices.Concat(first, newline, d.envelope.seal(kind, slices.Concat(meta, newline, d.records))), nil
}

// decode leaves data as it is. Errors speak of subject.
func (d *document[T]) decode(kind string, data []byte, keys *Keys, subject string) error {
	first, sealed, _ := bytes.Cut(data, []byte{'\n'})
	var line firstLine
	err := json.Unmarshal(first, &line)
	d.envelope, d.features = &line.envelope, line.Features
	switch {
	case isNewer(line.Format, line.Features):
		return fault.Newer(subject, line.Format, formatFor(line.Features))
	case err != nil || line.Format < 1:
		return fault.Damaged(subject, "it does not begin as starprov writes it")
	}
	if len(d.envelope.Key) > 0 {
		dataKey, err := keys.unwrap(d.envelope.Key, subject)
		if err != nil {
			return err
		}
		if d.envelope.use(dataKey) != nil {
			return fault.Damaged(subject, "its data key has the wrong length")
		}
	}
	content, ok := d.envelope.open(kind, bytes.Clone(sealed))
	meta, records, _ := bytes.Cut(content, []byte{'\n'})
	if !ok || json.Unmarshal(meta, &d.meta) != nil {
		return fault.Damaged(subject, wrongChecksum)
	}
	d.records = records
	return nil
}
