package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
)

const showDetails = `It needs no script, state or credentials, only the key if the plan is encrypted.
apply --plan does what it prints, or refuses.`

func showCommand() command {
	return command{
		name:     "show",
		operands: "PLAN",
		summary:  "Print a plan that was saved with plan --out",
		details:  showDetails,
		define: func(flags *pflag.FlagSet) action {
			form := addPlanForm(flags)
			return func(ctx context.Context, env *environment, operands []string) error {
				return showSaved(ctx, env, form, operands[0])
			}
		},
	}
}

func showSaved(ctx context.Context, env *environment, form *planForm, path string) error {
	if err := form.validate(); err != nil {
		return err
	}
	saved, err := loadPlan(ctx, env, path)
	if err != nil {
		return err
	}
	plan, err := runtime.ShowSaved(saved)
	for _, diagnostic := range runtime.Diagnostics(err) {
		diagnostic.Pos.File = path
		return diagnostic
	}
	form.subject.Script, form.subject.State = saved.Script, saved.State
	return form.show(env, plan)
}

// planForm holds the flags that say how a plan is printed.
type planForm struct {
	set                      *pflag.FlagSet
	asJSON, asMarkdown, full bool
	subject                  render.Subject
}

func addPlanForm(flags *pflag.FlagSet) *planForm {
	f := &planForm{set: flags}
	flags.BoolVar(&f.asJSON, "json", false, "print the plan as JSON")
	flags.BoolVar(&f.asMarkdown, "markdown", false, "print it as a pull-request comment")
	flags.StringVar(&f.subject.Title, "title", "", "head the comment with `TEXT`, not its script and state")
	flags.BoolVar(&f.full, "full", false, "print every change and text in full, also if repeated")
	return f
}

func (f *planForm) validate() error {
	if f.set.Changed("title") && !f.asMarkdown {
		return &runtime.Diagnostic{Summary: "--title is for a comment", Hint: "add --markdown"}
	}
	return refuseTogether(f.set, "markdown", "json", "full")
}

func (f *planForm) show(env *environment, plan *runtime.Plan) error {
	switch {
	case f.asJSON:
		return render.PlanJSON(env.stdout, plan)
	case f.asMarkdown:
		return render.PlanMarkdown(env.stdout, plan, f.subject)
	}
	return showPlan(env, plan, f.full)
}
