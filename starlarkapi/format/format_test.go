package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

var layouts = []struct{ name, before, after string }{
	{"spacing", "x=f( 1,a=2 )\n\n\n\ndef g(a,*b,**c):\n  return a+1", "x = f(1, a = 2)\n\ndef g(a, *b, **c):\n    return a + 1\n"},
	{"order is kept", "load('z.star','b',a='a')\nf(z=1,name=2,deps=['b','a'])\n", "load(\"z.star\", \"b\", a = \"a\")\n\nf(z = 1, name = 2, deps = [\"b\", \"a\"])\n"},
	{"non-ASCII", "é=['é','\\u00e9😀' ] # ü\n", "é = [\"é\", \"\\u00e9😀\"]  # ü\n"},
	{"quotes", `x=['a"b','it\'s',r'\d','''a''',"'#",'']`, `x = ['a"b', 'it\'s', r"\d", """a""", "'#", ""]` + "\n"},
	{"bytes", `x=b'\xff'+rb'\n'`, `x = b"\xff" + rb"\n"` + "\n"},
	{"numbers", "x=[0xE+1,1e-3,.5,1.,0o17,0b1,1if a1 else 2]", "x = [0xE + 1, 1e-3, .5, 1., 0o17, 0b1, 1 if a1 else 2]\n"},
	{"tabs", "def f():\n\t# c\n\tif a:\n\t\treturn '''\n\tkept '''\n        pass\n", "def f():\n    # c\n    if a:\n        return \"\"\"\n\tkept \"\"\"\n    pass\n"},
	{"CRLF", "x='''a\r\nb'''\r\ny=1\n", "x = \"\"\"a\r\nb\"\"\"\r\ny = 1\r\n"},
	{"BOM", "\ufeffx=1", "x = 1\n"},
	{"UTF-16", "\xff\xfex\x00=\x001\x00\r\x00\n\x00", "x = 1\r\n"},
	{"lists", "x=[1,\n2]\nf('a',[\nb,c])", "x = [\n    1,\n    2,\n]\nf(\"a\", [\n    b,\n    c,\n])\n"},
	{"semicolons", "if a: b();c()\n", "if a:\n    b()\n    c()\n"},
	{"what buildtools cannot read stays", "a=1\n\ndef f():\n  while a :\n    b( )\nc=2", "a = 1\n\ndef f():\n  while a :\n    b( )\nc = 2\n"},
	{"empty", "\n\n", ""},
}

func TestLayout(t *testing.T) {
	for _, test := range layouts {
		for _, source := range []string{test.before, test.after} {
			if got, err := Source("x.star", []byte(source)); string(got) != test.after || err != nil {
				t.Errorf("%s: got %q, %v\nwant %q", test.name, got, err, test.after)
			}
		}
	}
}

func TestSyntaxErrorHasItsPlace(t *testing.T) {
	if _, err := Source("x.star", []byte("a = 1\nb = (")); err == nil || !strings.HasPrefix(err.Error(), "x.star:2:") {
		t.Errorf("got %v", err)
	}
}

func TestEquivalentSeesEveryChange(t *testing.T) {
	for before, after := range map[string]string{
		"x[1:]": "x[:1]", "(a + b) * c": "a + b * c", "'a'": "b'a'", "1": "1.0", "(a,)": "(a)", "a # c": "a",
		"10000000000000000000000": "10000000000000000000001", "load('m', a = 'b')": "load('m', 'a')",
		"if a:\n  b\n  c": "if a:\n  b\nc", "[a for a in b]": "{a: a for a in b}", "a += 1": "a = 1",
	} {
		if equivalent(before, after) || !equivalent(before, before+" \n") {
			t.Errorf("%q and %q", before, after)
		}
	}
}

// randomScript fills the holes of templates with other templates, with odd spacing and comments.
func randomScript(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var fill func(template string, depth int) string
	fill = func(template string, depth int) (text string) {
		for _, r := range template {
			switch {
			case r == '¶':
				text += pick("", "", " ", "\n", "\n\t", fmt.Sprintf(" # c%d\n", random.IntN(1000)))
			case r != '§':
				text += string(r)
			case depth == 0:
				text += pick("a", "é", "1", "0x1e", "2.e3", "'é'", `"\n"`, `b'\xff'`, "r'\\'x'", "'''a\n b'''", "'a\\\nb'", "[]", "()")
			default:
				text += fill(pick("§+§", "§ * §", "-§", "~§", "(not §)", "(¶§ in §¶)", "(§ not in¶ §)", "(§ if §¶ else §)", "(lambda x,y=§,*z:§)",
					"[¶§,¶§¶]", "(¶§,¶)", "{¶§:¶§,¶}", "f(¶§,¶k=§,*§¶)", "a[§:¶§]", "a[::§]", "a[§,§]", "(a¶.b)", "(§ and¶ § or §)",
					"[¶§ for a,b in (§)¶ if §]", "{§:§ for a in (§)}", "(§==§)", "§%§"), random.IntN(depth))
			}
		}
		return text
	}
	var script string
	for range 1 + random.IntN(4) {
		script += fill(pick("x=§\n", "a,b=§,§ # c\n\n", "x|=§;§\n", "# c\n", "load(¶'m',¶'a',b='c'¶)\n", "if §:\n\tpass\nelif §:§\nelse:\n # c\n §\n",
			"def f(¶a,*,¶b=§¶):\n  'doc'\n  return §\n", "for a in §:\n\tif §: continue\n", "x = § + \\\n §\n"), 3)
	}
	return script
}

func checkFormat(t *testing.T, script string) (formatted string) {
	once, err := Source("x.star", []byte(script))
	if err != nil {
		return ""
	}
	if twice, err := Source("x.star", once); err != nil || string(twice) != string(once) {
		t.Errorf("formatting %q again gave %q, %v", once, twice, err)
	}
	if _, err := parse(script); err == nil && !strings.ContainsAny(script, "\r\x00") && !equivalent(script, string(once)) {
		t.Errorf("%q became %q", script, once)
	}
	return string(once)
}

func TestRandomScriptsKeepTheirMeaning(t *testing.T) {
	const scripts = 300
	random, whole := rand.New(rand.NewPCG(1, 2)), 0
	for range scripts {
		script := randomScript(random)
		if checkFormat(t, script) == "" {
			t.Fatalf("refused %q", script)
		}
		if _, ok := rewrite(script); ok {
			whole++
		} else {
			t.Logf("left in part as it was: %q", script)
		}
	}
	if whole < scripts*98/100 {
		t.Errorf("only %d of %d scripts were formatted as a whole", whole, scripts)
	}
}

func FuzzSource(f *testing.F) {
	for _, test := range layouts {
		f.Add(test.before)
	}
	f.Fuzz(func(t *testing.T, script string) { checkFormat(t, script) })
}
