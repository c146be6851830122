package declare

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// lateTasks is what an evaluation remembers to give the tasks of late modules their place.
type lateTasks struct {
	// waiting holds the late modules after which no task has been declared yet.
	waiting []*runtime.Module
	// reachOf holds what each module's function can get at. That is frozen, and many modules may share one.
	reachOf map[*starlark.Function]*functionReach
}

// functionReach is what a function can get at.
type functionReach struct {
	isNamed   bool
	resources []*runtime.Resource
	// watch is its reach again, and says whether it may give a task a watch.
	watch deferred.Reach
}

// placeLateTasks notes where a late module stands among the tasks, and on which resources it may declare some.
func placeLateTasks(e *eval.Evaluation, module *runtime.Module, fn, inputs starlark.Value) {
	late := eval.Local[lateTasks](e)
	late.waiting = append(late.waiting, module)
	own, given := late.reach(fn), deferred.ReachOf(inputs, "provision")
	if !own.isNamed && !given.Named {
		return
	}
	module.Watches = watchableBy(own.watch, deferred.ReachOf(inputs, deferred.WatchKeyword))
	// Modules share the list where they can, which lets the planner take them together.
	module.Provisions = own.resources
	if more := resourcesOf(given.Objects); len(more) > 0 {
		module.Provisions = slices.Concat(own.resources, more)
	}
}

func (l *lateTasks) reach(fn starlark.Value) *functionReach {
	function, isFunction := fn.(*starlark.Function)
	if known := l.reachOf[function]; known != nil {
		return known
	}
	found := deferred.ReachOf(fn, "provision")
	reach := &functionReach{found.Named, resourcesOf(found.Objects), deferred.ReachOf(fn, deferred.WatchKeyword)}
	if isFunction {
		if l.reachOf == nil {
			l.reachOf = map[*starlark.Function]*functionReach{}
		}
		l.reachOf[function] = reach
	}
	return reach
}

func resourcesOf(objects []deferred.Object) []*runtime.Resource {
	found := resourceSet{seen: map[*runtime.Resource]bool{}}
	found.add(objects)
	return found.list
}

// noteTask puts a task after the late modules that were declared before it.
func noteTask(e *eval.Evaluation, task *runtime.Task) {
	late := eval.Local[lateTasks](e)
	for _, module := range late.waiting {
		module.NextTask = task
	}
	late.waiting = nil
}

// resourceSet lists the resources that handles stand for, and those in the results of modules.
type resourceSet struct {
	list []*runtime.Resource
	seen map[*runtime.Resource]bool
}

func (s *resourceSet) add(objects []deferred.Object) {
	for _, object := range objects {
		switch h := object.(type) {
		case *resourceHandle:
			if !s.seen[h.resource] && !h.resource.Data {
				s.seen[h.resource] = true
				s.list = append(s.list, h.resource)
			}
		case *inventoryHandle:
			s.add(deferred.ReachOf(h.groups, "").Objects)
		case *moduleHandle:
			if h.fields != nil {
				s.add(deferred.ReachOf(h.fields, "").Objects)
			}
		}
	}
}
