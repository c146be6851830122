package functions

import (
	"crypto/md5"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"golang.org/x/crypto/ssh"
)

// digests holds the hashes by their functions' names. With "file" before it, a name is that of the hash of a file.
func digests() map[string]func([]byte) string {
	digest := func(start func() hash.Hash, encode func([]byte) string) func([]byte) string {
		return func(data []byte) string {
			sum := start()
			sum.Write(data)
			return encode(sum.Sum(nil))
		}
	}
	return map[string]func([]byte) string{
		"md5":          digest(md5.New, hex.EncodeToString),
		"sha1":         digest(sha1.New, hex.EncodeToString),
		"sha256":       digest(sha256.New, hex.EncodeToString),
		"sha512":       digest(sha512.New, hex.EncodeToString),
		"base64sha256": digest(sha256.New, base64.StdEncoding.EncodeToString),
		"base64sha512": digest(sha512.New, base64.StdEncoding.EncodeToString),
	}
}

// rsaDecrypt takes keys in the forms of PKCS #1, PKCS #8 and OpenSSH.
func rsaDecrypt() function.Function {
	return typed(cty.String, stringParams("ciphertext", "privatekey"), func(args []cty.Value) (cty.Value, error) {
		data, err := fromBase64(args[0].AsString())
		if err != nil {
			return cty.NilVal, function.NewArgError(0, err)
		}
		parsed, _ := ssh.ParseRawPrivateKey([]byte(args[1].AsString()))
		key, ok := parsed.(*rsa.PrivateKey)
		if !ok {
			return cty.NilVal, function.NewArgErrorf(1, "it is not an RSA private key without a passphrase")
		}
		text, err := rsa.DecryptPKCS1v15(nil, key, data) //nolint:staticcheck // the padding that EC2's Windows passwords have
		return cty.StringVal(string(text)), err
	})
}
