package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["oracle"] = oracleCommand }

// oracleCommand holds starprov to OpenTofu, on the Terraform project in the current folder. It needs `providers`.
// Both take their variables from terraform.tfvars.json.
//
//	oracle init    prepares OpenTofu, and writes a main.star that calls the project
//	oracle plan    compares the two plans, attribute by attribute
//	oracle adopt   has OpenTofu apply, imports its state into a new one, and expects an empty plan and the same outputs
func oracleCommand(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 1, "oracle init|plan|adopt")
	o := oracle{ts}
	switch args[0] {
	case "init":
		o.init()
	case "plan":
		o.comparePlans()
	case "adopt":
		o.adopt()
	default:
		ts.Fatalf("no such oracle command")
	}
}

type oracle struct{ *testscript.TestScript }

// document is a value of JSON.
type document = any

const (
	unknownText = "(known after apply)"
	secretText  = "(secret)"
)

func (o oracle) run(program string, args ...string) { o.Check(o.Exec(program, args...)) }
func (o oracle) tofu(args ...string)                { o.run(o.Getenv("TOFU"), args...) }
func (o oracle) decode(into document)               { o.Check(json.Unmarshal([]byte(o.ReadFile("stdout")), into)) }

func (o oracle) init() {
	// The mirror has the providers under Terraform's registry, and OpenTofu looks under its own.
	mirror := o.Getenv("WORK") + "/.mirror"
	o.Check(os.MkdirAll(mirror, 0o777))
	o.run("cp", "-rsf", o.Getenv("MIRROR")+"/registry.terraform.io/.", mirror+"/registry.opentofu.org")
	o.Setenv("TF_CLI_CONFIG_FILE", os.DevNull)
	o.Setenv("TF_CLI_ARGS", "-no-color")
	o.tofu("init", "-plugin-dir="+mirror)
	const script = `project = terraform_module("", ".", inputs = json.decode(read_file("terraform.tfvars.json")))
[output(name, getattr(project, name)) for name in dir(project) if name not in ("provider", "resource")]
`
	if _, err := os.Stat(o.MkAbs("main.star")); err != nil {
		o.Check(os.WriteFile(o.MkAbs("main.star"), []byte(script), 0o666))
	}
}

func (o oracle) adopt() {
	o.tofu("apply", "-auto-approve")
	o.Check(os.RemoveAll(o.MkAbs(".starprov")))
	o.run("starprov", "state", "import", "terraform.tfstate")
	if changes := o.ourChanges(); len(changes) > 0 {
		o.Fatalf("after the import, the plan has %v", slices.Sorted(maps.Keys(changes)))
	}
	o.run("starprov", "apply", "--yes")
	var ours map[string]document
	o.run("starprov", "output", "--json", "--show-secrets")
	o.decode(&ours)
	var theirs map[string]struct{ Value document }
	o.tofu("output", "-json")
	o.decode(&theirs)
	var found []string
	for name, output := range theirs {
		found = append(found, differences("output "+name, output.Value, ours[name])...)
	}
	o.report(found, fmt.Sprintf("%d outputs agree", len(theirs)))
}

type ourChange struct {
	Address, Action string
	CreateFirst     bool `json:"create_before_destroy"`
	After           document
}

func (o oracle) ourChanges() map[string]ourChange {
	var plan struct{ Changes []ourChange }
	o.run("starprov", "plan", "--json")
	o.decode(&plan)
	changes := map[string]ourChange{}
	for _, change := range plan.Changes {
		changes[change.Address] = change
	}
	return changes
}

type theirChange struct {
	Address, Type   string
	PreviousAddress string `json:"previous_address"`
	Change          struct {
		Actions        []string
		After          document
		AfterUnknown   document `json:"after_unknown"`
		AfterSensitive document `json:"after_sensitive"`
	}
}

// action is the change's action in starprov's words, or "" if there is nothing to do.
func (c theirChange) action() string {
	switch action := strings.Join(c.Change.Actions, ","); {
	case action == "no-op" && c.PreviousAddress != "":
		return "move"
	case action == "no-op":
		return ""
	case action == "delete,create" || action == "create,delete":
		return "replace"
	default:
		return action
	}
}

var (
	moduleStep  = regexp.MustCompile(`\bmodule\.([\w-]+(\[[^\]]*\])?)\.`)
	instanceKey = regexp.MustCompile(`\["?([^\]"]*)"?\]`)
)

// ourAddress follows the manual's table of addresses, for plain keys.
func ourAddress(theirs string) string {
	flat := instanceKey.ReplaceAllString(moduleStep.ReplaceAllString(theirs, "$1/"), "-$1")
	return strings.Replace(flat, "terraform_data.", "null_resource.", 1)
}

func (o oracle) comparePlans() {
	var plan struct {
		Changes []theirChange `json:"resource_changes"`
	}
	o.tofu("plan", "-out=.plan")
	o.tofu("show", "-json", ".plan")
	o.decode(&plan)
	ours := o.ourChanges()
	var found []string
	compared := 0
	for _, theirs := range plan.Changes {
		address := ourAddress(theirs.Address)
		change := ours[address]
		delete(ours, address)
		found = append(found, theirs.differences(change)...)
		if theirs.action() != "" {
			compared++
		}
	}
	for address, change := range ours {
		if !strings.Contains(address, ":") { // OpenTofu's plan shows no provisioner
			found = append(found, fmt.Sprintf("%s: only we %s it", address, change.Action))
		}
	}
	o.report(found, fmt.Sprintf("%d changes agree", compared))
}

func (c theirChange) differences(ours ourChange) []string {
	switch action := c.action(); {
	case action != ours.Action:
		return []string{fmt.Sprintf("%s: OpenTofu's action is %q, and ours %q", c.Address, action, ours.Action)}
	case action == "replace" && ours.CreateFirst != (c.Change.Actions[0] == "create"):
		return []string{fmt.Sprintf("%s: OpenTofu's order is %v, and ours the other", c.Address, c.Change.Actions)}
	case action == "" || action == "move":
		return nil
	}
	after := overlay(overlay(c.Change.After, c.Change.AfterUnknown, unknownText), c.Change.AfterSensitive, secretText)
	fields, _ := after.(map[string]document)
	if c.action() == "read" { // we list only the arguments of what is read later
		keepGiven(after, ours.After)
	}
	if fields != nil && c.Type == "terraform_data" {
		delete(fields, "output") // which is the input
		triggers := fields["triggers_replace"]
		if _, isMap := triggers.(map[string]document); !isMap && triggers != nil {
			triggers = map[string]document{"replace": triggers}
		}
		fields["triggers"] = triggers
		delete(fields, "triggers_replace")
	}
	return differences(c.Address, after, ours.After)
}

// keepGiven removes from theirs what is unknown or empty, and absent from ours.
func keepGiven(theirs, ours document) {
	switch theirs := theirs.(type) {
	case map[string]document:
		given, _ := ours.(map[string]document)
		for key, v := range theirs {
			if given[key] == nil && (v == unknownText || reflect.DeepEqual(v, []document{})) {
				delete(theirs, key)
			}
			keepGiven(v, given[key])
		}
	case []document:
		given, _ := ours.([]document)
		for i := range min(len(theirs), len(given)) {
			keepGiven(theirs[i], given[i])
		}
	}
}

// overlay puts text wherever where, which has the shape of v, is true.
func overlay(v, where document, text string) document {
	switch where := where.(type) {
	case bool:
		if where && (v != nil || text == unknownText) {
			return text
		}
	case []document:
		items, _ := v.([]document)
		for i := range items[:min(len(items), len(where))] {
			items[i] = overlay(items[i], where[i], text)
		}
	case map[string]document:
		fields, isMap := v.(map[string]document)
		for key := range where {
			if isMap {
				fields[key] = overlay(fields[key], where[key], text)
			}
		}
	}
	return v
}

// differences takes a missing attribute for a null one.
func differences(path string, theirs, ours document) (found []string) {
	theirFields, theirsIsMap := theirs.(map[string]document)
	ourFields, oursIsMap := ours.(map[string]document)
	theirItems, _ := theirs.([]document)
	ourItems, _ := ours.([]document)
	switch {
	case theirsIsMap && oursIsMap:
		all := maps.Clone(theirFields)
		maps.Copy(all, ourFields)
		for key := range all {
			found = append(found, differences(path+"."+key, theirFields[key], ourFields[key])...)
		}
	case len(theirItems) > 0 && len(theirItems) == len(ourItems):
		for i := range theirItems {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), theirItems[i], ourItems[i])...)
		}
	case !reflect.DeepEqual(theirs, ours):
		found = append(found, fmt.Sprintf("%s: OpenTofu has %#v, and we %#v", path, theirs, ours))
	}
	return found
}

func (o oracle) report(differences []string, success string) {
	if len(differences) > 0 {
		slices.Sort(differences)
		o.Fatalf("starprov differs from OpenTofu:\n%s", strings.Join(differences, "\n"))
	}
	fmt.Fprintln(o.Stdout(), success)
}
