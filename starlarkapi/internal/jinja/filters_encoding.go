package jinja

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"go.starlark.net/starlark"
	"golang.org/x/text/encoding/unicode"
)

func encodingFilters() functions {
	return functions{
		"b64encode": {"encoding? urlsafe?", base64Encode},
		"b64decode": {"encoding? urlsafe?", base64Decode},
		"md5":       {"", func(r *run, c *call) value { return r.digest(c, "md5") }},
		"sha1":      {"", func(r *run, c *call) value { return r.digest(c, "sha1") }},
		"checksum":  {"", func(r *run, c *call) value { return r.digest(c, "sha1") }},
		"hash": {"hashtype?", func(r *run, c *call) value {
			return r.digest(c, c.choice("hashtype", "sha1", "md5", "sha224", "sha256", "sha384", "sha512"))
		}},
		"to_uuid":   {"namespace?", toUUID},
		"urlencode": {"", urlEncode},
		"urldecode": {"", urlDecode},
		"urlsplit":  {"query?", urlSplit},
	}
}

func (r *run) digest(c *call, kind string) value {
	sum := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}[kind]()
	sum.Write([]byte(r.str(c.subject)))
	return starlark.String(hex.EncodeToString(sum.Sum(nil)))
}

func (c *call) base64() (encoding *base64.Encoding, isUTF16 bool) {
	encoding = base64.StdEncoding
	if c.flag("urlsafe", false) {
		encoding = base64.URLEncoding
	}
	return encoding, strings.HasPrefix(c.choice("encoding", "utf-8", "utf8", "utf-16-le", "utf-16le"), "utf-16")
}

func base64Encode(r *run, c *call) value {
	text := r.str(c.subject)
	encoding, isUTF16 := c.base64()
	if isUTF16 {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	}
	r.reserve(encoding.EncodedLen(len(text)))
	return starlark.String(encoding.EncodeToString([]byte(text)))
}

func base64Decode(_ *run, c *call) value {
	encoding, isUTF16 := c.base64()
	decoded, err := encoding.DecodeString(strings.Join(strings.Fields(c.subjectText()), ""))
	if err != nil {
		c.fail("the text is not base64")
	}
	text := string(decoded)
	if isUTF16 {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().String(text)
	}
	if !utf8.ValidString(text) || isUTF16 && strings.ContainsRune(text, utf8.RuneError) {
		c.fail("what it decodes to is not text")
	}
	return starlark.String(text)
}

func toUUID(r *run, c *call) value {
	const ansibles = "361e6d51-faec-444a-9079-341386da8e2e"
	text := c.textOr("namespace", ansibles)
	namespace, err := uuid.Parse(text)
	if err != nil || len(text) != len(ansibles) {
		c.fail("the namespace is not a UUID")
	}
	return starlark.String(uuid.NewSHA1(namespace, []byte(r.str(c.subject))).String())
}
