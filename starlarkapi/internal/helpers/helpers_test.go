package helpers

import (
	"testing"

	"github.com/starprov/starprov/starlarkapi/internal/evaltest"
)

func TestResults(t *testing.T) {
	f := evaltest.New(t, Family{})
	for expression, want := range map[string]string{
		`sha256("abc")`:                       "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
		`base64.encode("foob")`:               "Zm9vYg==",
		`json.encode(yaml.decode("a: [1]"))`:  `{"a":[1]}`,
		`cidr.subnet("fd00::/48", 16, -1)`:    "fd00:0:0:ffff::/64",
		`shell_quote(["plain", "two words"])`: "plain 'two words'",
	} {
		f.Prints("print("+expression+")", want)
	}
	f.Fails(`cidr.host("10.0.0.0/30", 4)`, "10.0.0.0/30 has room for 4 of these")
}

// A deferred function may call only what is pure.
func TestEveryHelperIsPure(t *testing.T) {
	for _, builtin := range (Family{}).Builtins() {
		if !builtin.Pure && builtin.Value == nil {
			t.Errorf("%s is not pure", builtin.Name)
		}
	}
}
