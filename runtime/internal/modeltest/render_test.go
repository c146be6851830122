package modeltest

import (
	"fmt"
	"slices"
	"strings"
)

// A renderer writes a layout as Starlark. Every connection logs in as the id of its task's resource,
// which is in no fingerprint, and tells the hosts which life a step belongs to.
type renderer struct {
	*layout
	text    strings.Builder
	indent  string
	exports [maxID + 1][]string
}

func render(l *layout, moved []move) string {
	r := &renderer{layout: l}
	for _, it := range l.order {
		for _, read := range l.refs(it) {
			r.export(read, it.module)
		}
	}
	r.line(`fake = provider("fake")`)
	if l.where(func(it *item) bool { return it.things != "" }) != 0 {
		r.line("%s", thingsLibrary)
	}
	for n, turns := range l.rollouts {
		if l.where(func(it *item) bool { return it.rollout == n+1 }) != 0 {
			r.line("turns%d = rollout(batch = %d, max_failures = %d)", n+1, turns.batch, turns.maxFailures)
		}
	}
	r.scope(0)
	r.addRules()
	for _, m := range moved {
		r.line("moved(%q, %q)", m.from, m.to)
	}
	return r.text.String()
}

func (r *renderer) line(format string, arguments ...any) {
	r.text.WriteString(r.indent + fmt.Sprintf(format, arguments...) + "\n")
}

func variable(i id) string { return fmt.Sprintf("v%d", i) }

func (read ref) field() string { return fmt.Sprintf("%s%d", read.attribute, read.to) }

func (r *renderer) export(read ref, scope id) {
	for _, m := range r.between(read.to, scope) {
		entry := fmt.Sprintf("%q: %s", read.field(), r.path(read, m))
		if !slices.Contains(r.exports[m], entry) {
			r.exports[m] = append(r.exports[m], entry)
		}
	}
}

// path returns how scope spells an attribute.
func (r *renderer) path(read ref, scope id) string {
	if read.attribute == input {
		return read.field()
	}
	if through := r.between(read.to, scope); len(through) > 0 {
		return variable(through[len(through)-1]) + "." + read.field()
	}
	return variable(read.to) + "." + string(read.attribute)
}

// joined returns an expression for the values of refs, with spaces between them. Values that only pass
// through something are put in capitals, so that a box's id in lower case means a direct reference.
func (r *renderer) joined(refs []ref, scope id) string {
	var parts []string
	for _, read := range refs {
		part := r.path(read, scope)
		if read.attribute == links || read.attribute == input {
			part += ".upper()"
		} else if read.computed {
			part += ".strip()"
		}
		parts = append(parts, part)
	}
	switch len(parts) {
	case 0:
		return `""`
	case 1:
		return parts[0]
	}
	return `" ".join([` + strings.Join(parts, ", ") + "])"
}

func (r *renderer) scope(scope id) {
	for _, it := range r.order {
		if it.module != scope {
			continue
		}
		function, arguments := r.call(it)
		if names := r.requirementsOf(it); len(names)+len(it.dependsOn) > 0 {
			for _, target := range it.dependsOn {
				names = append(names, variable(target))
			}
			arguments = append(arguments, "depends_on = ["+strings.Join(names, ", ")+"]")
		}
		r.line("%s = %s(%s)", variable(it.id), function, strings.Join(arguments, ", "))
		if it.kept {
			r.line("output(%q, %s.stdout)", variable(it.id), variable(it.id))
		}
	}
}

func (r *renderer) call(it *item) (function string, arguments []string) {
	name := fmt.Sprintf("%q", it.name())
	cloud := "fake"
	if it.provider != 0 {
		cloud = variable(it.provider)
	}
	switch it.kind {
	case provider:
		return "provider", append([]string{`"fake"`, "alias = " + name, "token = " + r.joined(it.links, 0)}, r.tunnelArguments(it)...)
	case module:
		return "module", append([]string{name}, r.moduleArguments(it)...)
	case task:
		return variable(it.owner) + ".provision", append([]string{name}, r.taskArguments(it)...)
	case data:
		return cloud + ".data.lookup", []string{name, fmt.Sprintf("label = %d", it.id), "query = " + r.joined(it.links, it.module)}
	case box:
		return cloud + ".box", slices.Concat([]string{name}, r.boxArguments(it), lifecycle(it, "image"))
	}
	connection := fmt.Sprintf("connection = lambda self: ssh(%q, user = self.id)", fixedHost(it))
	if it.kind == instance {
		connection = fmt.Sprintf("ssh(%q)", fixedHost(it))
	}
	return string(it.kind), slices.Concat([]string{name, connection}, r.triggers(it), lifecycle(it, "triggers.image"))
}

func (r *renderer) moduleArguments(it *item) []string {
	arguments := []string{fmt.Sprintf("declare%d", it.id)}
	parameter := ""
	if it.late {
		parameter = ref{to: it.id, attribute: input}.field()
		arguments = append(arguments, "late = True", parameter+" = "+r.joined(it.links, it.module))
	}
	r.line("def %s(%s):", arguments[0], parameter)
	outer := r.indent
	r.indent += "    "
	r.scope(it.id)
	r.line("return {%s}", strings.Join(r.exports[it.id], ", "))
	r.indent = outer
	return arguments
}

func (r *renderer) boxArguments(it *item) []string {
	return []string{
		fmt.Sprintf("label = %d, image = %d, size = %d", it.id, it.image, it.size),
		"base = " + r.joined(it.forcing, it.module),
		"links = " + r.joined(it.links, it.module),
		"connection = lambda self: ssh(self.ip, user = self.id)",
	}
}

func (r *renderer) triggers(it *item) []string {
	var entries []string
	if it.image != 0 || it.kind != task {
		entries = append(entries, fmt.Sprintf(`"image": %d`, it.image))
	}
	if len(it.forcing) > 0 || it.kind != task {
		entries = append(entries, `"base": `+r.joined(it.forcing, it.module))
	}
	for other := range setOf(it.after...).all() {
		entries = append(entries, fmt.Sprintf(`"after%d": %s`, other, variable(other)))
	}
	if len(entries) == 0 {
		return nil
	}
	return []string{"triggers = {" + strings.Join(entries, ", ") + "}"}
}

func lifecycle(it *item, imagePath string) []string {
	var entries []string
	if it.createFirst {
		entries = append(entries, `"create_before_destroy": True`)
	}
	if it.guarded {
		entries = append(entries, `"prevent_destroy": True`)
	}
	if it.ignoresImage {
		entries = append(entries, fmt.Sprintf(`"ignore_changes": [%q]`, imagePath))
	}
	if it.imports {
		entries = append(entries, fmt.Sprintf(`"import_id": "x%d"`, it.id))
	}
	if it.claim != 0 {
		entries = append(entries, fmt.Sprintf(`"claims": ["address%d"]`, it.claim))
	}
	if len(entries) == 0 {
		return nil
	}
	return []string{"lifecycle = {" + strings.Join(entries, ", ") + "}"}
}

// commandText returns the start of a task's command, which the values of its links follow.
func commandText(it *item) string {
	return fmt.Sprintf("run t%d size=%d result=%d ", it.id, it.size, it.result)
}

func reactionText(role op, it *item) string {
	return fmt.Sprintf("%s t%d version=%d", role, it.id, it.reaction)
}

func reactionArguments(it *item) []string {
	var arguments []string
	if it.rescues {
		arguments = append(arguments, fmt.Sprintf("rescue = remote_exec(%q)", reactionText(rescue, it)))
	}
	if it.cleansUp {
		arguments = append(arguments, fmt.Sprintf("always = remote_exec(%q, read_only = True)", reactionText(cleanUp, it)))
	}
	var watched []string
	for _, other := range it.watch {
		watched = append(watched, variable(other))
	}
	if len(watched) > 0 {
		arguments = append(arguments, "watch = ["+strings.Join(watched, ", ")+"]")
	}
	return arguments
}

func undoTexts(it *item) []string {
	var texts []string
	for n := range it.undos {
		texts = append(texts, fmt.Sprintf("undo t%d step=%d version=%d", it.id, n, it.undoVersion))
	}
	return texts
}

func (r *renderer) steps(it *item) []string {
	steps := thingSteps(it)
	if it.reaction != 0 {
		steps = append(steps, fmt.Sprintf(`file("c%d", content = "version %d", notify = remote_exec(%q))`, it.id, it.config, reactionText(react, it)))
	} else if it.config != 0 {
		steps = append(steps, fmt.Sprintf(`file("c%d", content = "version %d")`, it.id, it.config))
	}
	if it.downloads {
		steps = append(steps, fmt.Sprintf(`download("t%d", %q)`, it.id, fileName(it.id)))
	}
	if it.source != 0 && it.sourceIsScript {
		steps = append(steps, fmt.Sprintf(`remote_exec(script = %q, args = ["t%d"])`, fileName(it.source), it.id))
	} else if it.source != 0 {
		steps = append(steps, fmt.Sprintf(`file("t%d", source = %q)`, it.id, fileName(it.source)))
	}
	command := fmt.Sprintf("%q", commandText(it))
	if len(it.links) > 0 {
		command += " + " + r.joined(it.links, it.module)
	}
	if it.readOnly {
		command += ", read_only = True"
	}
	steps = append(steps, "remote_exec("+command+")")
	for _, text := range undoTexts(it) {
		steps = append(steps, fmt.Sprintf(`remote_exec(%q, when = "destroy")`, text))
	}
	return steps
}

func (r *renderer) taskArguments(it *item) []string {
	arguments := append([]string{"[" + strings.Join(r.steps(it), ", ") + "]"}, r.triggers(it)...)
	owner := r.byID[it.owner]
	if it.on != 0 {
		arguments = append(arguments, fmt.Sprintf("connection = ssh(%s, user = %s.id)", r.path(r.hostRef(it), it.module), variable(it.owner)))
	} else if owner.kind == instance {
		arguments = append(arguments, fmt.Sprintf("connection = ssh(%q, user = %s.id)", fixedHost(owner), variable(it.owner)))
	}
	if it.policy != "" {
		arguments = append(arguments, fmt.Sprintf("run = %q", it.policy))
	}
	if it.rollout != 0 {
		arguments = append(arguments, fmt.Sprintf("rollout = turns%d", it.rollout))
	}
	if it.prunes {
		arguments = append(arguments, "prune = True")
	}
	return append(arguments, reactionArguments(it)...)
}
