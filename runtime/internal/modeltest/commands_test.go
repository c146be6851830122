package modeltest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/starlarkapi"
)

// hangLimit ends a command that would never end. A sound one takes milliseconds.
const hangLimit = time.Minute

// A player plays one scenario in a new world.
type player struct {
	*world
	scenario
	ledger   *ledger
	history  history
	moves    moves
	coverage coverage
	outcomes []*outcome

	text    string
	program *runtime.Program
}

// play runs a scenario in a folder, which it may find as an earlier one left it.
func play(ctx context.Context, s scenario, dir string) (*player, error) {
	p := &player{
		world:    &world{dir: dir, store: state.NewMemory(), boxes: map[string]*realBox{}, files: map[id]string{}, configs: map[string]string{}, things: map[thingOnHost]thingState{}},
		scenario: s, ledger: &ledger{stdout: map[id]string{}}, coverage: coverage{},
	}
	for _, c := range s.commands {
		if _, err := p.perform(ctx, c); err != nil {
			return p, err
		}
	}
	return p, p.finish(ctx)
}

// finish lifts every failure and guard. An apply must then succeed, and everything can be removed.
func (p *player) finish(ctx context.Context) error {
	mended := p.last.withEach(func(it *item) { it.guarded = false })
	o, err := p.perform(ctx, command{script: mended})
	if err == nil && o.err != nil && o.layout.where(func(it *item) bool { return it.rollout != 0 }) != 0 {
		o.excused("the end needs the rollouts lifted")
		mended = mended.withEach(func(it *item) { it.rollout = 0 })
		o, err = p.perform(ctx, command{script: mended})
	}
	if err != nil {
		return err
	}
	if o.err != nil {
		o.fail("converges/apply", "with nothing failing, apply ends with: %v", o.err)
		return nil
	}
	last := command{script: mended, destroy: true}
	if p.endsEmpty {
		last = command{}
	}
	o, err = p.perform(ctx, last)
	if err == nil {
		o.checkNothingIsLeft(ctx)
	}
	return err
}

// perform runs a command and checks it. Its error is one of the model itself.
func (p *player) perform(ctx context.Context, c command) (*outcome, error) {
	ctx, end := context.WithTimeout(ctx, hangLimit)
	defer end()
	mortal, kill := context.WithCancel(ctx)
	defer kill()
	o := &outcome{
		process: &process{world: p.world, command: &c, layout: layOut(c.script), yields: p.parallelism > 1, end: kill},
		history: &p.history, coverage: p.coverage,
	}
	p.outcomes = append(p.outcomes, o)
	if err := p.prepare(ctx, o); err != nil {
		return o, err
	}
	if err := p.apply(mortal, o); err != nil {
		return o, err
	}
	stored, err := runtime.Inspect(ctx, p.store, nil)
	if err != nil {
		return o, fmt.Errorf("the command hangs, or leaves a state that cannot be read: %w", err)
	}
	o.after = o.before.after(o.process, stored)
	p.ledger = o.after
	if o.isWhole() && !c.destroy {
		o.nextPlan, o.nextErr = runtime.MakePlan(ctx, p.program, p.store, p.options(o.process))
	}
	o.check(p.prunes)
	return o, ctx.Err()
}

// prepare writes and evaluates the script, and lets happen what is to happen before the command.
func (p *player) prepare(ctx context.Context, o *outcome) error {
	o.moved = p.moves.update(o.layout)
	o.text = render(o.layout, o.moved)
	if o.text != p.text {
		path := filepath.Join(p.dir, "main.star")
		if err := os.WriteFile(path, []byte(o.text), 0o644); err != nil {
			return err
		}
		program, err := starlarkapi.Evaluate(ctx, path, starlarkapi.Options{})
		if err != nil {
			return err
		}
		p.text, p.program = o.text, program
	}
	for _, it := range o.layout.order {
		if _, exists := p.files[it.source]; it.source != 0 && !exists {
			if err := p.writeFile(it.source, "as checked out"); err != nil {
				return err
			}
		}
	}
	if o.command.touch != 0 {
		if err := p.writeFile(o.command.touch, fmt.Sprint("edit ", p.next())); err != nil {
			return err
		}
	}
	p.offerImports(o.layout)
	o.before = p.ledger.clone()
	if l := o.before.current(o.command.lose); l != nil && l.isReal() {
		o.saw("command: a machine is lost")
		l.gone = true
		delete(p.boxes, l.id)
		// Where state never learnt of the box, nothing is left of that life.
		o.before.lives = only(o.before.lives, func(other *life) bool { return other != l || !l.unanswered })
	}
	o.reviewedFiles = maps.Clone(p.files)
	return nil
}

func (p *player) options(proc *process) runtime.Options {
	return runtime.Options{
		Providers: map[string]runtime.ProviderFactory{
			"fake": func(context.Context, runtime.ProviderRequest) (runtime.Provider, error) { return cloud{proc}, nil },
		},
		Communicators: map[string]runtime.Communicator{"ssh": proc.connect},
		Parallelism:   p.parallelism,
	}
}

// patterns returns the command line's words for an item. It clears one that no script has declared.
func (p *player) patterns(i *id) []string {
	if p.moves.addresses[*i] == "" {
		*i = 0
		return nil
	}
	return []string{p.moves.addresses[*i]}
}

// apply runs the command itself, and leaves its results in o.
func (p *player) apply(ctx context.Context, o *outcome) error {
	c := o.command
	options := p.options(o.process)
	options.Destroy, options.Replace = c.destroy, p.patterns(&c.replace)
	targets, excludes := p.patterns(&c.target), p.patterns(&c.exclude)
	if c.selects() {
		o.fullPlan, _ = runtime.MakePlan(ctx, p.program, p.store, options)
	}
	options.Targets, options.Excludes = targets, excludes
	c.limit.addTo(&options, o.layout)
	o.flags = options
	var reviewed *runtime.Plan
	if c.saved {
		reviewed, o.err = runtime.MakePlan(ctx, p.program, p.store, options)
		if o.err != nil {
			return nil //nolint:nilerr // a refusal is an outcome
		}
		var err error
		options = p.options(o.process)
		options.Saved, err = p.keepOvernight(reviewed, c.tamper)
		if err != nil {
			return err
		}
	}
	options.Events = o.observe
	options.Approve = func(_ context.Context, plan *runtime.Plan) error {
		if c.declines || plan.FollowUp && (c.declinesFollowUps || c.saved) {
			o.declined = append(o.declined, plan)
			return runtime.ErrDeclined
		}
		if reviewed != nil {
			plan = reviewed
		}
		o.approved = append(o.approved, plan)
		return nil
	}
	o.result, o.err = runtime.Apply(ctx, p.program, mortalStore{p.store, o.process}, options)
	return nil
}

// keepOvernight takes a plan through its file format, and edits a local file meanwhile.
func (p *player) keepOvernight(plan *runtime.Plan, tamper id) (*runtime.SavedPlan, error) {
	document, err := plan.Save().Marshal()
	if tamper != 0 {
		err = errors.Join(err, p.writeFile(tamper, fmt.Sprint("unreviewed ", p.next())))
	}
	if err != nil {
		return nil, err
	}
	return runtime.ParseSavedPlan(document)
}
