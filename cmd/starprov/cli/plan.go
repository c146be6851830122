package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
	plans "github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/state"
)

func planCommand() command {
	return command{
		name:     "plan",
		operands: "[SCRIPT]",
		summary:  "Say what apply would do, and why",
		details:  "It takes no lock and changes nothing. Without --live it runs no command and\ncontacts no host.",
		define:   definePlan,
	}
}

type planFlags struct {
	set            *pflag.FlagSet
	form           *planForm
	detailedStatus bool
	out            string
	options        runtime.Options
	source         *scriptFlags
	store          *storeFlags
}

func definePlan(flags *pflag.FlagSet) action {
	f := &planFlags{set: flags, form: addPlanForm(flags)}
	flags.StringVar(&f.out, "out", "", "save the plan to `FILE`, for apply --plan")
	flags.BoolVar(&f.detailedStatus, "detailed-exitcode", false, "exit with 2 if there are changes")
	flags.BoolVar(&f.options.Destroy, "destroy", false, "plan to delete everything")
	addSelectionFlags(flags, &f.options)
	addLiveFlags(flags, &f.options)
	f.source, f.store = addScriptFlags(flags), addStoreFlags(flags)
	return f.run
}

func (f *planFlags) run(ctx context.Context, env *environment, operands []string) error {
	if err := f.form.validate(); err != nil {
		return err
	}
	if err := refuseTogether(f.set, "destroy", "replace", "live", "limit", "only", "skip"); err != nil {
		return err
	}
	if err := checkLiveFlags(f.set, f.options); err != nil {
		return err
	}
	if f.out == "-" {
		return &runtime.Diagnostic{Summary: "--out needs a file, since the plan is shown on the standard output", Hint: "write --out reviewed.plan"}
	}
	s, program, err := f.source.evaluate(ctx, env, operands)
	if err != nil {
		return err
	}
	db, err := f.store.open(s, program.State)
	if err != nil {
		return err
	}
	defer db.Close()
	f.form.subject.Script, f.form.subject.State = shownPath(s.path), shownPath(db.Location())
	plan, err := runtime.MakePlan(ctx, program, db, s.runtimeOptions(f.options))
	if errors.Is(err, runtime.ErrIncomplete) {
		return f.showIncomplete(env, plan)
	}
	if err == nil && f.out != "" {
		err = savePlan(ctx, plan, f.form.subject, db, f.out)
	}
	if err == nil {
		plans.Bind(plan, nil) // only saving needs the whole graph, and showing needs the room
		err = f.form.show(env, plan)
	}
	if err == nil && f.detailedStatus && !plan.Empty() {
		return exitStatus(statusChanges)
	}
	return err
}

// showIncomplete shows a live plan that has errors, and does not save it.
func (f *planFlags) showIncomplete(env *environment, plan *runtime.Plan) error {
	if err := f.form.show(env, plan); err != nil {
		return err
	}
	if f.form.asJSON || f.form.asMarkdown {
		render.FindingsText(env.stderr, render.PlanErrors(plan))
	}
	if f.out != "" {
		return errors.New("the plan is not saved, since it is not complete")
	}
	return exitStatus(statusError)
}

var urlParts = regexp.MustCompile(`^(\w{2,}://)(?:[^/?]*@)?(.*)`)

// shownPath returns a path from the current folder if it is inside, so that a comment does not name a
// runner's own folders. A state's URL has no password, and loses its user.
func shownPath(path string) string {
	if parts := urlParts.FindStringSubmatch(path); parts != nil {
		return parts[1] + parts[2]
	}
	if folder, err := os.Getwd(); err == nil && filepath.IsAbs(path) {
		if inside, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(inside) {
			path = inside
		}
	}
	return filepath.ToSlash(path)
}

func showPlan(env *environment, plan *runtime.Plan, full bool) error {
	render.FindingsText(env.stderr, render.Findings(plan.Warnings, nil))
	defer render.FindingsText(env.stderr, render.PlanErrors(plan))
	return render.PlanText(env.stdout, plan, full)
}

// savePlan writes a plan that is as well protected as its state.
func savePlan(ctx context.Context, plan *runtime.Plan, subject render.Subject, db *state.DB, path string) error {
	saved := plan.Save()
	saved.Script, saved.State = subject.Script, subject.State
	data, err := saved.Marshal()
	if err == nil {
		data, err = db.Seal(ctx, data)
	}
	if err != nil {
		return err
	}
	return writePrivate(path, data)
}

func loadPlan(ctx context.Context, env *environment, path string) (*runtime.SavedPlan, error) {
	data, err := readSealed(ctx, env, path)
	if err != nil {
		return nil, err
	}
	saved, err := runtime.ParseSavedPlan(data)
	for _, diagnostic := range runtime.Diagnostics(err) {
		diagnostic.Pos.File = path
		return nil, diagnostic
	}
	return saved, nil
}
