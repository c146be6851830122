package modeltest

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// An id names an item for as long as state should take it for the same thing. Zero is none.
type id int

const maxID = 63

// idAt returns the item that an address or a name stands for: 5 for "m2/fake_box.r5_1".
func idAt(address string) id {
	name := address[strings.LastIndexAny(address, "./:")+1:]
	digits, _, _ := strings.Cut(name[1:], "_")
	number, _ := strconv.Atoi(digits)
	return id(number)
}

type set uint64

func setOf(ids ...id) set {
	var s set
	for _, i := range ids {
		s |= 1 << i
	}
	return s &^ 1
}

func (s set) has(i id) bool { return s&(1<<i) != 0 }

func (s set) all() iter.Seq[id] {
	return func(yield func(id) bool) {
		for rest := uint64(s); rest != 0; rest &= rest - 1 {
			if !yield(id(bits.TrailingZeros64(rest))) {
				return
			}
		}
	}
}

func (s set) size() int { return bits.OnesCount64(uint64(s)) }

type kind string

const (
	box      kind = "fake_box"
	null     kind = "null_resource"
	instance kind = "instance"
	data     kind = "data.fake_lookup"
	task     kind = "task"
	module   kind = "module"
	provider kind = "provider"
)

// hasLives reports whether state records such a resource, and tasks can be declared on it.
func (k kind) hasLives() bool { return k == box || k == null || k == instance }

type attribute string

const (
	idAttribute attribute = "id"
	ip          attribute = "ip"    // a box's host, which is new in each life
	host        attribute = "host"  // an instance's
	zone        attribute = "zone"  // unknown until a box exists, and the same in each life
	links       attribute = "links" // a box's argument, read back
	value       attribute = "value" // a data source's
	stdout      attribute = "stdout"
	input       attribute = "input" // of the late module around the reader
)

// A ref reads an attribute of another item.
type ref struct {
	to        id
	attribute attribute
	// computed passes it through an operator, so that it is no longer directly that attribute.
	computed bool
}

// An output says what a task prints or a data source gives.
type output int

const (
	steady   output = iota // changes only with the item's result
	echo                   // changes with its inputs
	volatile               // changes at each run of a task
)

// An item is one declaration. Its slices are shared between scripts, and never changed in place.
type item struct {
	id     id
	kind   kind
	module id
	// renames counts its changes of address, for each of which the script gets a moved(...).
	renames int

	// A change of image or forcing replaces a resource; they are a task's triggers.
	// A change of size or links updates a box; they are in a task's command. The links are also a data
	// source's query, a late module's input and a provider's configuration.
	image, size    int
	forcing, links []ref
	dependsOn      []id
	output         output
	result         int

	// Of a resource:
	provider                                    id
	createFirst, guarded, ignoresImage, imports bool
	claim                                       int
	sharedHost                                  int // where a null resource's tasks run

	// Of a provider: it goes through the first box that it waits for.
	tunnels bool

	// Of a module:
	late bool

	// Of a task:
	owner  id
	on     id   // the machine that it connects to, if not its owner
	after  []id // the tasks in its triggers
	policy string
	// kept gives its stdout an output, so that state has it although the task may never run again.
	kept               bool
	rollout            int // counts from 1
	undos, undoVersion int // its destroy steps
	downloads          bool
	source             id // it uploads the file that this task downloads, or else a file that no step writes
	sourceIsScript     bool

	// Of a task's reactions:
	config int // the version of a file that it writes first, if not zero
	// reaction is the version of a step that a change in that file notifies, if not zero.
	reaction int
	// readOnly is said of its command.
	readOnly, rescues, cleansUp bool
	watch                       []id

	// Of a task in a scenario that prunes: a letter for each thing that it declares.
	things string
	prunes bool
}

func (it *item) name() string {
	letter := "r"
	if it.kind == task || it.kind == module || it.kind == provider {
		letter = string(it.kind[:1])
	}
	if it.renames > 0 {
		return fmt.Sprintf("%s%d_%d", letter, it.id, it.renames)
	}
	return fmt.Sprintf("%s%d", letter, it.id)
}

func fileName(i id) string { return fmt.Sprintf("f%d.txt", i) }

type rollout struct{ batch, maxFailures int }

// A script lists items in the order of their declaration within each module. It may refer to what it
// lacks, so that any item can be taken out; layOut drops such references.
type script struct {
	items    []item
	rollouts [2]rollout
	rules    rules
}

func (s script) clone() script {
	s.items = slices.Clone(s.items)
	return s
}

func (s script) index(i id) int {
	return slices.IndexFunc(s.items, func(it item) bool { return it.id == i })
}

func (s script) without(i id) script {
	s.items = slices.DeleteFunc(slices.Clone(s.items), func(it item) bool { return it.id == i })
	return s
}

// withEach returns a copy in which change has been called on every item.
func (s script) withEach(change func(*item)) script {
	s = s.clone()
	for i := range s.items {
		change(&s.items[i])
	}
	return s
}

func only[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, element := range list {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

func with[T any](list []T, element T) []T { return append(slices.Clip(list), element) }
