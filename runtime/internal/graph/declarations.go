package graph

import (
	"slices"

	"github.com/starprov/starprov/runtime/program"
)

// declarations is all that a program and its expanded late modules declare.
type declarations struct {
	program.Declarations
	// tasksBefore counts, for each late module, the tasks that come before its own.
	tasksBefore map[*program.Module]int
}

// gather lists what late modules declare after the program's own. Only their tasks stand where the
// module was written, since the order of a resource's tasks has a meaning.
func gather(prog *program.Program, expansions Expansions) declarations {
	all := declarations{prog.Declarations, map[*program.Module]int{}}
	// The program's own lists must not be written into.
	all.Providers = slices.Clip(all.Providers)
	all.Resources = slices.Clip(all.Resources)
	all.Modules = slices.Clip(all.Modules)
	all.Outputs = slices.Clip(all.Outputs)
	all.Moves = slices.Clip(all.Moves)
	all.Groups = slices.Clip(all.Groups)
	all.Requirements = slices.Clip(all.Requirements)
	all.Forgotten = slices.Clip(all.Forgotten)
	for i := 0; i < len(all.Modules); i++ {
		more := expansions[all.Modules[i]]
		if more == nil {
			continue
		}
		all.Providers = append(all.Providers, more.Providers...)
		all.Resources = append(all.Resources, more.Resources...)
		all.Modules = append(all.Modules, more.Modules...)
		all.Outputs = append(all.Outputs, more.Outputs...)
		all.Moves = append(all.Moves, more.Moves...)
		all.Groups = append(all.Groups, more.Groups...)
		all.Requirements = append(all.Requirements, more.Requirements...)
		all.Forgotten = append(all.Forgotten, more.Forgotten...)
	}
	all.Tasks = make([]*program.Task, 0, len(prog.Tasks))
	all.addTasks(&prog.Declarations, expansions)
	return all
}

func (all *declarations) addTasks(own *program.Declarations, expansions Expansions) {
	lateBefore := map[*program.Task][]*program.Module{}
	for _, m := range own.Modules {
		if m.Expand != nil {
			lateBefore[m.NextTask] = append(lateBefore[m.NextTask], m)
		}
	}
	addLate := func(next *program.Task) {
		for _, m := range lateBefore[next] {
			all.tasksBefore[m] = len(all.Tasks)
			if more := expansions[m]; more != nil {
				all.addTasks(&more.Declarations, expansions)
			}
		}
	}
	for _, t := range own.Tasks {
		addLate(t)
		all.Tasks = append(all.Tasks, t)
	}
	addLate(nil)
}
