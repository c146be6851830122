package varfile

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/starprov/starprov/runtime"
)

// read shows each variable as line:name=value, with ~ for = where its type is still to read the text.
func read(t *testing.T, argument, content string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	_, path := formatOf(argument)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	inputs, err := Read(argument)
	if err != nil {
		return err.Error()
	}
	var shown []string
	for _, input := range inputs {
		sign := map[bool]string{true: "~", false: "="}[input.Text]
		shown = append(shown, fmt.Sprintf("%d:%s%s%s", input.Origin.Line, input.Name, sign, show(input.Value)))
	}
	return strings.Join(shown, " ")
}

func show(v runtime.Value) string {
	var parts []string
	switch v.Kind() {
	case runtime.KindList:
		for item := range v.Items() {
			parts = append(parts, show(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case runtime.KindMap:
		for key, item := range v.Fields() {
			parts = append(parts, key+":"+show(item))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case runtime.KindInt:
		return v.AsInt().String()
	case runtime.KindFloat:
		return fmt.Sprint(v.AsFloat(), "f")
	case runtime.KindBool:
		return fmt.Sprint(v.AsBool())
	case runtime.KindString:
		return strconv.Quote(v.AsString())
	}
	return v.Kind().String()
}

var valid = []struct{ name, content, want string }{
	{"v.JSON", "{\"a\": \"é\",\n \"n\": [123456789012345678901234567890, 1.5, 1e3, null],\n\"m\": {\"z\": true, \"b\": {}}}",
		`1:a="é" 2:n=[123456789012345678901234567890,1.5f,1000f,None] 3:m={z:true,b:{}}`},
	{"v.yml", "---\nversion: 1.10\ncountry: no\nmode: 010 # comment\nquoted: '1.10'\nempty:\ntext: |\n  é\n  b\n---\n",
		`2:version~"1.10" 3:country~"no" 4:mode~"010" 5:quoted="1.10" 6:empty=None 7:text="é\nb\n"`},
	{"v.yaml", "l: [0, -12, 1.0, 2.5, True, ~, 22:22, 2024-01-02, 1.2.3, 'no', !!str 010, y]\n",
		`1:l=[0,-12,1f,2.5f,true,None,"22:22","2024-01-02","1.2.3","no","010","y"]`},
	{"yaml:piped", "a: &base {x: 1, on: 2}\nb: {<<: *base, x: 3, 80: http}\n", `1:a={x:1,on:2} 2:b={x:3,80:"http",on:2}`},
	{"v.yaml", "# nothing yet\n", ""},
	{"v.toml", "z = 'é'\nday = 2024-01-02\nl = [{y = 1, b = 2.5}]\n[m]\nz.q = true\na = \"\"\"\nx\ny\"\"\"\n[[hosts]]\nz = 0o10\na = 1979-05-27T07:32:00Z\n",
		`1:z="é" 2:day="2024-01-02" 3:l=[{y:1,b:2.5f}] 4:m={z:{q:true},a:"x\ny"} 9:hosts=[{z:8,a:"1979-05-27T07:32:00Z"}]`},
	{".env.production", "# c\nexport A = é b # c\nB=a#b$1\nC='$x \\n'\nD=\"a\\n\\$x\\\"\nb\" # c\nE=\nSTARPROV_VAR_f=C:\\temp",
		`2:A~"é b" 3:B~"a#b$1" 4:C~"$x \\n" 5:D~"a\n$x\"\nb" 7:E~"" 8:f~"C:\\temp"`},
}

func TestReadsHoweverSaved(t *testing.T) {
	for _, test := range valid {
		crlf := strings.ReplaceAll(test.content, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		for _, content := range []string{test.content, crlf, "\ufeff" + crlf, utf16} {
			if got := read(t, test.name, content); got != test.want {
				t.Errorf("%q\n got %s\nwant %s", content, got, test.want)
			}
		}
	}
}

func TestRefusesWhatItWouldHaveToGuess(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	nested := strings.Repeat("[", 200) + strings.Repeat("]", 200)
	for _, test := range []struct{ name, content, want string }{
		{"v.txt", "a=1", "--var-file yaml:v.txt"},
		{"v.json", strings.Repeat(" ", maxSize+1), "larger than 8 MiB"},
		{"v.json", "{\"a\": {\"b\": 1,\n \"b\": 2}}", "v.json:2:2: \"b\" is set twice\n  v.json:1:8: first set here"},
		{"v.json", `{"a": 1,}`, "remove the comma"},
		{"v.json", "{\n// c\n}", "JSON has no comments"},
		{"v.json", `{"a": 010}`, "v.json:1:8: this is not valid JSON"},
		{"v.json", `{"a": 1e999}`, "too large"},
		{"v.json", `{} {}`, "not valid JSON"},
		{"v.json", ``, "not valid JSON"},
		{"v.json", `[]`, "one object"},
		{"v.json", `{"a": ` + nested + `}`, "nested more than 100"},
		{"v.yaml", "a: 1\na: 2", `v.yaml:2:1: "a" is set twice`},
		{"v.yaml", "a: [se, no]", `write false for the boolean, or "no" for the text`},
		{"v.yaml", "a: {v: 1.10}", "put text in quotes"},
		{"v.yaml", "a: [010]", "v.yaml:1:5: this could be text or a number"},
		{"v.yaml", "a: [089]", "this could be"},
		{"v.yaml", "a: [123e456]", "this could be"},
		{"v.yaml", "a: [0x1F]", "this could be"},
		{"v.yaml", "a: !hunter2", "YAML tag"},
		{"v.yaml", "a: *hunter2", "starts with *"},
		{"v.yaml", "a: 1\n---\nb: 2", "second YAML document"},
		{"v.yaml", "a:\n\tb: 1", "never tabs"},
		{"v.yaml", "a=1", "`name: value`"},
		{"v.yaml", "a: &a [*a]", "nested more than 100"},
		{"v.yaml", bomb, "too many values"},
		{"v.toml", "a = 1\na = 2", "already defined"},
		{"v.toml", "a = 1\nb = 010", "v.toml:2:"},
		{"v.toml", "a = " + nested, "nested more than 100"},
		{".env", "A=1\nA=2", `.env:2:1: "A" is set twice`},
		{".env", "A=${hunter2}", "expands no variables"},
		{".env", `A="hunter2$x"`, "expands no variables"},
		{".env", `A="C:\temp"`, "text or an escape"},
		{".env", "A=\"hunter2\nB=1", "never closed"},
		{".env", `A="hunter2"x`, "closing quote"},
		{".env", "A=1\nhunter2", ".env:2:1: this line is not NAME=VALUE"},
		{".env", "A=\u00a0hunter2", "no-break space"},
		{".env", "A\u00a0=1", "line 1 has a no-break space"},
		{".env", "A=“hunter2”", "curly quote"},
		{"v.yaml", "a: [“hunter2”]", "v.yaml:1:5: this text starts with a curly quote"},
		{"v.yaml", "a:\n  b:\n  \u00a0\u00a0c: 1", "v.yaml:3:3: there is a no-break space"},
		{"v.yaml", "a:\u00a0x\nb: 1", "line 1 has a no-break space"},
		{"v.yaml", "```yaml\na: 1\n```", "remove the ```"},
		{"v.toml", "a =\u00a01", "line 1 has a no-break space"},
		{"v.json", "{\"a\":\u00a01}", "line 1 has a no-break space"},
		{".env", "A=caf\xe9", ".env:1:"},
	} {
		if got := read(t, test.name, test.content); !strings.Contains(got, test.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.60q\n got %.300s\nwant %s", test.content, got, test.want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, test := range valid {
		f.Add(test.content)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range slices.Sorted(maps.Keys(parsers)) {
			inputs, err := parsers[format](&file{name: "v", text: text})
			if err != nil && runtime.Diagnostics(err)[0].Pos.File != "v" {
				t.Errorf("%s: the error %q names no file", format, err)
			}
			for _, input := range inputs {
				if input.Origin.Line < 1 {
					t.Errorf("%s: %q has no line", format, input.Name)
				}
			}
		}
	})
}
