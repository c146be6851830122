package winrm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/starprov/starprov/comm"
)

// The header of a wrap token (RFC 4121, 4.2.6.2).
const (
	wrapHeaderSize = 16
	wrapFromHost   = 1
	wrapSealed     = 2
	wrapHostKey    = 4
)

// kerberosSession is the client's side of a GSS-API context, which gokrb5 does not keep: it
// neither checks the host's proof nor encrypts.
type kerberosSession struct {
	authenticator  types.Authenticator
	key            types.EncryptionKey
	cipher         etype.EType
	flags          byte
	sent, received uint64
}

// startKerberosSession returns the SPNEGO token that opens a session.
func startKerberosSession(t *ticket, binding []byte) (*kerberosSession, []byte, error) {
	authenticator, err := types.NewAuthenticator(t.realm, t.user)
	if err != nil {
		return nil, nil, err
	}
	const wanted = gssapi.ContextFlagMutual | gssapi.ContextFlagReplay | gssapi.ContextFlagSequence | gssapi.ContextFlagConf | gssapi.ContextFlagInteg
	checksum := [24]byte{0: 16, 20: wanted} // the binding's length, the binding, the flags
	copy(checksum[4:20], binding)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum[:]}
	authenticator.SeqNumber %= 1 << 30 // some hosts read it as signed
	request, err := messages.NewAPReq(t.Ticket, t.key, authenticator)
	if err != nil {
		return nil, nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	encoded, err := request.Marshal()
	if err != nil {
		return nil, nil, err
	}
	mechanism, _ := asn1.Marshal(gssapi.OIDKRB5.OID()) // a constant
	offer := spnego.SPNEGOToken{Init: true, NegTokenInit: spnego.NegTokenInit{
		MechTypes:      []asn1.ObjectIdentifier{gssapi.OIDKRB5.OID()},
		MechTokenBytes: asn1tools.AddASNAppTag(slices.Concat(mechanism, []byte{1, 0}, encoded), 0),
	}}
	token, err := offer.Marshal()
	return &kerberosSession{authenticator: authenticator, key: t.key, flags: wrapSealed, sent: uint64(authenticator.SeqNumber)}, token, err
}

// confirm checks that the host could read the ticket, and takes the key that it chose.
func (s *kerberosSession) confirm(proof []byte) error {
	var wrapper spnego.NegTokenResp
	if wrapper.Unmarshal(proof) == nil {
		proof = wrapper.ResponseToken
	}
	var token spnego.KRB5Token
	const shortestReply = 48 // the library panics on less than a cipher's own overhead
	if token.Unmarshal(proof) != nil || !token.IsAPRep() || len(token.APRep.EncPart.Cipher) < shortestReply {
		return errors.New("it sent no proof")
	}
	plain, err := crypto.DecryptEncPart(token.APRep.EncPart, s.key, keyusage.AP_REP_ENCPART)
	var part messages.EncAPRepPart
	if err != nil || part.Unmarshal(plain) != nil || part.CTime.Unix() != s.authenticator.CTime.Unix() || part.Cusec != s.authenticator.Cusec {
		return errors.New("its proof is wrong")
	}
	if len(part.Subkey.KeyValue) > 0 {
		s.key, s.flags = part.Subkey, s.flags|wrapHostKey
	}
	s.received = uint64(uint32(part.SequenceNumber))
	s.cipher, err = crypto.GetEtype(s.key.KeyType)
	return err
}

func (s *kerberosSession) checkCipher() error {
	if s.key.KeyType < etypeID.AES128_CTS_HMAC_SHA1_96 || s.key.KeyType > etypeID.AES256_CTS_HMAC_SHA384_192 {
		return permanent{comm.WithHint(errors.New("the host's Kerberos key is RC4 or DES, which is too weak to encrypt with"),
			"allow AES for the host's account, or use https = True")}
	}
	return nil
}

func wrapHeader(flags byte, sequence uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{5, 4, flags, 0xff, 0, 0, 0, 0}, sequence)
}

// rotate moves the first count bytes to the end.
func rotate(data []byte, count int) []byte { return slices.Concat(data[count:], data[:count]) }

// seal rotates the trailer to the front, as Windows does, so that the encrypted message comes last
// and all the rest is its signature.
func (s *kerberosSession) seal(message []byte) (signature, encrypted []byte, err error) {
	header := wrapHeader(s.flags, s.sent)
	s.sent++
	_, sealed, err := s.cipher.EncryptMessage(s.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
	if err != nil {
		return nil, nil, err
	}
	trailer := wrapHeaderSize + s.cipher.GetHMACBitLength()/8
	binary.BigEndian.PutUint16(header[6:], uint16(trailer))
	token := slices.Concat(header, rotate(sealed, len(sealed)-trailer))
	return token[:len(token)-len(message)], token[len(token)-len(message):], nil
}

func (s *kerberosSession) unseal(signature, encrypted []byte) ([]byte, error) {
	token := slices.Concat(signature, encrypted)
	if len(token) < 2*wrapHeaderSize+s.cipher.GetConfounderByteSize()+s.cipher.GetHMACBitLength()/8 {
		return nil, errTampered
	}
	header, sealed := token[:wrapHeaderSize], token[wrapHeaderSize:]
	filler, rotation := int(binary.BigEndian.Uint16(header[4:])), int(binary.BigEndian.Uint16(header[6:]))
	plain, err := s.cipher.DecryptMessage(s.key.KeyValue, rotate(sealed, rotation%len(sealed)), keyusage.GSSAPI_ACCEPTOR_SEAL)
	expected := wrapHeader(s.flags|wrapFromHost, s.received)
	s.received++
	copy(expected[4:6], header[4:6])
	if err != nil || len(plain) < wrapHeaderSize+filler || !bytes.HasSuffix(plain, expected) {
		return nil, errTampered
	}
	return plain[:len(plain)-wrapHeaderSize-filler], nil
}
