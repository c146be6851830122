package ansiblemod

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/lazyre"
)

// This file refuses the work that Ansible does in its controller, which is never started.

// counterparts says what takes the place of such a module.
var counterparts = map[string]string{
	"ansible.builtin.template":            "use file(destination, content = jinja(...))",
	"ansible.builtin.shell":               "use remote_exec(...)",
	"ansible.builtin.raw":                 "use remote_exec(...)",
	"ansible.builtin.script":              "use remote_exec(script = ...)",
	"ansible.builtin.package":             "use package(...) of @std//packages.star, or the module of the host's own manager, such as apt",
	"ansible.builtin.service":             "use service(...) of @std//systemd.star, or the module systemd or sysvinit",
	"ansible.builtin.fetch":               "use download(...)",
	"ansible.builtin.reboot":              "use reboot()",
	"ansible.builtin.wait_for_connection": "remove it: each step waits for its connection",
	"ansible.builtin.gather_facts":        "use the resource's facts, or the module setup",
	"ansible.builtin.debug":               "use print(...) or output(...)",
	"ansible.builtin.assert":              "use if and fail(...)",
	"ansible.builtin.fail":                "use fail(...)",
	"ansible.builtin.pause":               "use wait_for(...)",
	"ansible.builtin.async_status":        "use wait_for(...)",
	"ansible.builtin.async_wrapper":       "use remote_exec(...)",
	"ansible.posix.synchronize":           "use file(destination, source, delete = True)",
	"community.general.shutdown":          "use remote_exec(...)",
}

var importsUtilities = lazyre.New(`(?m)^\s*(from|import)\s+\S*module_utils`)

func needsController(name, otherwise string) error {
	return hint.With(fmt.Errorf("%s does its work in Ansible's controller, which starprov does not start", name), cmp.Or(counterparts[name], otherwise))
}

// refuseAction refuses a collection's module that has an action plugin, unless that is known to be dispensable.
func refuseAction(name string) error {
	if name == "ansible.posix.patch" {
		return nil
	}
	return needsController(name, "write it as an operation, or use remote_exec(...)")
}

func checkHasCode(name, source string) error {
	hasCode := importsUtilities().MatchString(source)
	switch {
	case counterparts[name] != "" || !hasCode && strings.HasPrefix(name, builtin+"."):
		return needsController(name, "write that in Starlark, with its variables, load(...) and functions")
	case !hasCode:
		return hint.With(fmt.Errorf("%s is not written with Ansible's module_utils, and only such modules can run", name), "use remote_exec(script = ...)")
	}
	return nil
}

// CheckCall refuses the arguments that only the controller would act on. Each is given as text, with "" for any other value.
func (m *Module) CheckCall(given map[string]string) error {
	has := func(name string) bool { _, isGiven := given[name]; return isGiven }
	refuse := func(what, advice string) error {
		return hint.With(fmt.Errorf("%s %s needs Ansible's controller, which starprov does not start", m.Name, what), advice)
	}
	const sendFirst = `send it with file(...) first, and give "remote_src": True`
	isRemote, _ := ParseBool(given["remote_src"])
	switch short := strings.TrimPrefix(m.Name, builtin+"."); {
	case short == "copy" && (!isRemote || has("content")):
		return refuse("of content or of a local file", `use file(...); to copy on the host, give "remote_src": True`)
	case (short == "unarchive" || short == "ansible.posix.patch" || short == "uri" && has("src") || short == "assemble" && has("remote_src")) && !isRemote:
		return refuse("with a local src", sendFirst)
	case short == "unarchive" && has("creates"):
		return refuse(`with "creates"`, "give the step creates = ...")
	case (short == "copy" || short == "unarchive" || short == "assemble") && has("decrypt"):
		return refuse(`with "decrypt"`, "remove it")
	case short == "uri" && given["body_format"] == "form-multipart":
		return refuse("with form-multipart", `use remote_exec(argv = ["curl", "-F", ...])`)
	case short == "dnf" && (has("use_backend") || has("use")):
		return refuse(`with "use_backend"`, "name the module dnf or dnf5")
	}
	return nil
}

// ParseBool reads the words that modules take for true and false.
func ParseBool(text string) (truth, isBool bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "y", "t", "1":
		return true, true
	case "false", "no", "off", "n", "f", "0":
		return false, true
	}
	return false, false
}
