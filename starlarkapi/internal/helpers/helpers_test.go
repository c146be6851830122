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

func TestRegularExpressionsHashesAndFormats(t *testing.T) {
	f := evaltest.New(t, Family{})
	for expression, want := range map[string]string{
		`re.search(r"(\d+)(x)?", "web12")`:        `["12", "12", None]`,
		`re.match(r"\d+|b", "ab12")`:              "None",
		`re.fullmatch("a|ab", "ab")`:              `["ab"]`,
		`re.fullmatch("(?m)a$", "a\n")`:           "None",
		`re.findall(r"\d+", "80, 443")`:           `["80", "443"]`,
		`re.findall(r"(\w)=\d", "a=1 b=2")`:       `["a", "b"]`,
		`re.findall(r"(\w)=(\d)?", "a=1 b=")`:     `[["a", "1"], ["b", ""]]`,
		`re.sub("a", "b", "aaa", count = 2)`:      "bba",
		`re.split(r"(,)|;", "a,b;c")`:             `["a", ",", "b", None, "c"]`,
		`re.split(",", "a,b,c", maxsplit = 1)`:    `["a", "b,c"]`,
		`re.fullmatch(re.escape("a.[b"), "a.[b")`: `["a.[b"]`,
		`md5("abc")`:                       "900150983cd24fb0d6963f7d28e17f72",
		`sha1("abc")`:                      "a9993e364706816aba3e25717850c26c9cd0d89d",
		`sha512("abc")[:32]`:               "ddaf35a193617abacc417349ae204131",
		`json.decode("{", default = None)`: "None",
		`json.decode("{", 7)`:              "7",
		`json.decode("1", 7)`:              "1",
		`repr(json.encode_indent([1]))`:    `"[\n\t1\n]"`,
		`repr(json.indent('{"b":1,"a":2}', prefix = ">", indent = ""))`:            `"{\n>\"b\": 1,\n>\"a\": 2\n>}"`,
		`toml.decode("z = 1\r\n[[a]]\r\nwhen = 2026-01-02")`:                       `{"z": 1, "a": [{"when": "2026-01-02"}]}`,
		`toml.decode(toml.encode({"a.b": {"c": [1, 2.0, "'\"\n", {"d": True}]}}))`: `{"a.b": {"c": [1, 2.0, "'\"\n", {"d": True}]}}`,
		`gzip.decode(gzip.encode("x" * 9999)) == "x" * 9999`:                       "True",
	} {
		f.Prints("print("+expression+")", want)
	}
	for expression, want := range map[string]string{
		`re.match("a)(b", "ab")`:                      "unexpected )",
		`json.indent("{")`:                            "unexpected end",
		`toml.encode({"a": None})`:                    "TOML has no None",
		`toml.encode({"a": 1 << 63})`:                 "beyond 64 bits",
		`toml.encode([])`:                             "must be a dict",
		`toml.decode("a = 1\nb = oops")`:              "line 2",
		`toml.decode("a" + ".a" * 5000 + " = 1")`:     "nested",
		`toml.decode("a = " + "[" * 200000)`:          "line 1",
		`gzip.decode(gzip.encode("hello")[:-1])`:      "not whole gzip data",
		`gzip.decode(gzip.encode("x" * 999999) * 99)`: "limit",
	} {
		f.Fails(expression, want)
	}
}

// Other bytes, as from a new Go, would replace every machine that has them as its user data. These are what OpenTofu's base64gzip gives.
func TestGzipKeepsItsBytes(t *testing.T) {
	evaltest.New(t, Family{}).Prints(`print(sha256(base64.encode(gzip.encode("".join(["line %d\n" % (i * i) for i in range(1000)])))))`, "c1e439630c800e27f49bec8b95661d85db47d64c011b9669d30c3c577ed53ed7")
}

// A deferred function may call only what is pure.
func TestEveryHelperIsPure(t *testing.T) {
	for _, builtin := range (Family{}).Builtins() {
		if !builtin.Pure && builtin.Value == nil {
			t.Errorf("%s is not pure", builtin.Name)
		}
	}
}
