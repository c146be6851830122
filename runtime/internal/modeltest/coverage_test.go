package modeltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// coverage counts how often each feature, refusal and excuse came up.
type coverage map[string]int

func (c coverage) saw(name string) { c[name]++ }

// excused counts an exception to a promise. It returns true, for use in a condition.
func (c coverage) excused(reason string) bool {
	c.saw("excused: " + reason)
	return true
}

func (c coverage) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(&text, "%8d  %s\n", c[name], name)
	}
	return text.String()
}

// itemFeatures counts only the items that a command's plan has an entry for.
var itemFeatures = map[string]func(*layout, *item) bool{
	"a box":                        func(_ *layout, it *item) bool { return it.kind == box },
	"a null resource":              func(_ *layout, it *item) bool { return it.kind == null },
	"an instance":                  func(_ *layout, it *item) bool { return it.kind == instance },
	"a data source":                func(_ *layout, it *item) bool { return it.kind == data },
	"in a module":                  func(_ *layout, it *item) bool { return it.module != 0 },
	"in a nested module":           func(l *layout, it *item) bool { return l.around(it.id).size() > 1 },
	"a late module":                func(_ *layout, it *item) bool { return it.late },
	"a chain of three late ones":   func(l *layout, it *item) bool { return it.late && (l.must[it.id]&l.where(isLate)).size() >= 2 },
	"a module's task on another's": func(l *layout, it *item) bool { return it.kind == task && it.module != l.byID[it.owner].module },
	"a member of a group": func(l *layout, it *item) bool {
		return it.kind == task && l.may[it.id].has(it.id) && l.inGroups().has(it.owner)
	},
	"a provider of its own":      func(_ *layout, it *item) bool { return it.provider != 0 },
	"depends_on":                 func(_ *layout, it *item) bool { return len(it.dependsOn) > 0 },
	"create_before_destroy":      func(_ *layout, it *item) bool { return it.createFirst },
	"prevent_destroy":            func(_ *layout, it *item) bool { return it.guarded },
	"ignore_changes":             func(_ *layout, it *item) bool { return it.ignoresImage },
	"import_id":                  func(_ *layout, it *item) bool { return it.imports },
	"claims":                     func(_ *layout, it *item) bool { return it.claim != 0 },
	"run once":                   func(_ *layout, it *item) bool { return it.policy == "once" },
	"run always":                 func(_ *layout, it *item) bool { return it.policy == "always" },
	"a task in triggers":         func(_ *layout, it *item) bool { return len(it.after) > 0 },
	"a task on another machine":  func(_ *layout, it *item) bool { return it.on != 0 },
	"a rollout":                  func(_ *layout, it *item) bool { return it.rollout != 0 },
	"a watcher in a rollout":     func(_ *layout, it *item) bool { return isWatcher(it) && it.rollout != 0 },
	"a watcher in a late module": func(l *layout, it *item) bool { return isWatcher(it) && l.around(it.id)&l.where(isLate) != 0 },
	"a local file":               func(_ *layout, it *item) bool { return it.source != 0 },
}

func isLate(it *item) bool { return it.late }

var commandFeatures = map[string]func(*outcome) bool{
	"--target":               func(o *outcome) bool { return o.command.target != 0 && !o.command.destroy },
	"--exclude":              func(o *outcome) bool { return o.command.exclude != 0 && !o.command.destroy },
	"--limit":                func(o *outcome) bool { return o.flags.Limit != "" },
	"--only":                 func(o *outcome) bool { return o.command.limit.only != 0 },
	"--skip":                 func(o *outcome) bool { return o.command.limit.skip != 0 },
	"--replace":              func(o *outcome) bool { return o.command.replace != 0 },
	"destroy --target":       func(o *outcome) bool { return o.command.target != 0 && o.command.destroy },
	"destroy --exclude":      func(o *outcome) bool { return o.command.exclude != 0 && o.command.destroy },
	"a saved plan":           func(o *outcome) bool { return o.command.saved },
	"a kill":                 func(o *outcome) bool { return o.killed },
	"concurrency":            func(o *outcome) bool { return o.yields },
	"an approved follow-up":  func(o *outcome) bool { return len(o.approved) > 1 },
	"a declined follow-up":   func(o *outcome) bool { return len(o.declined) > 0 },
	"three rounds or more":   func(o *outcome) bool { return len(o.rounds) >= 3 },
	"a deferred provider":    func(o *outcome) bool { return o.deferred()&o.layout.where(hasOwnProvider) != 0 },
	"a tunnel":               func(o *outcome) bool { return o.tunnelled.Load() },
	"a move":                 func(o *outcome) bool { return len(o.moved) > 0 && itemsIn(o.rounds, runtime.Rename) != 0 },
	"a spared replacement":   func(o *outcome) bool { return itemsIn(o.rounds, runtime.Replace)&o.reportedAs(runtime.Unchanged) != 0 },
	"a may run that did not": func(o *outcome) bool { return itemsIn(o.rounds, runtime.MayRun)&o.reportedAs(runtime.Unchanged) != 0 },
}

func hasOwnProvider(it *item) bool { return it.provider != 0 }

// required lists what else some seed must come to, beside the features above.
var required = []string{
	"command: a machine is lost",
	"effect: create", "effect: update", "effect: delete", "effect: run", "effect: undo", "effect: upload", "effect: download",
	"failed: create", "failed: update", "failed: delete", "failed: run", "failed: undo",
	"effect: react", "effect: rescue", "effect: always", "failed: react", "failed: always",
	"checked: a notified step that an earlier command owed",
	"checked: a notified step that a kill left owed",
	"checked: a watcher that an earlier command owed",
	"checked: a watcher that is spared",
	"checked: a change of prevent_destroy",
	"checked: a create-first replacement",
	"checked: a data source that is put off",
	"checked: a file that the run wrote",
	"checked: a forced rerun of a once task",
	"checked: a removal beside what is left out",
	"checked: a replacement for a value that it reads",
	"checked: a rollout takes a member out",
	"checked: what waits for something that a limit passes over is done",
	"result: a limit holds back what needs an unrecorded value",
	"checked: a run under a deferred entry",
	"checked: a successor's input is made first",
	"checked: destroy steps in reverse order",
	"checked: nothing is left in the end",
	"checked: what a failure holds back",
	"refused: a cycle", "refused: a double claim", "refused: prevent_destroy", "refused: a stale saved plan",
	"result: a rollout spares a member",
	"result: work is left over",
}

func (o *outcome) countFeatures() {
	o.saw("commands")
	if o.result == nil {
		return
	}
	for i := range (itemsIn(o.rounds) & o.layout.declared).all() {
		for name, has := range itemFeatures {
			if has(o.layout, o.layout.byID[i]) {
				o.saw("planned: " + name)
			}
		}
	}
	for name, has := range commandFeatures {
		if has(o) {
			o.saw("command: " + name)
		}
	}
	for _, e := range o.journal {
		if e.failed {
			o.saw("failed: " + string(e.op))
		} else if e.op != reported {
			o.saw("effect: " + string(e.op))
		}
	}
}

// missing returns what never came up.
func (c coverage) missing() []string {
	names := slices.Clone(required)
	for name := range itemFeatures {
		names = append(names, "planned: "+name)
	}
	for name := range commandFeatures {
		names = append(names, "command: "+name)
	}
	slices.Sort(names)
	return only(names, func(name string) bool { return c[name] == 0 })
}
