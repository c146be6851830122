package helpers

import (
	"compress/gzip"
	"encoding/base64"
	"errors"
	"io"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"
)

func encodingBuiltins() []eval.Builtin {
	value := param.Required("value", param.Any, "Any data.")
	text := textParam("What to convert.")
	return []eval.Builtin{
		eval.Helper(eval.Builtin{Name: "yaml.encode", Doc: "Writes data as YAML, with keys in their order.", Returns: "a string", Params: []param.Param{value}, Example: `yaml.encode({"ports": [80, 443]})`}, "string", encodeYAML),
		eval.Helper(eval.Builtin{Name: "yaml.decode", Doc: "Reads one YAML document. Dates stay strings. It warns of an unquoted value that may be misread, such as `089`, `12e34` or `no`.", Returns: "data", Params: []param.Param{text}, Example: `yaml.decode("ports: [80, 443]")["ports"]`}, "", decodeYAML),
		eval.Helper(eval.Builtin{Name: "base64.encode", Doc: "Writes a string in Base64.", Returns: "a string", Params: []param.Param{text}, Example: `base64.encode("hello")`}, "string", encodeBase64),
		eval.Helper(eval.Builtin{Name: "base64.decode", Doc: "Reads Base64, with or without padding and line ends.", Returns: "a string", Params: []param.Param{text}, Example: `base64.decode("aGVsbG8=")`}, "string", decodeBase64),
		eval.Helper(eval.Builtin{Name: "toml.encode", Yields: true, Doc: "Writes a dict as TOML, with keys sorted. TOML has no `None`.", Returns: "a string", Params: []param.Param{value}, Example: `toml.encode({"server": {"port": 80}})`}, "string", encodeTOML),
		eval.Helper(eval.Builtin{Name: "toml.decode", Yields: true, Doc: "Reads TOML. Keys keep their order, and dates become strings.", Returns: "a dict", Params: []param.Param{text}, Example: `toml.decode("port = 80")["port"]`}, "dict", decodeTOML),
		eval.Helper(eval.Builtin{Name: "gzip.encode", Yields: true, Doc: "Compresses a string. The same text always gives the same bytes.", Returns: "a string of bytes, which a provider takes only in Base64", Params: []param.Param{text}, Example: `base64.encode(gzip.encode("#cloud-config\n"))`}, "string", encodeGzip),
		eval.Helper(eval.Builtin{Name: "gzip.decode", Yields: true, Doc: "Expands what gzip has compressed.", Returns: "a string", Params: []param.Param{text}, Example: `gzip.decode(gzip.encode("hello"))`}, "string", decodeGzip),
	}
}

func encodeBase64(c *eval.Call) (starlark.Value, error) {
	return starlark.String(base64.StdEncoding.EncodeToString([]byte(c.Text("text")))), nil
}

func decodeBase64(c *eval.Call) (starlark.Value, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(c.Text("text")), "="))
	if offset, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return nil, c.Errorf("text", "the text is not Base64, at byte %d", int64(offset)).Hint("Base64 has letters, digits, + and /").Safe()
	}
	return starlark.String(decoded), err
}

// encodeGzip flushes before it closes, which gives the bytes of Terraform's base64gzip. An imported machine then sees no change.
func encodeGzip(c *eval.Call) (starlark.Value, error) {
	const setUp = 2000 // steps
	if err := c.Engine.Charge(setUp + len(c.Text("text"))/4); err != nil {
		return nil, err
	}
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, err := io.WriteString(writer, c.Text("text"))
	err = errors.Join(err, writer.Flush(), writer.Close())
	return starlark.String(packed.String()), err
}

func decodeGzip(c *eval.Call) (starlark.Value, error) {
	out := &boundedText{engine: c.Engine}
	reader, err := gzip.NewReader(strings.NewReader(c.Text("text")))
	if err == nil {
		_, err = io.Copy(out, reader)
	}
	if err != nil && out.err == nil {
		return nil, c.Errorf("text", "the text is not whole gzip data").Hint("if it is in Base64, pass it through base64.decode first").Safe()
	}
	return starlark.String(out.text.String()), out.err
}
