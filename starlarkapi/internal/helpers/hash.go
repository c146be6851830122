package helpers

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func hashBuiltins() []eval.Builtin {
	const weak = "Hashes a string, for a service that asks for this hash. It is too weak to guard anything."
	return []eval.Builtin{
		hashBuiltin("sha256", "SHA-256", "Hashes a string.", sha256.New),
		hashBuiltin("sha512", "SHA-512", "Hashes a string.", sha512.New),
		hashBuiltin("sha1", "SHA-1", weak, sha1.New),
		hashBuiltin("md5", "MD5", weak, md5.New),
	}
}

func hashBuiltin(name, algorithm, doc string, start func() hash.Hash) eval.Builtin {
	return eval.Helper(eval.Builtin{
		Name: name, Yields: name != "sha256", Doc: doc, Returns: "the " + algorithm + " hash, in hex",
		Params: []param.Param{textParam("What to hash.")}, Example: name + `("hello")`,
	}, "string", func(c *eval.Call) (starlark.Value, error) {
		sum := start()
		sum.Write([]byte(c.Text("text")))
		return starlark.String(hex.EncodeToString(sum.Sum(nil))), nil
	})
}
