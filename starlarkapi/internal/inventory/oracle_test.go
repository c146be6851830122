package inventory_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/ansibletest"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// question and answer are a line of testdata/oracle.py's input and output.
type question struct {
	Dir       string   `json:"dir"`
	Inventory string   `json:"inventory"`
	Patterns  []string `json:"patterns"`

	files map[string]string
}

type answer struct {
	Variables map[string]map[string]any `json:"variables"`
	Groups    map[string][]string       `json:"groups"`
	Selected  [][]string                `json:"selected"`
	Error     string                    `json:"error"`
}

func newQuestion(t *testing.T, inventory string, files map[string]string, patterns ...string) question {
	t.Helper()
	dir := writeFiles(t, files)
	return question{Dir: dir, Inventory: filepath.Join(dir, inventory), Patterns: append(patterns, "all"), files: files}
}

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// printed evaluates a script in dir, and returns what it prints.
func printed(t *testing.T, dir, script string) (string, error) {
	var text string
	main := filepath.Join(dir, "main.star")
	_, err := starlarkapi.Evaluate(t.Context(), main, starlarkapi.Options{
		Overlay: map[string][]byte{main: []byte(script)},
		Print:   func(_ runtime.Pos, line string) { text += line },
	})
	return text, err
}

func askAnsible(t *testing.T, questions []question) []answer {
	t.Helper()
	return ansibletest.Ask[answer](t, "testdata/oracle.py", questions, "ANSIBLE_INVENTORY_ENABLED=yaml,ini", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1")
}

const describeScript = `
print(json.encode({
    "variables": {host.name: host.vars for host in inv.hosts if host.vars},
    "groups": {name: [host.name for host in hosts] for name, hosts in inv.groups.items()},
}))`

// compare reports how many of the patterns chose some host.
func compare(t *testing.T, q question, want answer) (chosen int) {
	t.Helper()
	start := fmt.Sprintf("inv = inventory(%q, connection = lambda host: ssh('test.invalid'))\n", q.Inventory)
	text, err := printed(t, q.Dir, start+describeScript)
	var got answer
	if err := cmp.Or(err, json.Unmarshal([]byte(text), &got)); err != nil || want.Error != "" {
		t.Fatalf("our error: %v\nAnsible's: %s\nfiles: %q", err, want.Error, q.files)
	}
	for _, name := range want.Groups["all"] {
		if !reflect.DeepEqual(got.Variables[name], want.Variables[name]) {
			t.Fatalf("the variables of %s\n got %v\nwant %v\nfiles: %q", name, got.Variables[name], want.Variables[name], q.files)
		}
	}
	if !reflect.DeepEqual(got.Groups, want.Groups) {
		t.Fatalf("groups\n got %v\nwant %v\nfiles: %q", got.Groups, want.Groups, q.files)
	}
	for i, pattern := range q.Patterns {
		text, err := printed(t, q.Dir, start+fmt.Sprintf("print(json.encode([host.name for host in inv.select(%q)]))", pattern))
		wanted, _ := json.Marshal(want.Selected[i])
		switch {
		case err == nil && text == string(wanted):
			chosen++
		case err != nil && (len(want.Selected[i]) == 0 || isStricter(err)):
		default:
			t.Errorf("the pattern %s\n got %s %v\nwant %s\nfiles: %q", pattern, text, err, wanted, q.files)
		}
	}
	return chosen
}

// isStricter reports whether err is for a term that names nothing, of which Ansible only warns.
func isStricter(err error) bool {
	return strings.Contains(err.Error(), "matches no host or group") || strings.Contains(err.Error(), "out of range")
}

func TestWrittenInventoriesMatchAnsibles(t *testing.T) {
	t.Parallel()
	questions := []question{
		newQuestion(t, "hosts", map[string]string{"hosts": everyINIForm}, "web[0]", "web[1:]", "web[-1]", "web[0:1]", "~db-[ab]", "2001:db8::1", "web*:!web01.example.com", "&web", "!web", "web, db", "db-[!a]"),
		newQuestion(t, "hosts.yml", map[string]string{"hosts.yml": everyYAMLForm}, "prod:&web", "ungrouped"),
		newQuestion(t, "inventory", map[string]string{
			"inventory/10-a.ini": "[web]\nweb1 x=1\n", "inventory/20-b.yml": "web:\n  hosts:\n    web1: {x: 2}\n    web2:\n", "inventory/more/hosts": "[db]\ndb1\n[prod:children]\nweb\ndb\n",
			"inventory/README.md": "Not hosts\n", "inventory/.hidden": "hidden1\n", "inventory/hosts~": "old1\n", "inventory/hosts.orig": "old2\n", "inventory/hosts.bak": "old3\n", "inventory/ansible.cfg": "[defaults]\n",
			"inventory/group_vars/web/b.yml": "a: 2\n", "inventory/group_vars/web/a": "a: 1\nb: 1\n", "inventory/group_vars/web/c.txt": "a: 3\n", "inventory/group_vars/web/d/e.json": `{"e": 1e3, "f": "\/\ud83d\ude00"}`,
			"inventory/group_vars/web.yml": "hidden: 1\n", "inventory/group_vars/db.yaml": "---\n# nothing\n", "inventory/host_vars/db1.json": `{"n": null, "t": [true, 1.5, "no"]}`,
		}),
	}
	for i, want := range askAnsible(t, questions) {
		if chosen := compare(t, questions[i], want); chosen != len(questions[i].Patterns) {
			t.Errorf("inventory %d: only %d of %q chose a host", i, chosen, questions[i].Patterns)
		}
	}
}

func TestRandomInventoriesMatchAnsibles(t *testing.T) {
	t.Parallel()
	count := 10
	if need.IsFull() {
		count = 300
	}
	seed, _ := strconv.ParseUint(os.Getenv("STARPROV_TEST_SEED"), 10, 64)
	questions := make([]question, count)
	for i := range questions {
		g := generator{random: rand.New(rand.NewPCG(seed, uint64(i))), files: map[string]string{}}
		inventory := g.inventory()
		questions[i] = newQuestion(t, inventory, g.files, g.patterns(10)...)
	}
	chosen := 0
	for i, want := range askAnsible(t, questions) {
		t.Run(strconv.Itoa(i), func(t *testing.T) { chosen += compare(t, questions[i], want) })
	}
	t.Logf("%d of %d patterns chose a host", chosen, 11*count)
	if chosen < 4*count {
		t.Errorf("only %d patterns chose a host", chosen)
	}
}

const everyINIForm = `; a comment
lone.example.com:2222   a=1 b="two words" c='"quoted"' d=a\ b e="x\"y\z" f= g=a=b h=#c
2001:db8::1
[2001:db8::2]:2200
192.0.2.[1:2]:22

[prod:vars]  # before its group
int = 10
octal=0o17
zeros=010
hex=-0x1F
under=1_000
float=1.50
exp=1e3
version=1.2.3
yes=yes
true=true
True=True
none=None
quoted="a b"
single='it\'s\t\x41\101\u00e9\q'
raw=r'a\n'
joined="a" 'b'
open="a
list=[1, "a", [None], ]
tuple=(1, 2)
bare=1,2
parens=(1)
dict={"a": {"b": -1.5}, "c": ()}
words=[a, b]
commented=5 # five
text=five # five
Trueish=True story
url=https://example.com/#top
empty=

[web]
web[01:03].example.com n=1 # a comment
lone.example.com:1
[a:b]-[1:5:2].example.com
n[:1]

[db]
db-[a:c]

[prod:children]
web # a comment
db
later

[later]

[all:vars]
int=0
everyone=1
`

const everyYAMLForm = `---
all:
  hosts:
    lone:2222:
    web1:
  vars: &defaults
    flags: [yes, No, on, OFF, y, true, ~, "yes"]
    numbers: [010, 0x1f, 1_000, 1:30, 1.5, 1e3, 1.0e+3, 0o17, 1.2.3, 09, -0b11, !!str 5, !!float 5]
    text: |
      two
      lines
    twice: 1
    twice: 2
  children:
    prod:
      children:
        web:
          hosts:
            web[1:2]:
              merged:
                <<: *defaults
                twice: 3
        db:
          hosts: db1
      vars:
spare:
`
