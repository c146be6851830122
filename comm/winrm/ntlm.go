package winrm

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rc4"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/Azure/go-ntlmssp"
)

func ntlmLogin(ctx context.Context, c *channel, config Config) error {
	sealed := !config.HTTPS
	hello, err := ntlmssp.NewNegotiateMessageWithOptions(ntlmssp.NegotiateMessageOptions{RequestSealing: sealed})
	if err != nil {
		return err
	}
	reply, challenge, err := c.negotiate(ctx, hello)
	if err != nil {
		return err
	} else if challenge == nil {
		return switchedOff(config, reply)
	}
	if c.binding != nil {
		challenge, err = bindChallenge(challenge, c.binding)
		if err != nil {
			return err
		}
	}
	var key []byte
	answer, err := ntlmssp.NewAuthenticateMessage(challenge, config.User, config.Password,
		&ntlmssp.AuthenticateMessageOptions{ExportedSessionKey: &key, RequireSealing: sealed})
	if err != nil {
		return permanent{fmt.Errorf("the host's NTLM is too weak or malformed: %w", err)}
	}
	reply, _, err = c.negotiate(ctx, answer)
	if err != nil {
		return err
	} else if reply.status != http.StatusOK {
		return wrongPassword(config)
	}
	if sealed {
		c.sealer = &ntlmSealer{out: newNTLMStream(key, "client-to-server"), in: newNTLMStream(key, "server-to-client")}
	}
	return nil
}

// bindChallenge adds the channel binding to a challenge's list of target information, which the
// library signs and sends back as it finds it (MS-NLMP 2.2.1.2, 2.2.2.1).
func bindChallenge(challenge, binding []byte) ([]byte, error) {
	const fieldAt, bindingID = 40, 10
	order := binary.LittleEndian
	if len(challenge) < fieldAt+8 {
		return nil, errors.New("the host's NTLM challenge is cut short")
	}
	length, start := uint64(order.Uint16(challenge[fieldAt:])), uint64(order.Uint32(challenge[fieldAt+4:]))
	if length < 4 || start+length > uint64(len(challenge)) {
		return nil, errors.New("the host's NTLM challenge has no target information")
	}
	pairs, terminator := challenge[start:start+length-4], make([]byte, 4)
	list := slices.Concat(pairs, []byte{bindingID, 0, byte(len(binding)), 0}, binding, terminator)
	bound := slices.Concat(challenge, list)
	order.PutUint16(bound[fieldAt:], uint16(len(list)))
	order.PutUint16(bound[fieldAt+2:], uint16(len(list)))
	order.PutUint32(bound[fieldAt+4:], uint32(len(challenge)))
	return bound, nil
}

// ntlmSealer is NTLMv2 session security with 128-bit keys and key exchange (MS-NLMP 3.4).
type ntlmSealer struct{ out, in *ntlmStream }

// ntlmStream is one direction, whose cipher runs on from each message into the next.
type ntlmStream struct {
	cipher     *rc4.Cipher
	signingKey []byte
	sequence   uint32
}

func newNTLMStream(sessionKey []byte, direction string) *ntlmStream {
	derive := func(use string) []byte {
		key := md5.Sum(fmt.Appendf(nil, "%ssession key to %s %s key magic constant\x00", sessionKey, direction, use))
		return key[:]
	}
	cipher, _ := rc4.NewCipher(derive("sealing")) // a key of this size is always taken
	return &ntlmStream{cipher: cipher, signingKey: derive("signing")}
}

func (s *ntlmStream) crypt(data []byte) []byte {
	result := make([]byte, len(data))
	s.cipher.XORKeyStream(result, data)
	return result
}

func (s *ntlmStream) sign(message []byte) []byte {
	sequence := binary.LittleEndian.AppendUint32(nil, s.sequence)
	s.sequence++
	mac := hmac.New(md5.New, s.signingKey)
	mac.Write(sequence)
	mac.Write(message)
	return slices.Concat([]byte{1, 0, 0, 0}, s.crypt(mac.Sum(nil)[:8]), sequence)
}

func (n *ntlmSealer) seal(message []byte) (signature, encrypted []byte, err error) {
	encrypted = n.out.crypt(message)
	return n.out.sign(message), encrypted, nil
}

func (n *ntlmSealer) unseal(signature, encrypted []byte) ([]byte, error) {
	message := n.in.crypt(encrypted)
	if !hmac.Equal(signature, n.in.sign(message)) {
		return nil, errTampered
	}
	return message, nil
}
