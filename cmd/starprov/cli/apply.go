package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

const applyDetails = `With no terminal to ask on, it needs --yes or --plan. Ctrl-C stops what is
running and records what was done; a second Ctrl-C quits at once.`

func applyCommand() command {
	return command{
		name:     "apply",
		operands: "[SCRIPT]",
		summary:  "Show the plan, ask, and carry it out",
		details:  applyDetails,
		define:   func(flags *pflag.FlagSet) action { return defineApply(flags, false) },
	}
}

func destroyCommand() command {
	return command{
		name:     "destroy",
		operands: "[SCRIPT]",
		summary:  "Run the destroy steps and delete every resource",
		details:  applyDetails,
		define:   func(flags *pflag.FlagSet) action { return defineApply(flags, true) },
	}
}

type applyFlags struct {
	set                *pflag.FlagSet
	yes, asJSON, plain bool
	planFile           string
	options            runtime.Options
	source             *scriptFlags
	store              *storeFlags
}

func defineApply(flags *pflag.FlagSet, destroy bool) action {
	f := &applyFlags{set: flags, options: runtime.Options{Destroy: destroy}}
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	flags.StringVar(&f.planFile, "plan", "", "do exactly the plan saved in `FILE`, or refuse")
	flags.BoolVar(&f.asJSON, "json", false, "print one JSON event a line")
	flags.BoolVar(&f.plain, "plain", false, "print every line of output, also on a terminal")
	addSelectionFlags(flags, &f.options)
	if !destroy {
		addLiveFlags(flags, &f.options)
	}
	addLockFlag(flags, &f.options.LockTimeout)
	f.source, f.store = addScriptFlags(flags), addStoreFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		w := &watcher{env: env, asJSON: f.asJSON, plain: f.plain, parallelism: f.options.Parallelism}
		result, err := f.apply(ctx, w, operands)
		return w.report(ctx, result, err)
	}
}

func (f *applyFlags) apply(ctx context.Context, w *watcher, operands []string) (*runtime.Result, error) {
	if err := f.validate(w.env); err != nil {
		return nil, err
	}
	savedInputs, err := f.loadPlan(ctx, w.env)
	if err != nil {
		return nil, err
	}
	s, program, err := f.source.evaluate(ctx, w.env, operands, savedInputs...)
	if err != nil {
		return nil, err
	}
	db, err := f.store.open(s, program.State)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	defer w.start(ctx, s, program)()
	f.options.Events = w.event
	f.options.Approve = func(ctx context.Context, plan *runtime.Plan) error { return f.approve(ctx, w, plan) }
	return runtime.Apply(ctx, program, db, s.runtimeOptions(f.options))
}

func (f *applyFlags) asks() bool { return !f.yes && f.planFile == "" }

func (f *applyFlags) validate(env *environment) error {
	const hint = "pass --yes to go ahead without asking, or --plan FILE to do what was reviewed"
	switch {
	case f.asks() && f.asJSON:
		return &runtime.Diagnostic{Summary: "--json cannot ask for approval", Hint: hint}
	case f.asks() && !terminal.IsInput(env.stdin):
		return &runtime.Diagnostic{Summary: "there is no terminal to ask for approval on", Hint: hint}
	}
	return cmp.Or(refuseTogether(f.set, "plan", "target", "exclude", "replace", "no-refresh", "live", "limit", "only", "skip"), checkLiveFlags(f.set, f.options))
}

// loadPlan reads the plan of --plan, if any, and returns the inputs that it was made with.
func (f *applyFlags) loadPlan(ctx context.Context, env *environment) ([]starlarkapi.Input, error) {
	if f.planFile == "" {
		return nil, nil
	}
	saved, err := loadPlan(ctx, env, f.planFile)
	if err != nil {
		return nil, err
	}
	if f.options.Destroy && !saved.Destroy {
		return nil, &runtime.Diagnostic{Summary: f.planFile + " is not a plan to destroy", Hint: "use `starprov apply --plan`, or make it with `starprov plan --destroy`"}
	}
	f.options.Saved = saved
	var inputs []starlarkapi.Input
	for _, variable := range saved.Variables {
		// If the script no longer declares it, the runtime's word that the script has changed says more.
		inputs = append(inputs, starlarkapi.Input{Name: variable.Key, Value: variable.Value, Origin: runtime.Pos{File: f.planFile}, Optional: true})
	}
	return inputs, nil
}

func (f *applyFlags) approve(ctx context.Context, w *watcher, plan *runtime.Plan) error {
	if plan.FollowUp && !f.asks() {
		return runtime.ErrDeclined
	}
	if !plan.FollowUp {
		w.nothingToDo = plan.Empty()
	}
	if f.asJSON {
		return nil // the plan follows as an event
	}
	defer w.display.Pause()()
	w.newWarnings(plan) // they are shown with it
	err := showPlan(w.env, plan, false)
	switch {
	case plan.Empty():
		return nil
	case !f.asks():
		fmt.Fprintln(w.env.stdout)
		return nil
	case err != nil:
		return fmt.Errorf("cannot show the plan: %w", err)
	case f.options.Destroy:
		return ask(ctx, w.env, "Destroy all this?")
	}
	return ask(ctx, w.env, "Apply this plan?")
}

// ask returns nil for a yes, and runtime.ErrDeclined for anything else.
func ask(ctx context.Context, env *environment, question string) error {
	fmt.Fprintf(env.stderr, "\n%s [y/N] ", question)
	defer fmt.Fprintln(env.stderr)
	answer, _ := terminal.UnlessInterrupted(ctx, func() (string, error) { return bufio.NewReader(env.stdin).ReadString('\n') })
	answer = strings.ToLower(strings.TrimSpace(answer))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case answer == "y" || answer == "yes":
		return nil
	}
	return runtime.ErrDeclined
}
