package modeltest

import (
	"fmt"
	"slices"
)

// A layout is a script as it is written: only what can be declared, and only the references that reach.
type layout struct {
	script
	order    []*item // a module comes before what is in it
	byID     [maxID + 1]*item
	declared set
	// members holds all that a module declares, at any depth, and a resource's tasks.
	members relation
	waits
}

func layOut(s script) *layout {
	l := &layout{script: s}
	l.place(0)
	l.waits = l.findWaits(0)
	return l
}

func (l *layout) place(scope id) {
	for _, it := range l.items {
		if it.module != scope || it.kind == task && !l.inScope(it.owner, scope) {
			continue
		}
		l.trim(&it)
		l.order = append(l.order, &it)
		l.byID[it.id] = &it
		l.declared |= setOf(it.id)
		for around := range l.around(it.id).all() {
			l.members[around] |= setOf(it.id)
		}
		if it.kind == task {
			l.members[it.owner] |= setOf(it.id)
		}
		if it.kind == module {
			l.place(it.id)
		}
	}
}

// trim drops an item's references to what is not declared before it, or is out of its reach.
func (l *layout) trim(it *item) {
	scopes := setOf(it.module) | l.around(it.module)
	reaches := func(r ref) bool {
		if r.attribute == input {
			return scopes.has(r.to) && l.byID[r.to].late
		}
		return l.declared.has(r.to) && !isWatcher(l.byID[r.to]) // which may never have run
	}
	it.forcing = only(it.forcing, reaches)
	it.links = only(it.links, reaches)
	it.after = only(it.after, func(i id) bool { return l.inScope(i, it.module) })
	it.dependsOn = only(it.dependsOn, func(i id) bool { return l.declared.has(i) && !scopes.has(i) })
	it.watch = only(it.watch, func(i id) bool { return l.inScope(i, it.module) && !it.kept })
	if isWatcher(it) {
		it.policy, it.downloads = "", false
		it.image, it.forcing, it.after = 0, nil, nil
	}
	if it.config == 0 {
		it.reaction = 0
	}
	if it.imports {
		it.forcing = nil
	}
	if it.kind == module && !it.late {
		it.links = nil
	}
	if !l.declared.has(it.on) || it.on == it.owner {
		it.on = 0
	}
	if !l.declared.has(it.provider) {
		it.provider = 0
	}
	// It waits for the task that writes its file, and so cannot use the file of a later one.
	if l.declared.has(it.source) {
		it.dependsOn = with(it.dependsOn, it.source)
	} else if it.source != it.id && l.index(it.source) >= 0 {
		it.source = 0
	}
	for n, target := range it.dependsOn {
		if through := l.between(target, it.module); len(through) > 0 {
			it.dependsOn[n] = through[len(through)-1]
		}
	}
}

func isWatcher(it *item) bool { return len(it.watch) > 0 }

// around returns the modules that an item is declared in.
func (l *layout) around(i id) set {
	var modules set
	for it := l.byID[i]; it != nil; it = l.byID[it.module] {
		modules |= setOf(it.module)
	}
	return modules
}

// between returns the modules that must export an item for scope to read it, the innermost first.
func (l *layout) between(i, scope id) []id {
	var modules []id
	scopes := setOf(scope) | l.around(scope)
	for m := l.byID[i].module; m != 0 && !scopes.has(m); m = l.byID[m].module {
		modules = append(modules, m)
	}
	return modules
}

func (l *layout) inScope(i, scope id) bool {
	return l.declared.has(i) && len(l.between(i, scope)) == 0
}

func (l *layout) where(matches func(*item) bool) set {
	var found set
	for _, it := range l.order {
		if matches(it) {
			found |= setOf(it.id)
		}
	}
	return found
}

func (l *layout) ofKind(k kind) set { return l.where(func(it *item) bool { return it.kind == k }) }

func (l *layout) address(i id) string {
	it := l.byID[i]
	if it.kind == task {
		return l.address(it.owner) + ":" + it.name()
	}
	prefix := ""
	if it.module != 0 {
		prefix = l.address(it.module) + "/"
	}
	if it.kind == module {
		return prefix + it.name()
	}
	return prefix + string(it.kind) + "." + it.name()
}

// covered returns the declared items that an item's address stands for on the command line.
func (l *layout) covered(i id) set { return setOf(i) | l.members[i] }

// tasksBefore returns the tasks that are declared on a task's resource before it.
func (l *layout) tasksBefore(it *item) set {
	var before set
	for _, other := range l.order[:slices.Index(l.order, it)] {
		if other.owner == it.owner {
			before |= setOf(other.id)
		}
	}
	return before
}

// hostRef returns what a task reads to reach the machine that it is on.
func (l *layout) hostRef(it *item) ref {
	if l.byID[it.on].kind == box {
		return ref{to: it.on, attribute: ip}
	}
	return ref{to: it.on, attribute: host}
}

// refs returns all that an item reads.
func (l *layout) refs(it *item) []ref {
	all := slices.Concat(it.forcing, it.links)
	if it.on != 0 {
		all = append(all, l.hostRef(it))
	}
	return all
}

// readBy returns all that the given items read.
func (l *layout) readBy(readers set) set {
	var read set
	for i := range (readers & l.declared).all() {
		for _, r := range l.refs(l.byID[i]) {
			read |= setOf(r.to)
		}
	}
	return read
}

// namedBy returns the given items, and all that their declarations name.
func (l *layout) namedBy(items set) set {
	named := items | l.readBy(items)
	for i := range items.all() {
		named |= setOf(l.byID[i].owner) | setOf(l.byID[i].dependsOn...)
	}
	return named
}

// tasksReadBy returns the tasks whose stdout an output reads, or one of the given items.
func (l *layout) tasksReadBy(readers set) set {
	return l.where(func(it *item) bool { return it.kept }) | l.readBy(readers)&l.ofKind(task)
}

// fixedHost returns the host of a resource that is no box.
func fixedHost(it *item) string {
	if it.kind == instance {
		return fmt.Sprintf("host%d", it.id)
	}
	return fmt.Sprintf("shared%d", it.sharedHost)
}
