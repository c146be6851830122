package winrm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// sealer encrypts and signs the messages of one logged-in channel, in order.
type sealer interface {
	seal(message []byte) (signature, encrypted []byte, err error)
	unseal(signature, encrypted []byte) ([]byte, error)
}

// A sealed message looks like MIME but is not: its headers are indented, and no empty line ends
// them. However long, it is one part; only CredSSP splits messages.
const (
	sealedProtocol = "application/HTTP-SPNEGO-session-encrypted"
	sealedType     = `multipart/encrypted;protocol="` + sealedProtocol + `";boundary="Encrypted Boundary"`
	sealedStart    = "--Encrypted Boundary\r\n"
	sealedData     = "Content-Type: application/octet-stream\r\n"
	sealedEnd      = "--Encrypted Boundary--"
)

var errTampered = errors.New("the host's reply was changed on its way: its signature is wrong")

func isSealed(contentType string) bool { return strings.HasPrefix(contentType, "multipart/encrypted") }

func sealMessage(s sealer, message []byte) ([]byte, error) {
	signature, encrypted, err := s.seal(message)
	if err != nil {
		return nil, err
	}
	body := fmt.Appendf(make([]byte, 0, len(encrypted)+512), "%s\tContent-Type: %s\r\n\tOriginalContent: type=%s;Length=%d\r\n%[1]s\t%[5]s",
		sealedStart, sealedProtocol, soapType, len(message), sealedData)
	body = append(binary.LittleEndian.AppendUint32(body, uint32(len(signature))), signature...)
	return append(append(body, encrypted...), sealedEnd+"\r\n"...), nil
}

func unsealMessage(s sealer, body []byte) ([]byte, error) {
	_, data, _ := bytes.Cut(body, []byte(sealedData))
	data, whole := bytes.CutSuffix(bytes.TrimSuffix(data, []byte("\r\n")), []byte(sealedEnd))
	if !whole || len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, errors.New("the host's encrypted reply is malformed")
	}
	length := binary.LittleEndian.Uint32(data)
	return s.unseal(data[4:4+length], data[4+length:])
}
