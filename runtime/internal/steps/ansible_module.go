package steps

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/modulerun"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

var ansibleModuleKind = &Kind{
	Name:   program.AnsibleModule,
	Traits: Traits{Returns: true},
	decode: decodeModule,
	rules: map[string]rule{
		"module":    {spell: spellModule, inBody: true},
		"arguments": {spell: spellModuleArguments, inBody: true},
		"env":       {spell: withoutNulls},
		"sudo":      sudoRule,
	},
}

// moduleAction runs one of Ansible's modules.
type moduleAction struct{ request modulerun.Request }

func decodeModule(a *argument.Reader, _ folders.Set) Action {
	a.NeedOne("module")
	arguments := a.Get("arguments")
	if !values.Absent(arguments) && arguments.Kind() != value.KindMap {
		a.Refuse("arguments", "a dict", arguments)
	}
	return &moduleAction{modulerun.Request{
		Module:    a.Word("module"),
		Arguments: arguments,
		Python:    a.Word("python"),
		Sudo:      a.Sudo(),
		Dir:       a.Word("cwd"),
		Env:       a.Environment(),
	}}
}

func spellModule(name value.Value) value.Value {
	return value.String(strings.TrimPrefix(name.AsString(), "ansible.builtin."))
}

func spellModuleArguments(arguments value.Value) value.Value {
	var fields []value.Field
	for name, v := range withoutNulls(arguments).Fields() {
		fields = append(fields, value.Field{Key: name, Value: v})
	}
	slices.SortFunc(fields, func(a, b value.Field) int { return cmp.Compare(a.Key, b.Key) })
	return value.Map(fields...)
}

// title is the module's name, and what it works on if that is plain to see.
func (*moduleAction) title(_ *Step, essentials value.Value) string {
	module := subject(essentials.Get("module"))
	for _, name := range []string{"path", "dest", "name"} {
		if v := essentials.Get("arguments").Get(name); v.Kind() == value.KindString && !strings.Contains(v.AsString(), "\n") {
			return module + " " + values.PlainText(v)
		}
	}
	return module
}

func (*moduleAction) text(_ *Step, essentials value.Value, d *Describer) value.Value {
	arguments := essentials.Get("arguments")
	if arguments.Kind() == value.KindUnknown {
		return value.String(arguments.String())
	}
	var lines []string
	for name, v := range arguments.Fields() {
		if holdsKey(v.String()) {
			v = v.Secret()
		}
		lines = append(lines, d.argument(name, v))
	}
	return value.String(strings.Join(lines, "\n"))
}

func (m *moduleAction) guardSetting() comm.Command {
	return comm.Command{Env: m.request.Env, Dir: m.request.Dir, Sudo: m.request.Sudo}
}

func (m *moduleAction) attempt(ctx context.Context, r *runner) (bool, error) {
	var report *modulerun.Report
	began := false
	err := r.connected(ctx, r.step.Timeout, func(ctx context.Context, conn comm.Conn) (err error) {
		report, err = modulerun.Run(ctx, conn, m.request)
		began = !errors.Is(err, comm.ErrNotStarted) && !errors.Is(err, modulerun.ErrNotRun)
		return err
	})
	if err != nil {
		return began, err
	}
	for _, remark := range report.Remarks {
		r.observer.Print(remark)
	}
	r.result.Returned = r.step.ModuleResult(report)
	if err := report.Err(r.step.SecretOutput); err != nil {
		return true, err // few modules say whether they got half way
	}
	if message := report.Message(); message != "" {
		r.observer.Print(message)
	}
	return report.Changed(), nil
}

// ModuleRequest returns the call that an ansible_module step makes, and false for any other step.
func (st *Step) ModuleRequest() (modulerun.Request, bool) {
	if action, ok := st.Action.(*moduleAction); ok {
		return action.request, true
	}
	return modulerun.Request{}, false
}

// ModuleResult returns what a script sees of a module's report. Whether it changed or failed is no secret.
func (st *Step) ModuleResult(report *modulerun.Report) value.Value {
	var fields []value.Field
	for name, v := range report.Result.Fields() {
		if st.HasSecretResults() && name != "changed" && name != "failed" {
			v = v.Secret()
		}
		fields = append(fields, value.Field{Key: name, Value: v})
	}
	result := value.Map(fields...)
	if st.scope == nil { // a step from state, whose result nothing reads
		return result
	}
	return st.scope.Secrets.ClassifyAll(result)
}

// Returns reports whether the step has a result, as an operation has.
func (st *Step) Returns() bool { return st.Operation != nil || st.Kind.Returns }
