package terraform

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// project is what all the modules under one terraform_module(...) share.
type project struct {
	loader *config.Loader
	files  *files
	// functions is for all expressions but those that need an apply or a provider.
	functions *hcl.EvalContext
	// eval is the evaluation of the call.
	eval *eval.Evaluation
	// rootPath and workspace are path.root and terraform.workspace.
	rootPath, workspace string
	// rootPrefix is what the addresses of the called module start with.
	rootPrefix string
	// passed holds the providers that the script passed, and defaults those of them that are alone of their source.
	passed, defaults map[config.ProviderKey]*runtime.ProviderConfig
	// pinned holds the versions in a project's .terraform.lock.hcl, by the providers' sources.
	pinned map[string]string
	// imports holds the import blocks, by the keyed addresses of their resources.
	imports map[string]*imported
	// remoteStates holds what the script gives for terraform_remote_state blocks, by their names.
	remoteStates map[string]*remoteState
	types        types
}

// unit is what is declared in one go: by the call itself, or by a block whose count or for_each had to wait.
//
// Instances are made as soon as something refers to them, and their arguments are filled in from a queue.
// So a reference leads round in a circle only through locals, variables, outputs and counts.
type unit struct {
	*project
	into  *eval.Evaluation
	queue []func()
	// shared holds the values that are the same for each instance of a block.
	shared map[sharedKey]term.Node
	// lateStems lists what the keyed addresses of the instances of each late block start with.
	lateStems []string
	// computing lists the cells that are being computed, the outermost first.
	computing []opened
	// failures counts errors, and stop is set by one after which nothing more is done.
	failures int
	stop     error
}

type sharedKey struct {
	scope *scope
	expr  *config.Expr
}

type opened struct {
	cell *cell
	name string
	at   hcl.Range
}

func (p *project) newUnit(into *eval.Evaluation) *unit {
	return &unit{project: p, into: into, shared: map[sharedKey]term.Node{}}
}

func (u *unit) later(work func()) { u.queue = append(u.queue, work) }

// run does start and all that it queues. It has reported its errors, and returns one only if evaluation must stop.
func (u *unit) run(start func()) error {
	defer u.files.recordIn(u.into)()
	start()
	for i := 0; i < len(u.queue) && !u.isStopped(); i++ {
		u.queue[i]()
	}
	u.queue, u.shared = nil, nil
	return u.stop
}

func (u *unit) isStopped() bool {
	if u.stop == nil {
		u.stop = u.into.Engine.Context().Err()
	}
	return u.stop != nil
}

func (u *unit) report(problems ...*runtime.Diagnostic) {
	for _, problem := range problems {
		u.failures++
		if u.stop == nil && !u.into.Engine.Report(problem) {
			u.stop = deferred.Errorf("%v", deferred.ErrReported).Fatal()
		}
	}
}

// fail reports an error, at a place unless it has one.
func (u *unit) fail(at hcl.Range, err error) {
	for _, problem := range runtime.Diagnostics(err) {
		placed := *problem
		if placed.Pos.File == "" {
			placed.Pos = config.Pos(at)
		}
		u.report(&placed)
	}
}

// hasRoom reports whether a limit is kept, and stops everything if it is not.
func (u *unit) hasRoom(at hcl.Range, exceeded error) bool {
	if exceeded != nil && !u.isStopped() {
		u.fail(at, exceeded)
		u.stop = deferred.Errorf("%v", deferred.ErrReported).Fatal()
	}
	return !u.isStopped()
}

// claim takes an address, which two keys or two blocks may come to.
func (u *unit) claim(at hcl.Range, address string) {
	err := u.into.Claim(address, config.Pos(at))
	if problem, ok := errors.AsType[*deferred.Problem](err); ok {
		u.fail(at, problem.Hint("an instance's address is its block's name, a dash and its key, with _ for each of / : * ? [; rename one of the two"))
	}
}

// expandLate declares the instances of a late block in a unit of their own. stem is as in lateStems.
func (p *project) expandLate(ctx context.Context, module *runtime.Module, stem string, expand func(*unit), results func() map[string]*runtime.Expr) (*runtime.Expansion, error) {
	expansion := &runtime.Expansion{}
	late, err := p.eval.RunLate(ctx, module, func(late *eval.Evaluation) error {
		u := p.newUnit(late)
		err := u.run(func() {
			expand(u)
			expansion.Results = results()
		})
		if err == nil && u.failures == 0 {
			u.checkImports(stem)
		}
		return u.stop
	})
	if err != nil {
		return nil, err
	}
	expansion.Declarations, expansion.Sources = late.Declared, late.Sources
	return expansion, nil
}

// cell holds a named value, which is computed when it is first needed.
type cell struct {
	node   term.Node
	isOpen bool
}

// maxOpen bounds a chain of values of which each needs the next, since that is followed on the stack.
const maxOpen = 20_000

// force returns the cell's value.
func (u *unit) force(c *cell, name string, at hcl.Range, compute func() term.Node) term.Node {
	switch {
	case c.node != nil:
		return c.node
	case u.isStopped():
		return term.Failed()
	case c.isOpen:
		u.report(u.cycle(c))
		return term.Failed()
	case len(u.computing) >= maxOpen:
		u.hasRoom(at, fmt.Errorf("more than %d values lead to %s one after another, which is the limit", maxOpen, name))
		return term.Failed()
	}
	c.isOpen = true
	u.computing = append(u.computing, opened{c, name, at})
	c.node = compute()
	u.computing = u.computing[:len(u.computing)-1]
	c.isOpen = false
	return c.node
}

func (u *unit) cycle(c *cell) *runtime.Diagnostic {
	start := len(u.computing) - 1
	for u.computing[start].cell != c {
		start--
	}
	links := u.computing[start:]
	problem := config.Problem(links[0].at, "remove one of these references", "%s needs its own value", links[0].name)
	const mostNotes = 20
	for i, link := range links[:min(len(links), mostNotes)] {
		text := link.name + " needs " + links[(i+1)%len(links)].name
		problem.Notes = append(problem.Notes, runtime.Note{Pos: config.Pos(link.at), Text: text})
	}
	return problem
}
