// Package inventory reads Ansible inventories: their hosts, their groups, and each host's variables.
//
// It gives what ansible-inventory gives, or an error at the file's line. It never runs a program.
// Start at [Read].
package inventory

import (
	"cmp"
	"slices"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/hostpattern"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

const (
	all       = hostpattern.All
	ungrouped = "ungrouped"
	// maxHosts is as many as a script may have resources.
	maxHosts = 200_000
)

// Inventory is hosts in groups. Once it has been read, it is safe for concurrent use.
type Inventory struct {
	// Hosts are in the order in which the files first name them.
	Hosts []*Host
	// Fleet has the hosts' names in that order, and every group with all the hosts under it.
	Fleet hostpattern.Fleet

	groups      []*group
	groupByName map[string]*group
	hostByName  map[string]*Host
	// dir is the main script's folder, where lookups of files start.
	dir string
	// environment is the mapping that lookup("env") reads, or nil.
	environment *node

	// mutex is held while a variable's template is evaluated. A file's is not, since it may be given other hosts' variables.
	mutex      sync.Mutex
	groupNames func() *starlark.Dict // what templates see as groups
}

// Host is one host.
type Host struct {
	Name string
	Pos  runtime.Pos

	inventory *Inventory
	index     int
	file      string // the path of the one that first names it
	parents   []*group
	groups    []*group // all that it is under but "all", from the weakest to the strongest
	own       *layer
	// layers holds its variables, the strongest first.
	layers   []*layer
	resolved resolutions
}

type group struct {
	name     string
	pos      runtime.Pos
	hosts    []*Host
	children []*group
	parents  []*group
	own      *layer
	priority int
	// depth is the length of the longest way up to "all".
	depth int
}

// layer is the variables that one place gives.
type layer struct {
	names  []string
	values map[string]*node
	// lock is set for a file that could not be decrypted. It may hold any variable.
	lock *lock
	// isDefault marks a role's defaults, which hostvars does not have.
	isDefault bool
}

func (l *layer) isEmpty() bool { return len(l.names) == 0 && l.lock == nil }

func (l *layer) set(name string, value *node) {
	if l.values == nil {
		l.values = map[string]*node{}
	}
	if l.values[name] == nil {
		l.names = append(l.names, name)
	}
	l.values[name] = value
}

func newInventory() *Inventory {
	inv := &Inventory{groupByName: map[string]*group{}, hostByName: map[string]*Host{}}
	inv.groupNames = sync.OnceValue(inv.groupsForTemplates)
	inv.group(all, runtime.Pos{}).addChild(inv.group(ungrouped, runtime.Pos{}))
	return inv
}

// group returns the group of that name, and adds it if it is new.
func (inv *Inventory) group(name string, pos runtime.Pos) *group {
	g := inv.groupByName[name]
	if g == nil {
		g = &group{name: name, pos: pos, own: &layer{}, priority: 1}
		inv.groupByName[name] = g
		inv.groups = append(inv.groups, g)
	}
	return g
}

func (g *group) addChild(child *group) {
	if !slices.Contains(child.parents, g) {
		g.children = append(g.children, child)
		child.parents = append(child.parents, g)
	}
}

func (g *group) setVariable(name string, value *node) error {
	if name != "ansible_group_priority" {
		g.own.set(name, value)
		return nil
	}
	text, isText := value.constant.(starlark.String)
	number := value.constant
	if isText {
		number = pythonLiteral(string(text))
	}
	if number == nil || starlark.AsInt(number, &g.priority) != nil {
		return deferred.Errorf("ansible_group_priority must be a whole number").At(value.pos).Hint("of two groups at one depth, that with the higher number wins")
	}
	return nil
}

// settle completes the groups once every file has been read.
func (inv *Inventory) settle() error {
	top, rest := inv.groupByName[all], inv.groupByName[ungrouped]
	for _, g := range inv.groups {
		if g != top && len(g.parents) == 0 {
			top.addChild(g)
		}
	}
	if err := inv.measureDepths(); err != nil {
		return err
	}
	isGrouped := func(host *Host) bool {
		return slices.ContainsFunc(host.parents, func(g *group) bool { return g != top && g != rest })
	}
	rest.hosts = slices.DeleteFunc(rest.hosts, isGrouped)
	for _, host := range inv.Hosts {
		inv.Fleet.Hosts = append(inv.Fleet.Hosts, host.Name)
		if !isGrouped(host) && !slices.Contains(host.parents, rest) {
			rest.hosts = append(rest.hosts, host)
		}
	}
	return nil
}

// measureDepths also refuses a group that is under itself.
func (inv *Inventory) measureDepths() error {
	waiting := map[*group]int{}
	var ready []*group
	for _, g := range inv.groups {
		waiting[g] = len(g.parents)
		if len(g.parents) == 0 {
			ready = append(ready, g)
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		delete(waiting, ready[0])
		for _, child := range ready[0].children {
			child.depth = max(child.depth, ready[0].depth+1)
			waiting[child]--
			if waiting[child] == 0 {
				ready = append(ready, child)
			}
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	isWaiting := func(g *group) bool { return waiting[g] > 0 }
	g := inv.groups[slices.IndexFunc(inv.groups, isWaiting)]
	for seen := map[*group]bool{}; !seen[g]; { // going up ends on the cycle
		seen[g] = true
		g = g.parents[slices.IndexFunc(g.parents, isWaiting)]
	}
	parent := g.parents[slices.IndexFunc(g.parents, isWaiting)]
	return deferred.Errorf("the group %s is a child of itself", g.name).At(cmp.Or(g.pos, parent.pos)).Hint("take it out of the children of " + parent.name)
}

// listMembers gives each group the hosts under it, a level at a time, and each host its groups.
func (inv *Inventory) listMembers(engine *deferred.Engine) error {
	listedIn := make([]*group, len(inv.Hosts))
	for _, g := range inv.groups {
		listed := hostpattern.Group{Name: g.name}
		seen := map[*group]bool{g: true}
		for queue := []*group{g}; len(queue) > 0; queue = queue[1:] {
			if err := charge(engine, g.pos, 4*(1+len(queue[0].children))+stepsPerMember*len(queue[0].hosts)); err != nil {
				return err
			}
			for _, host := range queue[0].hosts {
				if listedIn[host.index] != g {
					listedIn[host.index] = g
					listed.Members = append(listed.Members, host.index)
				}
			}
			for _, child := range queue[0].children {
				if !seen[child] {
					seen[child] = true
					queue = append(queue, child)
				}
			}
		}
		inv.Fleet.Groups = append(inv.Fleet.Groups, listed)
		for _, member := range listed.Members {
			if host := inv.Hosts[member]; g.name != all {
				host.groups = append(host.groups, g)
			}
		}
	}
	for _, host := range inv.Hosts {
		slices.SortFunc(host.groups, func(a, b *group) int {
			return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
		})
	}
	return nil
}

// Groups returns the names of the groups that the host is under, sorted, and without "all".
func (h *Host) Groups() []string {
	names := make([]string, len(h.groups))
	for i, g := range h.groups {
		names[i] = g.name
	}
	slices.Sort(names)
	return names
}
