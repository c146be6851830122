package terraform_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/starlarkapi"
)

const adopt = `m = terraform_module("", ".")`

// evaluate runs a script beside files, given as names and texts in turn.
func evaluate(t *testing.T, script string, files ...string) (*runtime.Program, error) {
	t.Helper()
	dir := t.TempDir()
	overlay := map[string][]byte{filepath.Join(dir, "main.star"): []byte(script)}
	for pair := range slices.Chunk(files, 2) {
		overlay[filepath.Join(dir, pair[0])] = []byte(pair[1])
	}
	return starlarkapi.Evaluate(t.Context(), filepath.Join(dir, "main.star"), starlarkapi.Options{Overlay: overlay})
}

func lines(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func TestWhatIsWrongIsRefusedAtItsLine(t *testing.T) {
	const null = `resource "null_resource" "a" `
	for text, want := range map[string]string{
		"\nresource {":                         "main.tf:2:10: unclosed configuration block",
		`resorce "a" "b" {}`:                   "did you mean resource?",
		`resource "a" {}`:                      "takes two labels",
		`ephemeral "a" "b" {}`:                 "main.tf:1:1: a block of type ephemeral is not supported",
		`check "a" {}`:                         "needs an assert block",
		`data "terraform_remote_state" "a" {}`: `remote_states = {"a": outputs(...)}`,
		`data "terraform_remote_state" "a" { backend = "local" }`:            "cannot read the state in terraform.tfstate",
		"check \"a\" {\ndata \"b_c\" \"d\" {}\n}\nlocals { e = data.b_c.d }": "only its check block can read data.b_c.d",
		null + "{}\n" + null + "{}":                                          "main.tf:2:1: null_resource.a is declared twice",
		null + "{\ncount = 0\ntriggers = var.nope\n}":                        "main.tf:3:12: the module has no var.nope",
		null + "{\ncount = 0\ntriggers = mrege()\n}":                         "did you mean merge?",
		null + "{ triggers = each.value }":                                   "each is only for",
		null + "{ trigger = {} }":                                            "did you mean triggers?",
		null + "{ count = -1 }":                                              "whole number",
		null + "{ count = 1e12 }":                                            "count is more than 200000",
		null + "{ count = null }":                                            "count must be a number, and is null",
		null + `{ for_each = ["a"] }`:                                        "toset(...)",
		null + `{ for_each = toset([1]) }`:                                   "must be strings",
		null + `{ for_each = sensitive({}) }`:                                "for_each is sensitive",
		null + `{ for_each = toset(["a/b", "a:b"]) }`:                        "null_resource.a-a_b is declared twice",
		null + "{ count = length(null_resource.a) }":                         "null_resource.a needs its own value",
		null + "{ triggers = { id = null_resource.a.id } }":                  "wait for each other",
		null + "{\nlifecycle { enabled = true }\n}":                          "main.tf:2:13: the argument enabled is not supported",
		null + "{\nprovisioner \"chef\" {}\n}":                               "the provisioner chef is not supported",
		null + "{\nprovisioner \"remote-exec\" { inline = [] }\n}":           "needs a connection block",
		null + "{\nconnection { proxy_host = \"p\" }\n}":                     "proxy_host is not supported",
		null + "{}\nlocals { x = null_resource.a.nope }":                     "main.tf:2:29: unsupported attribute",
		"locals {\na = local.b\nb = local.a\n}":                              "main.tf:3:1: local.b needs local.a",
		"locals { a = " + strings.Repeat("[", 5000):                          "nested more than 1000 deep",
		`variable "a" {}`:                                                    "main.tf:1:1: var.a has no value",
		"variable \"a\" {\ntype = number\ndefault = \"x\"\n}":                "does not fit its type",
		`module "m" { source = "./" }`:                                       "this source is the module itself",
		`module "m" { source = "./nope" }`:                                   "found no .tf file in ./nope",
		`module "m" { source = "./child" }`:                                  "module.m needs a value for its variable size",
		"module \"m\" {\nsource = \"./child\"\nsize = 0\n}":                  "child/main.tf:4:13: m/var.size is not valid: 0 is too few",
		"module \"m\" {\nsource = \"./child\"\nsize = {}\n}":                 "main.tf:3:8: this value does not fit the type of var.size",
		`resource "a_b" "c" { provider = a.west }`:                           "no configuration of hashicorp/a with the alias west",
		"moved {\nfrom = a_b.c\nto = a_c.c\n}":                               "a move from a_b to a_c is not supported",
		"import {\nto = a_b.c\nid = \"x\"\n}":                                "this imports a_b.c, which is not declared",
		"removed { from = a_b.c }":                                           "must say whether to destroy",
	} {
		const child = "variable \"size\" {\ntype = number\nvalidation {\ncondition = var.size > 0\nerror_message = \"${var.size} is too few\"\n}\n}"
		program, err := evaluate(t, adopt, "main.tf", text, "child/main.tf", child)
		if err == nil {
			err = runtime.Check(t.Context(), program, runtime.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\nwant %s, got: %.600v", text, want, err)
		}
	}
}

func TestWhatWouldReplaceUnaskedIsRefused(t *testing.T) {
	const single, counted = "resource \"null_resource\" \"a\" {}\n", "resource \"null_resource\" \"a\" { count = 2 }\n"
	moved := func(from, to string) string { return "moved {\nfrom = " + from + "\nto = " + to + "\n}" }
	ignoring := func(triggers, path string) string {
		return "resource \"terraform_data\" \"a\" {\ntriggers_replace = " + triggers + "\nlifecycle { ignore_changes = [triggers_replace" + path + "] }\n}"
	}
	for text, want := range map[string]string{
		single + moved("null_resource.a", "null_resource.b"):                            "main.tf:3:8: null_resource.a cannot have moved",
		counted + moved("null_resource.a", "null_resource.b"):                           "null_resource.a cannot have moved",
		counted + moved("null_resource.a[0]", "null_resource.a[1]"):                     "null_resource.a-0 cannot have moved",
		counted + moved("null_resource.a[2]", "null_resource.a[1]"):                     "",
		counted + moved("null_resource.a", "null_resource.a[1]"):                        "",
		single + moved("null_resource.a[1]", "null_resource.a"):                         "",
		counted + "removed {\nfrom = null_resource.a\nlifecycle { destroy = false }\n}": "null_resource.a cannot be removed",
		moved("a_b.c", "a_b.d") + "\n" + moved("a_b.c", "a_b.e"):                        "main.tf:6:8: a_b.c moves both to a_b.d and to a_b.e",
		ignoring("[1, 2]", "[0]"):                                                       "ignoring triggers_replace.0 is not supported",
		ignoring("{ a = { b = 1 } }", ".a.b"):                                           "ignoring triggers_replace.a.b is not supported",
		ignoring(`{ "a.b" = 1 }`, `["a.b"]`):                                            "",
	} {
		_, err := evaluate(t, adopt, "main.tf", text)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\nwant %q, got: %v", text, want, err)
		}
	}
}

func TestNoArgumentIsPassedOverInSilence(t *testing.T) {
	const child = "variable \"old\" {\ndefault = 1\ndeprecated = \"use new\"\n}\noutput \"old\" {\nvalue = 1\ndeprecated = \"read new\"\n}"
	const call = "module \"m\" {\nsource = \"./child\"\n%s\n}\n"
	const connected = "resource \"null_resource\" \"a\" {\nconnection {\nhost = \"h\"\nscript_path = %s\n}\n}"
	const importing = "provider \"a\" { alias = \"west\" }\nresource \"a_b\" \"c\" {}\nimport {\nto = a_b.c\nid = 1\nprovider = %s\n}"
	for text, want := range map[string]string{
		fmt.Sprintf(call, ""):                                 "",
		fmt.Sprintf(call, "old = 2"):                          "main.tf:3:7: var.old is deprecated: use new",
		fmt.Sprintf(call, "") + "locals { a = module.m.old }": "main.tf:5:14: output.old is deprecated: read new",
		fmt.Sprintf(connected, `"/opt/run.sh"`):               "main.tf:4:15: script_path has no effect",
		fmt.Sprintf(connected, "null"):                        "",
		fmt.Sprintf(importing, "a"):                           "",
		fmt.Sprintf(importing, "a.west"):                      "a_b.c has another provider than this import names",
		"resource \"terraform_data\" \"a\" {}\nresource \"a_b\" \"c\" {\nlifecycle { replace_triggered_by = [terraform_data.a.inptu] }\n}": "did you mean input?",
		"import {\nto = \"a_b.c\"\nid = 1\n}":                                                 "to must be the address of a resource",
		"import {\nto = upper(\"a\")[1 + 1]\nid = 1\n}":                                       "to must be the address of a resource",
		"removed {\nfrom = a_b.c[0]\nlifecycle { destroy = false }\n}":                        "main.tf:2:8: a removed block names a whole block",
		"resource \"a_b\" \"c\" {}\nremoved {\nfrom = a_b.c\nlifecycle { destroy = true }\n}": "a_b.c cannot be removed",
	} {
		program, err := evaluate(t, adopt, "main.tf", text, "child/main.tf", child)
		if err == nil && len(program.Warnings) > 0 {
			err = program.Warnings[0]
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s\nwant %q, got: %v", text, want, err)
		}
	}
}

func TestAProjectKeepsItsProvidersVersions(t *testing.T) {
	const lock = "provider \"registry.terraform.io/hashicorp/aws\" {\nversion = \"4.67.0\"\nhashes = []\n}"
	for constraint, want := range map[string]string{">= 4": ">= 4, 4.67.0", ">= 5": ">= 5"} {
		text := "terraform {\nrequired_providers { aws = \"" + constraint + "\" }\n}\nresource \"aws_x\" \"a\" {}"
		program, err := evaluate(t, adopt, "main.tf", text, ".terraform.lock.hcl", lock)
		if err != nil {
			t.Fatal(err)
		}
		if got := program.Providers[0].Version; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatGrowsWithoutEndIsRefused(t *testing.T) {
	need.Full(t) // it fills the limits
	doubling := "locals {\nl0 = \"x\"\n" + lines(60, func(i int) string { return fmt.Sprintf("l%d = [local.l%d, local.l%[2]d]", i+1, i) }) + "}"
	chain := "locals {\n" + lines(30_000, func(i int) string { return fmt.Sprintf("l%d = local.l%d", i, i+1) }) + "l30000 = 1\n}"
	for text, want := range map[string]string{
		doubling: "more than a million items",
		`resource "null_resource" "a" { for_each = toset(flatten([for a in range(201) : [for b in range(1000) : "${a}-${b}"]])) }`: "for_each has more than 200000 keys",
		chain: "one after another, which is the limit",
		`locals { a = try([for a in range(1000) : [for b in range(1000) : [for c in range(1000) : c]]], 1) }`: "`for` makes more than a million items",
		`locals { a = setproduct(range(1000), range(1000), range(1000)) }`:                                    "the product has more than a million items",
		"module \"m\" {\nsource = \"./child\"\ncount = 1000\n}":                                               "more than 200000 resources",
	} {
		_, err := evaluate(t, adopt, "main.tf", text, "child/main.tf", `resource "null_resource" "a" { count = 1000 }`)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got: %.600v", want, err)
		}
	}
}

func TestWhatIsWrongInTheScriptIsRefused(t *testing.T) {
	const module = "variable \"size\" { default = 1 }\nresource \"null_resource\" \"a\" { count = 1 }\noutput \"id\" { value = 1 }"
	for script, want := range map[string]string{
		`terraform_module("m", ".", inputs = {"sise": 1})`:           "did you mean size?",
		`terraform_module("m", ".", providers = ["aws"])`:            "providers has a string in it",
		`terraform_module("a/b", ".")`:                               "a name cannot have",
		`terraform_module("m", ".", version = "1")`:                  "has no version",
		adopt + "\n" + adopt:                                         "null_resource.a-0 is declared twice",
		`terraform_module("", ".", var_files = ["a.txt"])`:           "does not end in .tfvars",
		`terraform_module("", ".", var_files = ["a.tfvars"])`:        "a.tfvars",
		`terraform_module("", ".", outputs = True); output("id", 2)`: "the output id is declared twice",
		adopt + "\nm.ids":                                            "did you mean id?",
		adopt + "\nm.resource('null_resource.a')":                    "add a key",
		adopt + "\nm.resource('null_resource.a[1]')":                 "has no instance [1]; it has 1",
		adopt + "\nm.resource('null_resource.b')":                    "did you mean null_resource.a?",
		adopt + "\nm.resource('module.x')":                           "is not the address of a resource",
		`terraform_module("", ".", depends_on = [])`:                 "cannot wait as a whole",
		adopt + "\nm.resource('null_resource.a[0]').connection\n":    "has no connection",
	} {
		_, err := evaluate(t, script, "main.tf", module)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\nwant %s, got: %v", script, want, err)
		}
	}
}

func TestNoErrorShowsASensitiveValue(t *testing.T) {
	const declared = "variable \"word\" {\nsensitive = true\ntype = %s\n%s\n}\n"
	for _, text := range []string{
		fmt.Sprintf(declared, "number", ""),
		fmt.Sprintf(declared, "string", "validation {\ncondition = false\nerror_message = \"not ${var.word}\"\n}"),
		fmt.Sprintf(declared, "string", "") + "locals { n = tonumber(var.word) }",
		fmt.Sprintf(declared, "string", "") + "locals { n = { for i in [1, 2] : var.word => i } }",
	} {
		_, err := evaluate(t, adopt, "main.tf", text, "terraform.tfvars", `word = "swordfish"`)
		if err == nil || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("%s\ngot: %v", text, err)
		}
	}
}

func TestEachResourceGetsItsProvider(t *testing.T) {
	const root = `
provider "aws" { region = "own" }
resource "aws_x" "a" {}
resource "aws_x" "b" { provider = aws.west }
resource "other_x" "c" {}
module "inherits" { source = "./child" }
module "passed" {
  source    = "./child"
  providers = { cloud = aws.west }
}`
	const child = `
terraform {
  required_providers {
    cloud = { source = "hashicorp/aws", version = ">= 6.0" }
  }
}
resource "aws_x" "a" { provider = cloud }`
	const west = "west = provider('hashicorp/aws', alias = 'west', region = 'given')\n"
	for script, want := range map[string]string{
		west + `terraform_module("", ".", providers = [west])`:                          "aws_x.a= aws_x.b=west other_x.c= inherits/aws_x.a= passed/aws_x.a=west",
		west + `terraform_module("m", ".")`:                                             "m/aws_x.a=m m/aws_x.b=west m/other_x.c= m/inherits/aws_x.a=m m/passed/aws_x.a=west",
		west + `terraform_module("", ".", providers = {"aws": west, "aws.west": west})`: "aws_x.a=west aws_x.b=west other_x.c= inherits/aws_x.a=west passed/aws_x.a=west",
	} {
		program, err := evaluate(t, script, "main.tf", root, "child/main.tf", child)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, r := range program.Resources {
			got = append(got, r.Address()+"="+r.Provider.Alias)
			if r.Type == "aws_x" && r.Provider.Version != ">= 6.0" {
				t.Errorf("%s may use the version %q", r.Address(), r.Provider.Version)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\ngot %s", script, got)
		}
	}
}

// drawModule returns blocks that each count, or go over, the outputs of earlier ones.
func drawModule(random *rand.Rand) string {
	text := "variable \"size\" {}\nlocals { b0 = [for i in range(var.size) : \"v${i}\"] }\n"
	const blocks = 5
	for i := 1; i <= blocks; i++ {
		from := fmt.Sprintf("local.b%d", random.IntN(i))
		repeat, value := "count = length("+from+")", from+"[count.index]"
		switch random.IntN(3) {
		case 0:
			repeat, value = "for_each = toset("+from+")", "each.value"
		case 1:
			value = "element(" + from + ", count.index + 1)"
		}
		if random.IntN(2) == 0 {
			text += fmt.Sprintf("resource \"terraform_data\" \"b%d\" {\n%s\ninput = \"${%s}r\"\n}\n", i, repeat, value)
			text += fmt.Sprintf("locals { b%d = [for r in terraform_data.b%[1]d : r.output] }\n", i)
		} else {
			text += fmt.Sprintf("module \"b%d\" {\nsource = \"./child\"\n%s\nname = %s\n}\n", i, repeat, value)
			text += fmt.Sprintf("locals { b%d = flatten([for m in module.b%[1]d : m.names]) }\n", i)
		}
	}
	return text + "output \"all\" { value = [local.b1, local.b2, local.b3, local.b4, local.b5] }\n"
}

// Whether the script knows a value or only an apply does, one apply makes the same things and leaves nothing to do.
func TestWhenAValueIsKnownChangesNothing(t *testing.T) {
	const child = `
variable "name" { type = string }
resource "null_resource" "part" {
  count    = 1 + length(var.name) % 2
  triggers = { name = "${var.name}m${count.index}" }
}
output "names" { value = null_resource.part[*].triggers.name }`
	for seed := range uint64(15) {
		random := rand.New(rand.NewPCG(seed, 0))
		module, size := drawModule(random), random.IntN(3)
		var results []string
		for _, given := range []string{"%d", "len(null_resource('first').id) * 0 + %d"} {
			script := fmt.Sprintf(`output("all", terraform_module("m", ".", inputs = {"size": `+given+`}).all)`, size)
			program, err := evaluate(t, script, "main.tf", module, "child/main.tf", child)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			results = append(results, applyOnce(t, program))
		}
		if results[0] != results[1] {
			t.Errorf("seed %d:\n%s\nknown: %s\ndeferred: %s", seed, module, results[0], results[1])
		}
	}
}

// applyOnce returns the outputs, and the addresses under the module m.
func applyOnce(t *testing.T, program *runtime.Program) string {
	t.Helper()
	store := state.NewMemory()
	result, err := runtime.Apply(t.Context(), program, store, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	again, err := runtime.MakePlan(t.Context(), program, store, runtime.Options{})
	if err != nil || !again.Empty() {
		t.Fatalf("the next plan is not empty: %v", err)
	}
	destroy, err := runtime.MakePlan(t.Context(), program, store, runtime.Options{Destroy: true})
	if err != nil {
		t.Fatal(err)
	}
	var addresses []string
	for _, change := range destroy.Changes {
		if strings.HasPrefix(change.Address, "m/") {
			addresses = append(addresses, change.Address)
		}
	}
	slices.Sort(addresses)
	return fmt.Sprint(result.Outputs[0].Value, addresses)
}

func TestElementReadsOneInstanceAndWrapsAround(t *testing.T) {
	const module = `
resource "terraform_data" "a" {
  count = 2
  input = "a${count.index}"
}
resource "terraform_data" "b" {
  count = 3
  input = element(terraform_data.a[*].output, count.index)
}
output "all" { value = [terraform_data.b[*].output, try(element(terraform_data.a[0].output, 0), "no list")] }`
	program, err := evaluate(t, `output("all", terraform_module("", ".").all)`, "main.tf", module)
	if err != nil {
		t.Fatal(err)
	}
	if got := applyOnce(t, program); got != `[["a0", "a1", "a0"], "no list"] []` {
		t.Errorf("got %s", got)
	}
	graph, err := runtime.MakeGraph(program)
	if err != nil {
		t.Fatal(err)
	}
	if waits := graph.WaitsFor("null_resource.b-1"); len(waits) != 1 {
		t.Errorf("b[1] waits for %v", waits)
	}
}

func TestWhatIsNoRemoteStateIsRefused(t *testing.T) {
	for given, want := range map[string]string{
		`"swordfish"`:      "no Terraform state of version 4",
		`'{"version": 3}'`: "no Terraform state of version 4",
		`'{"version": 4, "outputs": {"b": {"type": "number", "value": "swordfish"}}}'`: "the output b is damaged",
		"[]":   "must be outputs(...), a dict or a string",
		"None": "must be outputs(...), a dict or a string",
	} {
		_, err := evaluate(t, `terraform_module("m", ".", remote_states = {"a": `+given+`})`, "main.tf", `data "terraform_remote_state" "a" {}`)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("%s\nwant %s, got: %v", given, want, err)
		}
	}
}
