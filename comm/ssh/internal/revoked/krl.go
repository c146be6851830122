package revoked

import (
	"math/big"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/ssh"
)

// The format is defined in OpenSSH's PROTOCOL.krl.
const (
	krlMagic   = "SSHKRL\n\x00"
	krlVersion = 1

	sectionCertificates = 1
	sectionKeys         = 2
	sectionSHA1         = 3
	sectionSignature    = 4
	sectionSHA256       = 5
	sectionExtension    = 255

	certificateSerials   = 0x20
	certificateRange     = 0x21
	certificateBitmap    = 0x22
	certificateIDs       = 0x23
	certificateExtension = 0x39
)

// readKRL reads what follows the magic. Like the functions below, it reports whether that was valid.
func (l *List) readKRL(data cryptobyte.String) bool {
	const serialDateAndFlags = 3 * 8
	var version uint32
	var reserved, comment cryptobyte.String
	if !data.ReadUint32(&version) || version != krlVersion {
		return false
	}
	if !data.Skip(serialDateAndFlags) || !readString(&data, &reserved) || !readString(&data, &comment) {
		return false
	}
	return readSections(&data, func(kind uint8, section cryptobyte.String) bool {
		switch kind {
		case sectionCertificates:
			return l.readCertificates(section)
		case sectionKeys, sectionSHA1, sectionSHA256:
			return readSet(section, l.keys)
		case sectionSignature: // it has a second string, and ssh does not check it either
			return readString(&data, &section)
		case sectionExtension:
			return isOptionalExtension(section)
		}
		return false
	})
}

func (l *List) readCertificates(data cryptobyte.String) bool {
	var authority, reserved cryptobyte.String
	if !readString(&data, &authority) || !readString(&data, &reserved) {
		return false
	}
	return readSections(&data, func(kind uint8, section cryptobyte.String) bool {
		if kind == certificateExtension {
			return isOptionalExtension(section)
		}
		matches, ok := readRule(kind, section)
		l.certificates = append(l.certificates, certificateRule{authority, matches})
		return ok
	})
}

func readRule(kind uint8, data cryptobyte.String) (matches func(*ssh.Certificate) bool, ok bool) {
	var first, last uint64
	switch kind {
	case certificateSerials:
		serials := map[uint64]bool{}
		for data.ReadUint64(&first) {
			serials[first] = true
		}
		return func(c *ssh.Certificate) bool { return serials[c.Serial] }, data.Empty()
	case certificateRange:
		ok = data.ReadUint64(&first) && data.ReadUint64(&last) && data.Empty()
		return func(c *ssh.Certificate) bool { return first <= c.Serial && c.Serial <= last }, ok
	case certificateBitmap:
		var number cryptobyte.String
		ok = data.ReadUint64(&first) && readString(&data, &number) && data.Empty()
		bitmap := new(big.Int).SetBytes(number)
		return func(c *ssh.Certificate) bool {
			return c.Serial >= first && c.Serial-first < uint64(bitmap.BitLen()) && bitmap.Bit(int(c.Serial-first)) == 1
		}, ok
	case certificateIDs:
		ids := map[string]bool{}
		return func(c *ssh.Certificate) bool { return ids[c.KeyId] }, readSet(data, ids)
	}
	return nil, false
}

func readSections(data *cryptobyte.String, read func(kind uint8, section cryptobyte.String) bool) bool {
	for !data.Empty() {
		var kind uint8
		var section cryptobyte.String
		if !data.ReadUint8(&kind) || !readString(data, &section) || !read(kind, section) {
			return false
		}
	}
	return true
}

func readSet(data cryptobyte.String, set map[string]bool) bool {
	for !data.Empty() {
		var member cryptobyte.String
		if !readString(&data, &member) {
			return false
		}
		set[string(member)] = true
	}
	return true
}

func isOptionalExtension(data cryptobyte.String) bool {
	var name cryptobyte.String
	var critical uint8
	return readString(&data, &name) && data.ReadUint8(&critical) && critical == 0
}

func readString(data, into *cryptobyte.String) bool {
	var length uint32
	return data.ReadUint32(&length) && data.ReadBytes((*[]byte)(into), int(length))
}
