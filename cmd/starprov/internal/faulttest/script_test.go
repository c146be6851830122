package faulttest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A thing is a resource of the world provider, and a machine. Its size changes in place, while another
// zone replaces it.
type thing struct {
	name, parent string
	size, zone   int
	createFirst  bool
	// commands holds one command for each task.
	commands []string
}

// A design is a script, as data. A thing's parent comes before it.
type design []thing

func randomDesign(random *rand.Rand) (d design) {
	for range 2 + random.IntN(3) {
		d = d.grown(random)
	}
	return d
}

func (d design) grown(random *rand.Rand) design {
	added := thing{name: fmt.Sprintf("t%d", random.Uint32()), createFirst: random.IntN(3) == 0}
	if len(d) > 0 && random.IntN(2) == 0 {
		added.parent = d[random.IntN(len(d))].name
	}
	for range random.IntN(3) {
		added.commands = append(added.commands, "v0")
	}
	return append(slices.Clone(d), added)
}

// edited returns d as someone might change it.
func (d design) edited(random *rand.Rand) design {
	var next design
	for _, t := range d {
		if !slices.ContainsFunc(next, func(kept thing) bool { return kept.name == t.parent }) {
			t.parent = ""
		}
		switch random.IntN(6) {
		case 0:
			continue
		case 1:
			t.size++
		case 2, 3:
			t.zone++
		case 4:
			t.commands = slices.Repeat([]string{"v1"}, random.IntN(3))
		}
		next = append(next, t)
	}
	return next.grown(random)
}

func (d design) script() string {
	var text strings.Builder
	text.WriteString("world = provider('world')\n")
	for _, t := range d {
		parent := "''"
		if t.parent != "" {
			parent = t.parent + ".id"
		}
		fmt.Fprintf(&text, "%s = world.thing(%[1]q, label = %[1]q, size = '%d', zone = '%d', parent = %s, lifecycle = {'create_before_destroy': %s}, connection = lambda self: ssh(self.id))\n",
			t.name, t.size, t.zone, parent, map[bool]string{true: "True", false: "False"}[t.createFirst])
		for i, command := range t.commands {
			fmt.Fprintf(&text, "%s.provision('p%d', [remote_exec('p%[2]d=half'), remote_exec('p%[2]d=%s'), remote_exec('leave=p%[2]d', when = 'destroy')])\n", t.name, i, command)
		}
		fmt.Fprintf(&text, "output(%q, %[1]s.id)\n", t.name)
	}
	return text.String()
}
