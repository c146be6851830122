//go:build unix

package main

import "slices"

const (
	kib = 1 << 10
	mib = 1 << 20

	tooManySteps  = "million steps"
	tooMuchMemory = "MiB of memory"
	tooLarge      = "larger than"
	tooManyItems  = "items"

	lateModule = `def declare(seed):
    for i in range(N // 4 + 1):
        null_resource("r%d" % i)
for m in range(4):
    module("m%d" % m, declare, late = True, seed = m)
`
	manyTasks = `step = local_exec("true")
for i in range(N // 5 + 1):
    r = null_resource("r%d" % i)
    for name in ["a", "b", "c", "d", "e"]:
        r.provision(name, [step])
`
	manySteps = `for i in range(N // 100 + 1):
    null_resource("r%d" % i, provision = [local_exec("true") for _ in range(100)])
`
	manyResults = `large = secret("x" * 1048576)
for i in range(N):
    output("o%d" % i, large + str(i))
`
	// doubling is a Terraform value that has twice as many items with each turn.
	doubling = "  vNEXT = [local.vTHIS, local.vTHIS]\n"
)

// refusals has every limit that a check can meet. The others bound what hosts and registries send.
var refusals = slices.Concat(scriptRefusals, declarationRefusals, dataRefusals, templateRefusals, inventoryRefusals, terraformRefusals)

var scriptRefusals = []refusal{
	{"size of a script", 2 * mib, repeated("", "\n", "").asScript, tooLarge},
	{"steps: a loop", 20_000_000, script("for i in range(N):\n    pass\n"), tooManySteps},
	{"steps: arithmetic", 20_000_000, script("x = 0\nfor i in range(N):\n    x = (x + i * 3) % 7\n"), tooManySteps},
	{"steps: calls", 20_000_000, script("def f(x):\n    return x\nfor i in range(N):\n    f(i)\n"), tooManySteps},
	{"steps: text", 20_000_000, script("for i in range(N):\n    x = (\"a%d\" % i).upper()\n"), tooManySteps},
	{"steps: a builtin", 20_000_000, script("for i in range(N):\n    sha256(\"a\")\n"), tooManySteps},
	{"steps: sorting", 2000, script("x = list(range(100000))\nfor i in range(N):\n    sorted(x)\n"), tooManySteps},
	{"steps: JSON", 20_000, script("x = json.encode(list(range(10000)))\nfor i in range(N):\n    json.decode(x)\n"), tooManySteps},
	{"steps: YAML", 20_000, script("x = yaml.encode(list(range(1000)))\nfor i in range(N):\n    yaml.decode(x)\n"), tooManySteps},
	{"steps: a pattern", 20_000, script("x = \"a\" * 100000\nfor i in range(N):\n    re.search(\"(a|b)*c\", x)\n"), tooManySteps},
	{"steps: compute", 20_000_000, script("def f(x):\n    for i in range(N):\n        pass\ncompute(f, secret(\"a\"))\n"), tooManySteps},
	{"memory: text", 512, script("x = [\"a\" * 1048576 + str(i) for i in range(N)]\n"), tooMuchMemory},
	{"memory: dicts", 1_500_000, script("x = [{\"a\": i} for i in range(N)]\n"), tooMuchMemory},
	{"deferred results", 128, script(manyResults), "128 MiB"},
	{"size of a string", 32 * mib, script("x = \"a\" * N\n"), tooLarge},
	{"size of data", 32, script("json.encode([\"a\" * 1048576] * N)\n"), tooLarge},
	{"items", 1_000_000, script("x = list(range(N))\n"), tooManyItems},
	{"bits of an int", 65536, script("x = 1\nfor i in range(N):\n    x *= 2\n"), "bits"},
	{"nesting of data", 200, script("x = []\nfor i in range(N):\n    x = [x]\njson.encode(x)\n"), "nested"},
	{"operators", 5000, repeated("x = 1", "+1", "\n").asScript, "chained"},
	{"deferred operations", 100_000, script("x = null_resource(\"a\").id\nfor i in range(N):\n    x += \"a\"\n"), "in a row"},
	{"loads", 100, loads, "loads are nested"},
	{"errors", 100, script("for i in range(N):\n    null_resource(\"a\", **{\"b%d\" % i: 1})\n"), "no argument"},
}

var declarationRefusals = []refusal{
	{"resources", 200_000, script("for i in range(N):\n    null_resource(\"r%d\" % i)\n"), "200000 resources"},
	{"machines", 200_000, script("for i in range(N):\n    instance(\"r%d\" % i, connection = ssh(\"h%d\" % i))\n"), "200000 resources"},
	{"late resources", 200_000, script(lateModule), "200000 resources"},
	{"modules", 200_000, script("def f():\n    pass\nfor i in range(N):\n    module(\"m%d\" % i, f)\n"), "200000 modules"},
	{"tasks", 500_000, script(manyTasks), "500000 tasks"},
	{"steps of tasks", 1_000_000, script(manySteps), "which is the limit"},
	{"nesting of modules", 50, chained("", "def fTHIS():\n    module(\"m\", fNEXT)\n", "def fN():\n    pass\nf0()\n").asScript, "modules are nested"},
	{"jumps", 20, script("c = ssh(\"a\")\nfor i in range(N):\n    c = ssh(\"a\", jump = c)\n"), "jumps"},
	{"notified steps", 32, script("s = local_exec(\"a\")\nfor i in range(N):\n    s = local_exec(\"a\", notify = s)\n"), "in a row"},
}

var dataRefusals = []refusal{
	{"read_file", 32 * mib, repeated("", "a", "").as("a", `read_file("a")`), tooLarge},
	{"JSON: nesting", 200, script(`json.decode("[" * N + "]" * N)`), "nested"},
	{"JSON: a number", 20_000, script(`json.decode("9" * N)`), "huge number"},
	{"YAML: size", 2 * mib, script(`yaml.decode("a" * N)`), tooLarge},
	{"YAML: nesting", 200, script(`yaml.decode("[" * N + "[]" + "]" * N)`), "nested"},
	{"YAML: aliases", 30, chained("yaml.decode('''\na0: &a0 [1]\n", "aNEXT: &aNEXT [*aTHIS, *aTHIS]\n", "''')").asScript, "limit"},
	{"YAML: values to encode", 100_000, script(`yaml.encode([1] * N)`), "limit"},
	{"TOML: size", 256 * kib, script(`toml.decode("#" * N)`), tooLarge},
	{"TOML: nesting", 200, script(`toml.decode("a = " + "[" * N + "[]" + "]" * N)`), "nested"},
	{"a pattern: size", 4 * kib, script(`re.search("a" * N, "a")`), "longer than"},
	{"a pattern: matches", 1_000_000, script(`re.findall("a", "a" * N)`), "limit"},
	{"variables: size", 8 * mib, repeated("", " ", "{}").asVariables("vars.json"), tooLarge},
	{"variables: nesting of JSON", 100, nested(`{"a": `, "[", "1", "]", "}").asVariables("vars.json"), "nested"},
	{"variables: nesting of YAML", 100, nested("a: ", "[", "1", "]", "").asVariables("vars.yaml"), "nested"},
	{"variables: nesting of TOML", 100, nested("a = ", "[", "1", "]", "").asVariables("vars.toml"), "nested"},
	{"variables: aliases", 21, chained("a: &a0 [1]\n", "aNEXT: &aNEXT [*aTHIS, *aTHIS]\n", "").asVariables("vars.yaml"), "too many values"},
}

var templateRefusals = []refusal{
	{"template: size", 2 * mib, repeated("", "a", "").asTemplate, tooLarge},
	{"template: nesting", 500, nested("", "{{if 1}}", "", "{{end}}", "").asTemplate, "nested"},
	{"template: calls", 100, counted(`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`).asTemplate, "call each other"},
	{"template: steps", 1_000_000_000, counted("{{range N}}{{end}}").asTemplate, tooManySteps},
	{"Jinja: size", 2 * mib, repeated("", "a", "").asJinja, tooLarge},
	{"Jinja: nesting", 500, nested("", "{% if 1 %}", "", "{% endif %}", "").asJinja, "nested"},
	{"Jinja: calls", 100, counted("{% macro f(n) %}{{ f(n - 1) if n }}{% endmacro %}{{ f(N) }}").asJinja, "call each other"},
	{"Jinja: operators", 5000, repeated("{{ 1", "+1", " }}").asJinja, "chained"},
	{"Jinja: steps", 100_000, counted("{% for a in range(N) %}{% for b in range(10000) %}{% set c = b + 1 %}{% endfor %}{% endfor %}").asJinja, "limit"},
	{"Jinja: output", 32 * kib, counted("{% for a in range(N) %}{{ 'a' * 1024 }}{% endfor %}").asJinja, "limit"},
	{"Jinja: bits of an int", 65536, counted("{{ 2 ** N > 0 }}").asJinja, "bits"},
	{"Jinja: backtracking", 40, counted("{{ ('a' * N) is match('(a+)+(?=b)') }}").asJinja, "limit"},
	{"Jinja: size of a pattern", 64 * kib, counted("{{ 'a' is match('a' * N) }}").asJinja, "longer than"},
}

var inventoryRefusals = []refusal{
	{"hosts: a range", 200_000, counted("h[1:N]\n").asInventory("hosts.ini"), "200000 hosts"},
	{"hosts: ranges in ranges", 450, counted("h[1:N]x[1:N]\n").asInventory("hosts.ini"), "200000 hosts"},
	{"hosts: lines", 200_000, chained("", "hTHIS\n", "").asInventory("hosts.ini"), "200000 hosts"},
	{"hosts: YAML", 200_000, chained("all:\n hosts:\n", "  hTHIS:\n", "").asInventory("hosts.yml"), "200000 hosts"},
	{"inventory: a line", mib, repeated("h v0=", "a", "\n").asInventory("hosts.ini"), "longer than"},
	{"inventory: items", 1_000_000, repeated("all:\n vars:\n  v0: [", "1,", "]\n").asInventory("hosts.yml"), "lines and items"},
	{"inventory: variables", 200, chained("h\n[all:vars]\n", "vTHIS={{ vNEXT }}\n", "vN=1\n").asInventory("hosts.ini"), "reached through"},
}

var terraformRefusals = []refusal{
	{"Terraform: size", 2 * mib, repeated("", "\n", "").asModule, "large"},
	{"Terraform: nesting", 1000, nested("locals { a = ", "[", "1", "]", " }\n").asModule, "nested"},
	{"Terraform: count", 200_000, counted(`resource "terraform_data" "a" { count = N }`).asModule, "count is more"},
	{"Terraform: counts", 2, chained("", "resource \"terraform_data\" \"aTHIS\" { count = 100000 }\n", "").asModule, "200000 resources"},
	{"Terraform: for_each", 200, counted(`resource "terraform_data" "a" { for_each = toset(flatten([for a in range(N) : [for b in range(1000) : "${a}-${b}"]])) }`).asModule, "limit"},
	{"Terraform: items", 20, chained("locals {\n  v0 = 1\n", doubling, "}\noutput \"a\" { value = local.vN }\n").asModule, "million items"},
	{"Terraform: text", 25, chained("locals {\n  v0 = \"a\"\n", "  vNEXT = \"${local.vTHIS}${local.vTHIS}\"\n", "}\noutput \"a\" { value = local.vN }\n").asModule, "MiB of text"},
	{"Terraform: for", 100, counted(`output "a" { value = [for a in range(N) : [for b in range(100) : [for c in range(100) : c]]] }`).asModule, "limit"},
	{"Terraform: setproduct", 100, counted(`output "a" { value = setproduct(range(N), range(100), range(100)) }`).asModule, "limit"},
	{"Terraform: a chain of values", 20_000, chained("output \"a\" { value = local.v0 }\nlocals {\n", "vTHIS = local.vNEXT\n", "vN = 1\n}\n").asModule, "one after another"},
	{"Terraform: templates", 1, counted(`output "a" { value = templatefile("main.tf", {}) } # ${templatefile("main.tf", {})}`).asModule, "render each other"},
}
