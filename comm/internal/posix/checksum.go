package posix

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
	"strings"
)

// checksumScript defines sp_sum, which prints a CRC and a size for each file or for its input, and
// sp_verify, which compares two of those. Without cksum the CRC is "-", and only the size counts.
const checksumScript = `if command -v cksum >/dev/null; then
	sp_sum() { cksum "$@"; }
else
	sp_sum() { wc -c "$@" | sed 's/^/- /'; }
fi
sp_verify() {
	set -- $1 $2
	[ $# = 4 ] && [ "$2" = "$4" ] && { [ "$1" = "$3" ] || [ "$1" = - ]; } && return
	echo '` + damagedText + `' >&2
	exit 1
}`

const damagedText = "what arrived is not what was sent"

// Checksum computes what POSIX's cksum prints, which every host has and computes far faster than
// SHA-256. The zero Checksum is that of no bytes.
type Checksum struct {
	crc  uint32
	size int64
}

// Write adds p.
func (c *Checksum) Write(p []byte) (int, error) {
	// cksum's CRC is the mirror image of the one that processors compute for package crc32.
	mirrored := make([]byte, min(len(p), 4<<10))
	state := ^bits.Reverse32(c.crc)
	for rest := p; len(rest) > 0; {
		n := min(len(rest), len(mirrored))
		mirrorBits(mirrored[:n], rest[:n])
		state = crc32.Update(state, crc32.IEEETable, mirrored[:n])
		rest = rest[n:]
	}
	c.crc = bits.Reverse32(^state)
	c.size += int64(len(p))
	return len(p), nil
}

// mirrorBits copies from to a slice of the same length, reversing the bits of each byte.
func mirrorBits(to, from []byte) {
	for len(from) >= 8 && len(to) >= 8 {
		word := binary.LittleEndian.Uint64(from)
		word = word>>1&0x5555555555555555 | word&0x5555555555555555<<1
		word = word>>2&0x3333333333333333 | word&0x3333333333333333<<2
		word = word>>4&0x0f0f0f0f0f0f0f0f | word&0x0f0f0f0f0f0f0f0f<<4
		binary.LittleEndian.PutUint64(to, word)
		to = to[8:]
		from = from[8:]
	}
	for i, b := range from {
		to[i] = bits.Reverse8(b)
	}
}

// Append adds the bytes that next was computed from.
func (c *Checksum) Append(next Checksum) {
	// Each further byte multiplies the CRC by x^8.
	factor := uint32(1 << 8)
	for count := next.size; count > 0; count >>= 1 {
		if count&1 == 1 {
			c.crc = multiply(c.crc, factor)
		}
		factor = multiply(factor, factor)
	}
	c.crc ^= next.crc
	c.size += next.size
}

// multiply multiplies two polynomials over GF(2), modulo the CRC's.
func multiply(a, b uint32) (product uint32) {
	const polynomial = 0x04c11db7
	for bit := 31; bit >= 0; bit-- {
		product = product<<1 ^ product>>31*polynomial ^ b>>bit&1*a
	}
	return product
}

// String returns the CRC and the size.
func (c Checksum) String() string {
	size := c.size
	for rest := size; rest > 0; rest >>= 8 { // the CRC covers the size too
		_, _ = c.Write([]byte{byte(rest)})
	}
	return fmt.Sprintf("%d %d", ^c.crc, size)
}

// checksums holds the CRCs and sizes that sp_sum has printed. Each cksum prints odd names in its
// own way, so the names are left out.
type checksums map[string]bool

func parseChecksums(output string) checksums {
	sums := checksums{}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(strings.TrimPrefix(line, `\`)); len(fields) >= 2 {
			sums[fields[0]+" "+fields[1]] = true
		}
	}
	return sums
}

func (sums checksums) has(c Checksum) bool {
	return sums[c.String()] || sums[fmt.Sprint("- ", c.size)]
}
