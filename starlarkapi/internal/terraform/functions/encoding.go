package functions

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
)

const largestText = 256 << 20

func fromBase64(text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("it is not base64: %w", err)
	}
	return data, nil
}

// base64Decode is not go-cty-funcs', which logs what it cannot decode.
func base64Decode(text string) (string, error) {
	data, err := fromBase64(text)
	if err == nil && !utf8.Valid(data) {
		err = errors.New("what it encodes is not UTF-8 text")
	}
	return string(data), err
}

func base64Gzip(text string) (string, error) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, text)
	// The flush adds an empty block. Without it, user_data that Terraform set would read as changed.
	err = errors.Join(err, writer.Flush(), writer.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

func base64Gunzip(text string) (string, error) {
	packed, err := fromBase64(text)
	if err != nil {
		return "", err
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return "", fmt.Errorf("what it encodes is not gzip: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(reader, largestText+1))
	if len(data) > largestText {
		return "", fmt.Errorf("it unpacks to more than %d MiB", largestText>>20)
	}
	return string(data), err
}

func urlDecode(text string) (string, error) { return url.QueryUnescape(text) }

func characterSet(name cty.Value) (encoding.Encoding, error) {
	set, err := ianaindex.IANA.Encoding(name.AsString())
	if err != nil || set == nil {
		return nil, function.NewArgErrorf(1, "%q is not a known encoding, such as UTF-16LE", name.AsString())
	}
	return set, nil
}

func textEncodeBase64() function.Function {
	return typed(cty.String, stringParams("string", "encoding"), func(args []cty.Value) (cty.Value, error) {
		set, err := characterSet(args[1])
		if err != nil {
			return cty.NilVal, err
		}
		data, err := set.NewEncoder().Bytes([]byte(args[0].AsString()))
		if err != nil {
			return cty.NilVal, function.NewArgErrorf(0, "it has characters that %s lacks", args[1].AsString())
		}
		return cty.StringVal(base64.StdEncoding.EncodeToString(data)), nil
	})
}

func textDecodeBase64() function.Function {
	return typed(cty.String, stringParams("source", "encoding"), func(args []cty.Value) (cty.Value, error) {
		set, err := characterSet(args[1])
		if err != nil {
			return cty.NilVal, err
		}
		data, err := fromBase64(args[0].AsString())
		if err != nil {
			return cty.NilVal, function.NewArgError(0, err)
		}
		text, err := set.NewDecoder().Bytes(data)
		if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
			return cty.NilVal, function.NewArgErrorf(0, "what it encodes is not %s text", args[1].AsString())
		}
		return cty.StringVal(string(text)), nil
	})
}
