package functions

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/testenv/providertest"
)

// folder is the Files of a folder on disk.
type folder string

func (f folder) Abs(path string) string                { return fsutil.Resolve(string(f), path) }
func (f folder) ReadFile(path string) ([]byte, error)  { return os.ReadFile(f.Abs(path)) }
func (f folder) Stat(path string) (fs.FileInfo, error) { return os.Stat(f.Abs(path)) }
func (f folder) Glob(dir, pattern string) ([]string, error) {
	return Match(os.DirFS(f.Abs(dir)), pattern)
}

func (f folder) write(t *testing.T, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(f.Abs(name)), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(f.Abs(name), []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func (f folder) tofu(t *testing.T, stdin string, arguments ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), providertest.Tofu(t), arguments...)
	command.Dir = string(f)
	command.Env = append(os.Environ(), "HOME="+string(f), "XDG_CONFIG_HOME=", "TF_CLI_CONFIG_FILE="+os.DevNull)
	command.Stdin = strings.NewReader(stdin)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("tofu %s: %v\n%.3000s", arguments[0], err, stderr.String())
	}
	return string(output)
}

// console has OpenTofu print a tuple of expressions, or its type, and returns each item without its white space.
func (f folder) console(t *testing.T, question string, expressions []string) []string {
	t.Helper()
	// The object between items is a mark that shows in both a value and its type.
	const between = "{ between_items = true },\n"
	f.write(t, "main.tf", "resource \"terraform_data\" \"new\" {}\nlocals {\nunknown = terraform_data.new.output\nall = [\n"+
		between+strings.Join(expressions, ",\n"+between)+",\n"+between+"]\n}\n")
	printed := squeeze(f.tofu(t, question+"\n", "console", "-no-color"))
	items := strings.Split(strings.ReplaceAll(printed, "object({between_items:bool,}),", `{"between_items"=true},`), `{"between_items"=true},`)
	if len(items) != len(expressions)+2 {
		t.Fatalf("got %d items for %d expressions: %.2000s", len(items)-2, len(expressions), printed)
	}
	items = items[1 : len(items)-1]
	for i := range items {
		items[i] = strings.TrimSuffix(items[i], ",")
	}
	return items
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// evaluate computes an expression, in which local.unknown is not known.
func evaluate(env Environment, text string) (cty.Value, error) {
	expression, problems := hclsyntax.ParseExpression([]byte(text), "test", hcl.InitialPos)
	if problems.HasErrors() {
		panic(problems)
	}
	scope := Context(env).NewChild()
	scope.Variables = map[string]cty.Value{"local": cty.ObjectVal(map[string]cty.Value{"unknown": cty.DynamicVal})}
	v, problems := expression.Value(scope)
	if problems.HasErrors() {
		return cty.NilVal, problems
	}
	return v, nil
}

// shown is v as the console shows it, but for white space.
func shown(v cty.Value) string {
	of := v.Type()
	switch {
	case !v.IsKnown():
		return "(known after apply)"
	case v.IsMarked():
		return "(sensitive value)"
	case v.IsNull():
		return shownNull(of)
	case of == cty.String && strings.Contains(v.AsString(), "\n"):
		return "<<-EOT" + v.AsString() + "EOT"
	case of == cty.String:
		return strconv.Quote(v.AsString())
	case of == cty.Number:
		return v.AsBigFloat().Text('f', -1)
	case of == cty.Bool:
		return strconv.FormatBool(v.True())
	}
	items := ""
	for key, item := range v.Elements() {
		if isSequence(of) {
			items += shown(item) + ","
		} else {
			items += shown(key) + "=" + shown(item)
		}
	}
	brackets := "{%s}"
	if isSequence(of) {
		brackets = "[%s]"
	}
	if of.IsCollectionType() {
		brackets = "to" + kindOf(of) + "(" + brackets + ")"
	}
	return fmt.Sprintf(brackets, items)
}

func kindOf(of cty.Type) string { return strings.Fields(of.FriendlyName())[0] }

func shownNull(of cty.Type) string {
	switch {
	case of == cty.DynamicPseudoType:
		return "null"
	case of.IsPrimitiveType():
		return "to" + kindOf(of) + "(null)"
	case of.IsCollectionType():
		return "to" + kindOf(of) + "(null) /* of " + of.ElementType().FriendlyName() + " */"
	}
	return "null /* " + of.FriendlyName() + " */"
}

// shownType is a type as the console shows it, but for white space.
func shownType(of cty.Type) string {
	parts := ""
	switch {
	case of.IsCollectionType():
		return kindOf(of) + "(" + shownType(of.ElementType()) + ")"
	case of.IsTupleType():
		for _, item := range of.TupleElementTypes() {
			parts += shownType(item) + ","
		}
		return "tuple([" + parts + "])"
	case of.IsObjectType():
		for _, name := range slices.Sorted(maps.Keys(of.AttributeTypes())) {
			parts += name + ":" + shownType(of.AttributeType(name)) + ","
		}
		return "object({" + parts + "})"
	}
	return of.FriendlyName()
}

// differsOnPurpose matches the calls that the manual lists as differing.
var differsOnPurpose = regexp.MustCompile(strings.Join([]string{
	`^cidrsubnet\(.*(-\d|18446744073709551616)\)+$`, // OpenTofu gives a subnet for some numbers that are out of range
	`^cidrsubnets\((sensitive\()*"0\.0\.0\.0/0`,     // and finds no room at the very first address
	`^matchkeys\(.*local\.unknown`,                  // and takes an unknown key for one that does not match
	`^templatestring\(.*", sensitive\(`,             // and refuses variables that are sensitive as a whole
}, "|"))

// nullProbe asks whether a result is null, unless only we can tell that while it is unknown.
func nullProbe(call string) string {
	name, _, _ := strings.Cut(call, "(")
	if slices.Contains([]string{"strcontains", "cidrcontains", "ephemeralasnull"}, name) {
		return "0"
	}
	return "nonsensitive(" + call + " == null)"
}

// compare fails for each expression for which OpenTofu gives another value, type or mark, or alone
// gives an error or none. It returns the results of those for which both have one.
func compare(t *testing.T, dir folder, expressions []string) map[string]cty.Value {
	t.Helper()
	env := Environment{Files: dir}
	attempts := make([]string, len(expressions))
	for i, text := range expressions {
		attempts[i] = "nonsensitive(can(" + text + "))"
	}
	results := map[string]cty.Value{}
	var valid, probes []string
	for i, can := range dir.console(t, "local.all", attempts) {
		text := expressions[i]
		v, err := evaluate(env, text)
		switch {
		case differsOnPurpose.MatchString(text):
		case can == "false" && err == nil:
			t.Errorf("%s is an error in OpenTofu, and here %#v", text, v)
		case can != "false" && err != nil:
			t.Errorf("%s has a value in OpenTofu, and here: %v", text, err)
		case err == nil:
			results[text] = v
			valid = append(valid, text)
			// The second shows white space and sensitive parts, and the third what is known of an unknown.
			probes = append(probes, fmt.Sprintf("[%[1]s, try(base64encode(nonsensitive(jsonencode(%[1]s))), 0), %[2]s]", text, nullProbe(text)))
		}
	}
	types := dir.console(t, "type(local.all)", valid)
	for i, theirs := range dir.console(t, "local.all", probes) {
		probed, err := evaluate(env, probes[i])
		if err != nil {
			t.Fatal(err)
		}
		if ours := squeeze(shown(probed)); ours != theirs {
			t.Errorf("%s\nOpenTofu: %s\nhere:     %s", valid[i], theirs, ours)
		} else if ours := squeeze(shownType(results[valid[i]].Type())); ours != strings.ReplaceAll(types[i], ",)", ")") {
			t.Errorf("the type of %s\nOpenTofu: %s\nhere:     %s", valid[i], types[i], ours)
		}
	}
	return results
}
