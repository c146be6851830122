package inventory_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

const firstHost = "inv = inventory('hosts')\nweb = inv.hosts[0]\n"

func TestVariablesActAsADict(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, map[string]string{
		"hosts":    "[web]\nweb1 a=1 b='{{ a + 1 }}'\n[db]\ndb1 fact='{{ ansible_os_family }}' n=5\n",
		"other.j2": "{{ other.b }}",
		"t.j2":     "{{ n }} {{ more }} {{ hostvars.web1.b }}",
	})
	for expression, want := range map[string]string{
		"web.name, web.groups":                                `web1 ["web"]`,
		"web.vars.b, web.vars['b'], web.vars.get('c', 3)":     "2 2 3",
		"type(web.vars), len(web.vars), list(web.vars)":       `dict 2 ["a", "b"]`,
		"web.vars, web.vars.items(), web.vars.values()":       `{"a": 1, "b": 2} [("a", 1), ("b", 2)] [1, 2]`,
		"web.vars == {'a': 1, 'b': 2}, {'a': 1} == web.vars":  "True False",
		"web.vars | {'a': 0}, dict(web.vars, c = 3)":          `{"a": 0, "b": 2} {"a": 1, "b": 2, "c": 3}`,
		"(lambda **all: all)(**web.vars), '%(b)d' % web.vars": `{"a": 1, "b": 2} 2`,
		"json.encode([web.vars]), yaml.encode(web.vars)":      "[{\"a\":1,\"b\":2}] a: 1\nb: 2\n",
		// A variable that cannot be resolved harms nothing until it is read.
		"'fact' in inv.hosts[1].vars, inv.hosts[1].vars.keys()":    `True ["fact", "n"]`,
		"jinja('t.j2', more = 'x', **inv.hosts[1].vars)":           "5 x 2",
		"jinja('other.j2', other = web.vars, **inv.hosts[1].vars)": "2",
		"jinja('t.j2', n = 6, more = 'x', **inv.hosts[1].vars)":    "6 x 2",
		"jinja('t.j2', more = secret('xyz'), **inv.hosts[1].vars)": "(secret)",
	} {
		got, err := printed(t, dir, firstHost+"print("+expression+")")
		if got != want || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", expression, got, err, want)
		}
	}
}

func TestRoleDefaultsAreTheWeakestVariables(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, map[string]string{
		"hosts":             "web1\n[all:vars]\nport=81\n",
		"defaults/main.yml": "port: 80\nuser: www\nurl: 'http://{{ inventory_hostname }}:{{ port }}'\nworkers: '{{ ansible_facts.cpus * 2 }}'\n",
		"vars/Debian.yml":   "user: www-data\n",
		"url.j2":            "{{ url }}",
		"workers.j2":        "{{ workers }}",
		"hostvars.j2":       "{{ hostvars.web1.port }} {{ hostvars.web1.user is defined }} {{ 'user' in hostvars.web1.keys() | list }}",
	})
	const start = "web = inventory('hosts', defaults = ['defaults', path('vars/Debian.yml')]).hosts[0]\n"
	for expression, want := range map[string]string{
		"web.vars.port, web.vars.user, web.vars.url": "81 www-data http://web1:81",
		"jinja('hostvars.j2', **web.vars)":           "81 False False",
		// What the call names is seen by the variables too, in that call alone.
		"web.vars.url, jinja('url.j2', port = 82, **web.vars), jinja('url.j2', **web.vars)": "http://web1:81 http://web1:82 http://web1:81",
		"jinja('url.j2', port = 82, **web.vars), web.vars.url":                              "http://web1:82 http://web1:81",
		"jinja('url.j2', port = secret('8282'), **web.vars), web.vars.url":                  "(secret) http://web1:81",
		"jinja('workers.j2', ansible_facts = {'cpus': 2}, **web.vars)":                      "4",
		"type(jinja('workers.j2', ansible_facts = web.facts, **web.vars))":                  "string",
	} {
		got, err := printed(t, dir, start+"print("+expression+")")
		if got != want || err != nil {
			t.Errorf("%s\n got %q, %v\nwant %q", expression, got, err, want)
		}
	}
	for defaults, want := range map[string]string{"'missing.yml'": "missing.yml", "['']": "is empty", "[1]": "where a string is needed"} {
		if _, err := printed(t, dir, "inventory('hosts', defaults = "+defaults+")"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("defaults = %s gave: %v", defaults, err)
		}
	}
}

func TestFilesAsPeopleSaveThemGiveTheSame(t *testing.T) {
	t.Parallel()
	utf16 := func(text string) string { return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	for name, save := range map[string]func(string) string{
		"clean":            func(text string) string { return text },
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"trailing spaces":  strings.NewReplacer("\n", "  \n\n").Replace,
		"byte order mark":  func(text string) string { return "\ufeff" + text },
		"UTF-16":           utf16,
		"no last line end": strings.TrimSpace,
	} {
		for _, hosts := range []string{"# hosts\n[web]\nweb1 a=1\n[web:vars]\nb=x\n", "# hosts\nweb:\n  hosts:\n    web1:\n      a: 1\n  vars:\n    b: x\n"} {
			dir := writeFiles(t, map[string]string{"hosts": save(hosts), "group_vars/web.yml": save("---\nc: '{{ b }}'\nd: on\n")})
			got, err := printed(t, dir, firstHost+"print(web.name, web.vars)")
			if want := `web1 {"b": "x", "c": "x", "d": True, "a": 1}`; got != want || err != nil {
				t.Errorf("%s, %q: got %s, %v", name, hosts, got, err)
			}
		}
	}
}

func TestMistakesNameTheirPlaceAndCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ hosts, variables, read, want string }{
		{hosts: "[web\nweb1", want: "hosts:1: this section's name has no ]"},
		{hosts: "[web:var]\n", want: "did you mean vars?"},
		{hosts: "[web]\nweb1\n[wbe:vars]\na=1", want: "hosts:3: there is no group wbe"},
		{hosts: "web1\n[prod:children]\nweb", want: "hosts:3: there is no group web"},
		{hosts: "web1\n[a:children]\nb\n[b:children]\na", want: "is a child of itself"},
		{hosts: "web1\n[a:children]\nall", want: "is a child of itself"},
		{hosts: "web1 password = hunter2", want: "hosts:1: what follows the host web1 is not name=value"},
		{hosts: "web1 password='hunter2", want: "hosts:1: a quote on this line is not closed"},
		{hosts: "[web]\npassword=hunter2", want: "hosts:2: a variable stands where a host's name should"},
		{hosts: "web1\n[all:vars]\npassword: hunter2", want: "hosts:3: a line under [all:vars] is name=value"},
		{hosts: "web1 motd=“hello”", want: "curly quote"},
		{hosts: "web1\u00a0a", want: `"web1\u00a0a" is not a host's name`},
		{hosts: "deploy@web1", want: "give the user with ansible_user"},
		{hosts: "web[1-3]", want: "[1-3] is not a range"},
		{hosts: "web[3:1]", want: "it ends before it starts"},
		{hosts: "web[0:999][0:999]", want: "more than 200000 hosts"},
		{hosts: "web1:99999", want: "ports go from 1 to 65535"},
		{hosts: "web1\n<<<<<<< HEAD\n", want: "hosts:2: a merge conflict starts here"},
		{hosts: "# nothing\n", want: "has no hosts"},
		{hosts: "caf\xe9", want: "hosts:1: this is not UTF-8"},
		{hosts: "#!/bin/sh\n", want: "ansible-inventory -i hosts --list"},
		{hosts: "plugin: amazon.aws.aws_ec2\n", want: "for an inventory plugin"},
		{hosts: "web:\n  hosts:\n    - web1\n", want: "hosts:3: hosts must be a mapping"},
		{hosts: "web:\n  host:\n    web1:\n", want: "did you mean hosts?"},
		{hosts: "web:\n  hosts:\n    010:\n", want: "hosts:3: YAML takes this name for the int 8"},
		{hosts: "web:\n\thosts: web1\n", want: "never tabs"},
		{hosts: "\nweb1 ansible_port=ssh", want: "hosts:2: the connection of web1: port must be a port number"},
		{hosts: "web1 ansible_connection=network_cli", want: "hosts:1: ansible_connection is network_cli"},
		{hosts: "app ansible_connection=docker ansible_docker_extra_args=--context=other", want: "ansible_docker_extra_args is not supported"},
		{hosts: "web1 ansible_ssh_common_args='-o HostName=other'", want: "has the option HostName, which is not supported"},
		{hosts: "web1 ansible_ssh_common_args='-F ssh.cfg'", want: "never runs a program"},
		{hosts: "web1 ansible_ssh_executable=./tunnel.sh", want: "hosts:1: ansible_ssh_executable is not supported"},
		{hosts: "win ansible_connection=winrm ansible_winrm_proxy=http://gate", want: "hosts:1: ansible_winrm_proxy is not supported"},
		{hosts: "web1 ansible_ssh_common_args='-W a:22'", want: "has the option -W"},
		{hosts: "web[0:199999]" + strings.Repeat("x", 500_000), want: "hosts:1: a host's name is longer"},
		{hosts: "web[0:199999]" + strings.Repeat(" a=1", 50_000), want: "hosts:1: the script takes more than"},
		{hosts: "web:\n  hosts:\n    web[0:199999]: {" + manyKeys(100) + "}", want: "hosts:3: the script takes more than"},
		{hosts: "web1 a=" + strings.Repeat("1,", 1<<20), want: "hosts:1: this line is longer"},
		{variables: "a: [" + strings.Repeat("1,", 1<<20) + "]", want: "all.yml: this file has more than"},
		{variables: "a: '!vault | $ANSIBLE_VAULT;1.1;AES256 6162'", want: "all.yml:1: this is a !vault value as text"},
		{variables: "a:\u00a01", want: "no-break space"},
		{variables: "// note\n{\n\"a\": 1\n}", want: "JSON has no comments"},
		{variables: "a: \"{{ lookup('env', 'HOME') }}\"", read: "web.vars.a", want: "all.yml:1: the lookup env has no environment"},
		{variables: "a: '{{ play_hosts }}'", read: "web.vars.a", want: "there is no play"},
		{variables: "\nansible_host: root@web1", want: "all.yml:2: the connection of web1: host must be only a name"},
		{variables: "a: {{ b }}", want: "in quotes"},
		{variables: "a: {{ b }}/c", want: "starts with {{ in quotes"},
		{variables: "password=hunter2", want: "all.yml:1: variables must be a mapping"},
		{variables: "password: !hunter2", want: "all.yml:1: this value has a tag"},
		{variables: "password: *hunter2", want: "an alias has no anchor"},
		{variables: "a: &a [*a]", want: "contains itself"},
		{variables: "a: 1\n---\nb: 2", want: "all.yml:2: a second YAML document"},
		{variables: "a: !vault damaged", want: "all.yml:1: cannot open this value"},
		{variables: "a: '{{ b }}'\nb: '{{ a | default(1) }}'", read: "web.vars.a", want: "all.yml:1: the variable a of web1 refers to itself: a -> b -> a"},
		{variables: "a: 1\nb: |\n  x\n  {{ a | shout }}", read: "web.vars.b", want: "all.yml:4: "},
		{variables: "port: 1\na: '{{ prot }}'", read: "web.vars.a", want: "did you mean port?"},
		{variables: "port: 1\na: '{{ prot }}'", read: "json.encode(web.vars)", want: "all.yml:2: prot is undefined"},
		{variables: "port: 1\na: '{{ prot }}'", read: "jinja('a.j2', **web.vars)", want: "all.yml:2: prot is undefined"},
		{variables: "port: 1", read: "web.vars['prot']", want: "web1 has no variable prot"},
		{variables: "a: []", read: "web.vars.a.append(1)", want: "frozen"},
		{read: "inv.select('all:!wbe1')", want: "did you mean web1?"},
		{read: "inv.select('!all')", want: "!all matches no host"},
		{read: "inventory('hosts')", want: "instance.web1 is declared twice"},
		{read: "inventory('host')", want: "did you mean hosts?"},
		{read: "host_group('web', ['web1'])", want: "which is no machine"},
	} {
		if c.hosts == "" {
			c.hosts = "web1"
		}
		dir := writeFiles(t, map[string]string{"hosts": c.hosts, "group_vars/all.yml": c.variables, "a.j2": "{{ a }}"})
		_, err := printed(t, dir, firstHost+c.read)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.200v gave: %v", c, err)
		}
	}
}

func manyKeys(count int) (text string) {
	for i := range count {
		text += fmt.Sprintf("k%d: 1, ", i)
	}
	return text
}

// describe writes a connection as a script would.
func describe(c *runtime.Connection) string {
	arguments, _ := c.Arguments.Constant()
	text := c.Kind
	for name, value := range arguments.Fields() {
		text += fmt.Sprintf(" %s=%s", name, value.Reveal())
	}
	if c.Jump != nil {
		text += " through " + describe(c.Jump)
	}
	return strings.ReplaceAll(text, `"`, "")
}

func TestConnectionsComeFromVariables(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"web1:2222": "ssh host=web1 port=2222",
		"web1 ansible_ssh_executable=/usr/bin/ssh ansible_winrm_proxy=gate": "ssh host=web1",
		"2001:db8::1": "ssh host=2001:db8::1",
		"web1 ansible_host=a ansible_ssh_host=b ansible_user={{inventory_hostname}} ansible_password=1234 ansible_become_pass=x": "ssh host=b user=web1 password=1234 sudo_password=x",
		`web1 ansible_ssh_common_args="-o ProxyJump=me@one:22,two -oStrictHostKeyChecking=no -C -o 'ControlPersist 60s'"`:        "ssh host=web1 host_key_policy=off through ssh host=two through ssh host=one port=22 user=me",
		`web1 ansible_port=1 ansible_user=a ansible_ssh_args='-p 2' ansible_ssh_common_args='-l b -o ControlPath=#a -J gate'`:    "ssh host=web1 port=2 user=a through ssh host=gate",
		"here ansible_connection=local ansible_host=ignored":                                                                     "@local host=localhost",
		"app ansible_connection=community.docker.docker ansible_host=app_1 ansible_user=www":                                     "@container runtime=docker host=app_1 user=www",
		"win ansible_connection=winrm ansible_port=5985 ansible_winrm_transport=ntlm":                                            "winrm host=win port=5985 https=False auth=ntlm",
		"win ansible_connection=winrm ansible_winrm_server_cert_validation=ignore":                                               "winrm host=win https=True insecure=True",
	} {
		main := filepath.Join(writeFiles(t, map[string]string{"hosts": line, "main.star": firstHost}), "main.star")
		program, err := starlarkapi.Evaluate(t.Context(), main, starlarkapi.Options{})
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if got := describe(program.Resources[0].Connection); !strings.EqualFold(got, want) {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestAProxyCommandIsABastionOrRefused(t *testing.T) {
	t.Parallel()
	const refused = "never runs a program"
	for command, want := range map[string]string{
		"ssh -W %h:%p gate":                                          "through ssh host=gate",
		"exec /usr/bin/ssh -qW [%h]:%p me@gate":                      "through ssh host=gate user=me",
		"ssh me@gate -p 2 -l other -W %h:%p":                         "through ssh host=gate port=2 user=me",
		"ssh -l other -W %h:%p ssh://me@gate:2":                      "through ssh host=gate port=2 user=other",
		"ssh -q %r@gate nc %h %p":                                    "through ssh host=gate user=deploy",
		"ssh -J outer -i ~/key -W %h:%p gate":                        "through ssh host=gate private_key_file=~/key through ssh host=outer",
		"ssh -F /dev/null -o StrictHostKeyChecking=no -W %h:%p gate": "through ssh host=gate host_key_policy=off ssh_config=none",
		"none":                         "proxy_command=none",
		"":                             refused,
		"exec":                         refused,
		"nc %h %p":                     refused,
		"ssh gate":                     refused,
		"ssh -W %h:%p":                 refused,
		"ssh -W other:22 gate":         refused,
		"ssh -W %h:%p gate; touch ran": refused,
		"ssh -W %h:%p $USER@gate":      refused,
		"ssh gate sudo nc %h %p":       refused,
		"ssh -F mine -W %h:%p gate":    refused,
		"ssh -W %h:%p gate-%h":         "with a % token",
		"ssh -o LocalCommand=touch -W %h:%p gate": "has the option LocalCommand",
		"ssh -o ProxyCommand=touch -W %h:%p gate": "one ProxyCommand inside another",
	} {
		hosts := fmt.Sprintf("web1\n[all:vars]\nansible_user=deploy\nansible_ssh_common_args=-o ProxyCommand=%q -J later\n", command)
		main := filepath.Join(writeFiles(t, map[string]string{"hosts": hosts, "main.star": firstHost}), "main.star")
		program, err := starlarkapi.Evaluate(t.Context(), main, starlarkapi.Options{})
		if err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "hosts:4:")) {
			t.Errorf("%s\n got %v\nwant %s", command, err, want)
		}
		if err == nil && describe(program.Resources[0].Connection) != "ssh host=web1 user=deploy "+want {
			t.Errorf("%s\n got %s\nwant %s", command, describe(program.Resources[0].Connection), want)
		}
	}
}

func TestTheEnvironmentIsWhatTheScriptGives(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, map[string]string{
		"hosts":              "web1",
		"group_vars/all.yml": "port: \"{{ lookup('env', 'PORT') }}\"\ntoken: \"{{ lookup('env', 'TOKEN') | upper }}\"",
		"t.j2":               "{{ port }} [{{ lookup('env', 'PATH') }}]",
	})
	const script = `web = inventory("hosts", env = {"PORT": 80, "TOKEN": secret("hunter2"), "PATH": None}).hosts[0]
print([web.vars.port], web.vars.token, jinja("t.j2", **web.vars))`
	got, err := printed(t, dir, script)
	if want := `["80"] (secret) 80 []`; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAVariableFileInAnotherCaseIsNotPassedOver(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"host_vars/web1.YML":   "rename it to web1.yml",
		"group_vars/Web/a.yml": "rename it to web",
		"group_vars/DB.yml":    "<nil>", // there is a group of that name too
	} {
		_, err := printed(t, writeFiles(t, map[string]string{"hosts": "[web]\nweb1\n[db]\nweb1\n[DB]\nweb1", file: "a: 1"}), firstHost)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave: %v", file, err)
		}
	}
}

func TestANewVariableFileChangesTheSources(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, map[string]string{"hosts": "web1", "main.star": firstHost})
	sources := func() string {
		program, err := starlarkapi.Evaluate(t.Context(), filepath.Join(dir, "main.star"), starlarkapi.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(program.Sources["what matches host_vars/*"])
	}
	before := sources()
	if err := os.MkdirAll(filepath.Join(dir, "host_vars", "web1"), 0o755); err != nil {
		t.Fatal(err)
	}
	if sources() == before {
		t.Error("a saved plan would not notice the new folder")
	}
}
