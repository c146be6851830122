package engine

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/hostpattern"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/program"
)

// limit is what --limit, --only and --skip choose. They pull nothing in and push nothing out: what
// they pass over counts as state has it.
type limit struct {
	// resources holds those that --limit chooses, which without it are all that are declared.
	resources  map[address.Address]bool
	only, skip []func(name string) bool
	// unmatched warns of what was to be spared, and so far matches nothing. A late module may yet declare it.
	unmatched []*diag.Diagnostic
}

func (o Options) limits() bool { return o.Limit != "" || len(o.Only)+len(o.Skip) > 0 }

// limitFlags names those of the three flags that are given.
func (o Options) limitFlags() string {
	var flags []string
	for flag, isGiven := range map[string]bool{"--limit": o.Limit != "", "--only": len(o.Only) > 0, "--skip": len(o.Skip) > 0} {
		if isGiven {
			flags = append(flags, flag)
		}
	}
	slices.Sort(flags)
	return strings.Join(flags, " or ")
}

// chooses reports whether all the flags take in an address that was declared in module.
func (s *session) chooses(addr, module address.Address) bool {
	return s.options.chooses(addr, module) && (s.limit == nil || s.limit.chooses(addr))
}

func (l *limit) chooses(addr address.Address) bool {
	resource, task, isTask := addr.CutTask()
	return l.resources[resource] && (!isTask || l.choosesTask(task))
}

// choosesMachine reports whether exec runs on a resource. With globs of tasks, one must be chosen on it. l may be nil.
func (l *limit) choosesMachine(n *resourceNode) bool {
	if l == nil {
		return true
	}
	isChosen := func(task *taskNode) bool { return task.Spec.Name != program.FactsTask && l.choosesTask(task.Spec.Name) }
	return l.chooses(n.Address) && (len(l.only)+len(l.skip) == 0 || slices.ContainsFunc(n.tasks, isChosen))
}

func (l *limit) choosesTask(name string) bool {
	matches := func(glob func(string) bool) bool { return glob(name) }
	// Facts are only read, and any task may need them.
	return name == program.FactsTask || (len(l.only) == 0 || slices.ContainsFunc(l.only, matches)) && !slices.ContainsFunc(l.skip, matches)
}

// findLimit works out what the flags choose in a graph. It refuses a pattern that matches nothing, unless
// a late module may yet declare what it names.
func findLimit(s *session, g *graph.Graph) (*limit, error) {
	if !s.options.limits() {
		return nil, nil
	}
	if s.options.Destroy {
		return nil, &diag.Diagnostic{Summary: s.options.limitFlags() + " cannot choose what to destroy", Hint: "use --target or --exclude"}
	}
	l := &limit{resources: map[address.Address]bool{}}
	resources, err := l.findResources(g, cmp.Or(s.options.Limit, hostpattern.All), s.options.Limit == "")
	if err != nil {
		return nil, err
	}
	for _, n := range resources {
		l.resources[n.Address] = true
	}
	var onlyErr, skipErr error
	l.only, onlyErr = l.taskGlobs(s, g, "--only", s.options.Only, resources)
	l.skip, skipErr = l.taskGlobs(s, g, "--skip", s.options.Skip, g.Resources)
	return l, errors.Join(onlyErr, skipErr)
}

func (l *limit) findResources(g *graph.Graph, pattern string, mayBeEmpty bool) (chosen []*graph.Resource, err error) {
	resources := slices.DeleteFunc(slices.Clone(g.Resources), func(n *graph.Resource) bool { return n.Spec.Data })
	fleet := fleetOf(g, resources)
	members, err := fleet.Select(pattern)
	missing, namesNothing := errors.AsType[*hostpattern.NoMatchError](err)
	switch {
	case len(g.Late) > 0 && namesNothing && missing.Spares:
		l.noteUnmatched("--limit: !"+missing.Term, diag.DidYouMean(missing.Term, fleet.Names()))
	case len(g.Late) > 0 && (namesNothing || err == nil):
	case namesNothing:
		return nil, &diag.Diagnostic{Summary: "--limit: " + err.Error(), Hint: missingHostHint(g, fleet, missing.Term)}
	case err != nil:
		return nil, &diag.Diagnostic{Summary: "--limit: " + err.Error(), Hint: hint.Of(err)}
	case len(members) == 0 && !mayBeEmpty:
		return nil, &diag.Diagnostic{Summary: "--limit " + pattern + " matches no host", Hint: "a:b is either, a:&b is both, and a:!b is the first without the second"}
	}
	for _, member := range members {
		chosen = append(chosen, resources[member])
	}
	return chosen, nil
}

func (l *limit) noteUnmatched(what, near string) {
	l.unmatched = append(l.unmatched, &diag.Diagnostic{
		Summary: what + " leaves nothing out so far; only a late module could still declare it",
		Hint:    cmp.Or(near, "if it is misspelt, what it was to spare is in this plan"),
	})
}

// warnOfUnmatched speaks before the plan is approved, since the error would come only after the work.
func warnOfUnmatched(s *session) {
	if s.limit == nil || s.hasActed {
		return
	}
	for _, warning := range s.limit.unmatched {
		s.report.Warn(warning)
	}
}

func missingHostHint(g *graph.Graph, fleet *hostpattern.Fleet, term string) string {
	if n, isAddress := g.Find(address.Address(term)).(*graph.Resource); isAddress {
		return "it takes names, not addresses: write " + cmp.Or(n.Spec.HostName, n.Spec.Name)
	}
	return cmp.Or(diag.DidYouMean(term, fleet.Names()), "name resources, or groups of inventory(...) and host_group(...); what has left the script is removed by an apply without --limit")
}

// fleetOf makes one group of those that share a name. The group "all" has every resource.
func fleetOf(g *graph.Graph, resources []*graph.Resource) *hostpattern.Fleet {
	everything := program.HostGroup{Name: hostpattern.All}
	indexOf := make(map[*program.Resource]int, len(resources))
	for i, n := range resources {
		indexOf[n.Spec] = i
		everything.Members = append(everything.Members, n.Spec)
	}
	fleet := &hostpattern.Fleet{}
	placeOf := map[string]int{}
	isListed := map[[2]int]bool{}
	for _, group := range append(slices.Clip(g.HostGroups), everything) {
		place, isKnown := placeOf[group.Name]
		if !isKnown {
			place = len(fleet.Groups)
			placeOf[group.Name] = place
			fleet.Groups = append(fleet.Groups, hostpattern.Group{Name: group.Name})
		}
		for _, member := range group.Members {
			if i, isDeclared := indexOf[member]; isDeclared && !isListed[[2]int{place, i}] {
				isListed[[2]int{place, i}] = true
				fleet.Groups[place].Members = append(fleet.Groups[place].Members, i)
			}
		}
	}
	for _, n := range resources {
		name := n.Spec.HostName
		// A security group "web" must not hide the group of hosts that it is named after.
		if _, isGroup := placeOf[n.Spec.Name]; name == "" && !isGroup {
			name = n.Spec.Name
		}
		fleet.Hosts = append(fleet.Hosts, name)
	}
	return fleet
}

// taskGlobs refuses a glob that matches no task of the resources, declared or recorded.
func (l *limit) taskGlobs(s *session, g *graph.Graph, flag string, globs []string, resources []*graph.Resource) (matchers []func(string) bool, err error) {
	if len(globs) == 0 {
		return nil, nil
	}
	var names []string
	for _, n := range resources {
		for _, task := range n.Tasks {
			names = append(names, task.Spec.Name)
		}
		if life := s.records.Current(n.Address); life != nil {
			names = append(names, life.TaskNames()...)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, glob := range globs {
		matches, err := hostpattern.Glob(glob)
		if err != nil {
			return nil, &diag.Diagnostic{Summary: flag + ": " + err.Error(), Hint: hint.Of(err)}
		}
		switch {
		case slices.ContainsFunc(names, matches), s.matched[flag+glob]:
			s.matched[flag+glob] = true
		case len(g.Late) == 0:
			return nil, noTaskError(flag, glob, names, len(resources) < len(g.Resources) && s.options.Limit != "")
		case flag == "--skip":
			l.noteUnmatched(flag+" "+glob, diag.DidYouMean(glob, names))
		}
		matchers = append(matchers, matches)
	}
	return matchers, nil
}

func noTaskError(flag, glob string, names []string, isLimited bool) error {
	problem := &diag.Diagnostic{Summary: flag + " " + glob + " matches no task"}
	if isLimited {
		problem.Summary += " of what --limit chooses"
	}
	problem.Hint = "give a task's name or a glob, without its resource; for several, repeat the flag"
	if !strings.ContainsAny(glob, ":,") {
		problem.Hint = cmp.Or(diag.DidYouMean(glob, names), problem.Hint)
	}
	return problem
}

// applyLimit passes over the nodes that the limit does not choose.
func applyLimit(r *round) {
	l := r.session.limit
	if l == nil {
		return
	}
	for _, n := range r.resources {
		hasChosenTask := false
		for _, task := range n.tasks {
			if l.chooses(task.Address) {
				hasChosenTask = true
			} else {
				r.passOver(task)
			}
		}
		// A task cannot run without its resource's record, and one with no provider is nothing more.
		isChosen := l.chooses(n.Address) && (len(l.only) == 0 || hasChosenTask && n.Provider == nil)
		if !isChosen && !n.Spec.Data {
			r.passOver(n)
		}
	}
	passOverUnneeded(r)
	holdBackUnrecorded(r)
}

func (r *round) passOver(n node) {
	if own := n.state(); own.isChosen() {
		own.choice = passedOver
		r.leavesOut = true
	}
}

// passOverUnneeded passes over the data sources and providers that nothing chosen needs. State has no
// record of them, so the others are asked as usual.
func passOverUnneeded(r *round) {
	isOnDemand := func(n node) bool {
		_, isProvider := n.(*providerNode)
		resource, isResource := n.(*resourceNode)
		return isProvider || isResource && resource.Spec.Data
	}
	var chosen []dag.Vertex
	for _, n := range r.nodes {
		if _, isOutput := n.(*outputNode); n != nil && !isOutput && !isOnDemand(n) && n.state().isChosen() {
			chosen = append(chosen, n.At().Vertex)
		}
	}
	needed := dag.Reach(chosen, func(v dag.Vertex) (from []dag.Vertex) {
		if n := r.nodeAt(v); n != nil && !n.state().isChosen() {
			return nil
		}
		for _, edge := range r.graph.Declared.Waits(v) {
			from = append(from, edge.From)
		}
		return from
	})
	for _, n := range r.nodes {
		if n != nil && isOnDemand(n) && !needed[n.At().Vertex] {
			r.passOver(n)
		}
	}
}
