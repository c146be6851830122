package functions

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// signatures says which kinds of argument are drawn for each function. A kind with a * after it is repeated 0 to 3 times.
var signatures = map[string]string{
	"abs ceil floor signum":             "number",
	"log pow":                           "number number",
	"max min":                           "number number*",
	"parseint":                          "digits base",
	"range":                             "small small*",
	"sum":                               "numbers",
	"alltrue anytrue":                   "bools",
	"base64decode base64gunzip":         "base64",
	"base64encode base64gzip urlencode": "string",
	"md5 sha1 sha256 sha512":            "string",
	"base64sha256 base64sha512":         "string",
	"chomp lower upper title strrev trimspace": "string",
	"urldecode":                                 "url",
	"abspath basename dirname pathexpand":       "path",
	"file filebase64 fileexists":                "path",
	"filemd5 filesha1 filesha256 filesha512":    "path",
	"filebase64sha256 filebase64sha512":         "path",
	"fileset":                                   "folder glob",
	"templatefile":                              "templatepath vars",
	"templatestring":                            "template vars",
	"can issensitive nonsensitive sensitive":    "any",
	"ephemeralasnull jsonencode yamlencode":     "any",
	"length tobool tonumber tostring":           "any",
	"try coalesce":                              "any any*",
	"chunklist element":                         "sequence small",
	"cidrcontains":                              "network address",
	"cidrhost":                                  "network hostnumber",
	"cidrnetmask":                               "network",
	"cidrsubnet":                                "network bits hostnumber",
	"cidrsubnets":                               "network bits bits*",
	"coalescelist concat":                       "sequence sequence*",
	"setintersection setunion":                  "sequence sequence*",
	"setproduct":                                "sequence sequence sequence*",
	"setsubtract":                               "sequence sequence",
	"compact sort":                              "keys",
	"distinct flatten one reverse tolist toset": "sequence",
	"contains index":                            "keys key",
	"csvdecode":                                 "csv",
	"jsondecode":                                "json",
	"yamldecode":                                "yaml",
	"endswith startswith strcontains":           "string part",
	"trim trimprefix trimsuffix":                "string part",
	"split":                                     "part string",
	"format formatlist":                         "format any",
	"formatdate":                                "layout time",
	"timeadd":                                   "time duration",
	"timecmp":                                   "time time",
	"indent":                                    "small string",
	"join":                                      "part keys keys*",
	"keys values tomap":                         "mapping",
	"lookup":                                    "mapping key any",
	"merge":                                     "mapping*",
	"matchkeys":                                 "pair pair keys",
	"zipmap":                                    "pair pair",
	"regex regexall":                            "regex string",
	"replace":                                   "string search replacement",
	"rsadecrypt":                                "ciphertext privatekey",
	"slice":                                     "sequence small small",
	"substr":                                    "string small small",
	"textdecodebase64":                          "base64 encoding",
	"textencodebase64":                          "string encoding",
	"transpose":                                 "lists",
	"uuidv5":                                    "namespace string",
}

// samples holds expressions of each kind that is not built from others.
var samples = map[string][]string{
	"number":       {"0", "1", "-1", "2", "10", "0.5", "-2.5", "0.1", "1e20", "123456789012345678901234567890", "(1/3)", `"7"`},
	"small":        {"0", "1", "2", "3", "-1", "5", "1.5"},
	"bool":         {"true", "true", "false", `"true"`},
	"digits":       {`"10"`, `"-ff"`, `"Zz"`, `"0x1"`, `""`, `"99999999999999999999999"`},
	"base":         {"2", "10", "16", "62", "1"},
	"key":          {`"a"`, `"b"`, `"c"`, `""`, `"1"`},
	"part":         {`""`, `"a"`, `"o"`, `" "`, `"hello"`, `","`, `"é"`, `"\n"`, `"arn:"`},
	"piece":        {"a", "b", "hello", "World", " ", ",", `\n`, `\r\n`, `\t`, "é", `e\u0301`, "ß", "日本", "👍🏽", `\"`, `\\`, "<&>", "1", "true", "arn:", "/", "%"},
	"base64":       {`""`, `"aGk="`, `"aGk"`, `"/w=="`, `"aABpAA=="`, `"w6k="`, `"aG\nk="`, `base64gzip("hello")`, `base64gzip("")`},
	"encoding":     {`"UTF-16LE"`, `"UTF-16"`, `"utf-8"`, `"ISO-8859-1"`, `"windows-1252"`, `"Shift_JIS"`, `"US-ASCII"`, `"UTF-7"`, `"none"`},
	"url":          {`"a+b%20c"`, `"%zz"`, `"%C3%A9"`, `"a/b?c=d"`, `"%"`},
	"path":         {`"a.txt"`, `"./sub/b.txt"`, `"sub"`, `"sub/"`, `"binary"`, `"link"`, `"missing"`, `"sub/../a.txt"`, `""`, `"/"`, `"~"`, `"~/a.txt"`, `"~other/a"`, `"a.txt/b"`, `"windows.txt"`},
	"folder":       {`"."`, `"sub"`, `"sub/"`, `"./sub/deep"`, `"missing"`, `""`},
	"glob":         {`"*.txt"`, `"**/*.txt"`, `"**/b*"`, `"sub/**"`, `"{a,b}.txt"`, `"?.txt"`, `"[^a].txt"`, `"../a.*"`, `"./*.txt"`, `"/a.txt"`, `"a.txt"`, `"l*"`, `"*/*"`, `"deep"`},
	"templatepath": {`"plain.tftpl"`, `"loop.tftpl"`, `"whole.tftpl"`, `"outer.tftpl"`, `"a.txt"`, `"binary"`, `"missing"`},
	"template":     {`"a $${a}"`, `"$${a}"`, `"%%{ for x in b ~} $${x} %%{ endfor }"`, `"$${upper(a)}!"`, `"$${"`, `"plain"`, `"$${file(\"a.txt\")}"`, `"$${try(c, 1)}"`},
	"network":      {`"10.0.0.0/16"`, `"10.1.2.3/8"`, `"192.168.1.0/30"`, `"10.0.0.1/32"`, `"0.0.0.0/0"`, `"255.255.255.0/24"`, `"010.001.0.0/016"`, `"fd00:1::/56"`, `"2001:DB8::/32"`, `"fd00::/120"`, `"10.0.0.0"`, `"10.0.0.0/33"`},
	"address":      {`"10.0.0.5"`, `"10.0.1.0/24"`, `"10.0.0.0/8"`, `"192.168.1.4"`, `"fd00:1::1"`, `"fd00:1::/64"`, `"010.0.0.01"`, `"host"`},
	"bits":         {"0", "1", "2", "4", "8", "8", "16", "40", "1.5"},
	"hostnumber":   {"0", "1", "3", "4", "255", "256", "-1", "-4", "-5", "4294967296", "18446744073709551616", "0.5"},
	"csv":          {`"a,b\n1,2\n"`, `"a,b"`, `""`, `"a,a\n1,2"`, `"a\n1,2"`, `"a\r\n\"x,y\"\r\n"`},
	"json":         {`"{\"a\": [1, null, 2.50]}"`, `"null"`, `"1e400"`, `"{"`, `"[]"`, `"\"\\u00e9\""`, `"1 2"`},
	"yaml":         {`"a: [1, b]"`, `"yes"`, `""`, `"a: &x 1\nb: *x"`, `"2001-01-01"`, `"0x1f"`, `"~"`, `"a: b: c"`, `"- 010\n- 1_0\n- 1e3"`, `"x: &x {a: 1}\ny: {<<: *x}"`},
	"format":       {`"%s"`, `"%d"`, `"%v"`, `"%#v"`, `"%q"`, `"a%5.2f%%"`, `"%t"`, `"%[1]v %[1]v"`, `"%-4s|"`, `"%x"`, `"%s %s"`, `"plain"`},
	"layout":       {`"YYYY-MM-DD hh:mm:ss ZZZ"`, `"EEE, D MMM YY H AA"`, `"'at' ZZZZZ"`, `"Q"`},
	"time":         {`"2026-01-31T12:00:00Z"`, `"2026-01-31T13:00:00+01:00"`, `"1999-12-31T23:59:59.5-08:00"`, `"2026-01-31"`, `"2026-02-30T00:00:00Z"`, `"2026-01-31T1:00:00Z"`},
	"duration":     {`"1h"`, `"-90m"`, `"1.5s"`, `"1d"`},
	"regex":        {`"[a-z]+"`, `"(l+)(o)?"`, `"(?P<x>.)"`, `"(?P<x>.)(.)"`, `""`, `"("`},
	"search":       {`"a"`, `"/[aeo]/"`, `"/(l+)/"`, `"/"`, `"//"`, `""`, `"/(/"`, `"/a"`},
	"replacement":  {`""`, `"x"`, `"<$1>"`},
	"ciphertext":   {`file("ciphertext")`, `file("ciphertext")`, `"aGk="`},
	"privatekey":   {`file("pkcs1.pem")`, `file("pkcs8.pem")`, `file("openssh.pem")`, `"key"`},
	"namespace":    {`"dns"`, `"url"`, `"oid"`, `"x500"`, `"743ac3c0-3bf7-4a5b-9e6c-59360447c757"`, `"other"`},
	"null":         {"null", "tostring(null)", "tonumber(null)", `(true ? null : tolist(["a"]))`, `(true ? null : tomap({ a = 1 }))`},
	"unknown": {
		"local.unknown", "tostring(local.unknown)", "tonumber(local.unknown)", "tobool(local.unknown)", `"arn:aws:${local.unknown}"`,
		`split(",", tostring(local.unknown))`, `(local.unknown ? { a = 1 } : { a = 2 })`, `(local.unknown ? ["a"] : ["b"])`, `toset(split(",", tostring(local.unknown)))`,
	},
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) call(name, signature string) string {
	var arguments []string
	for _, kind := range strings.Fields(signature) {
		count := 1
		kind, repeated := strings.CutSuffix(kind, "*")
		if repeated {
			count = g.IntN(4)
		}
		for range count {
			arguments = append(arguments, g.value(kind, 2))
		}
	}
	if len(arguments) > 0 && g.IntN(15) == 0 {
		arguments = arguments[:len(arguments)-1]
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

// value is mostly of the kind, and now and then sensitive, unknown, null or of another.
func (g generator) value(kind string, depth int) string {
	switch g.IntN(30) {
	case 0, 1:
		return "sensitive(" + g.value(kind, depth) + ")"
	case 2, 3:
		kind = "unknown"
	case 4:
		kind = "null"
	case 5:
		kind = g.pick("small", "key", "bool", "sequence", "mapping")
	}
	return g.plain(kind, depth)
}

func (g generator) plain(kind string, depth int) string {
	item := g.pick("key", "small", "string", "any")
	switch kind {
	case "any":
		if depth <= 0 {
			return g.plain(g.pick("key", "small", "bool"), 0)
		}
		return g.plain(g.pick("string", "key", "small", "bool", "sequence", "mapping"), depth)
	case "string":
		text := ""
		for range g.IntN(5) {
			text += g.pick(samples["piece"]...)
		}
		return `"` + text + `"`
	case "sequence":
		return g.sequence(item, g.IntN(4), depth)
	case "keys", "numbers", "bools":
		return g.sequence(strings.TrimSuffix(kind, "s"), g.IntN(4), depth)
	case "pair":
		return g.sequence("key", 2, depth)
	case "mapping":
		return g.mapping(item, depth)
	case "lists":
		return g.mapping("keys", depth)
	case "vars":
		return fmt.Sprintf("{ a = %s, b = %s }", g.value("key", 1), g.value("keys", 1))
	}
	return g.pick(samples[kind]...)
}

func (g generator) sequence(kind string, count, depth int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = g.value(kind, depth-1)
	}
	return fmt.Sprintf(g.pick("[%s]", "[%s]", "tolist([%s])", "toset([%s])"), strings.Join(items, ", "))
}

func (g generator) mapping(kind string, depth int) string {
	var items []string
	for _, key := range []string{"a", "b", "c"}[:g.IntN(4)] {
		items = append(items, key+" = "+g.value(kind, depth-1))
	}
	return fmt.Sprintf(g.pick("{%s}", "tomap({%s})"), strings.Join(items, ", "))
}
