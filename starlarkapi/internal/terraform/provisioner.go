package terraform

import (
	"context"
	"path"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// fields is the arguments of a step or a connection.
type fields struct {
	keys   []string
	values []*runtime.Expr
}

func (f *fields) set(key string, value *term.Term) *fields {
	if !value.IsNull() {
		f.keys, f.values = append(f.keys, key), append(f.values, value.Expr())
	}
	return f
}

func (f *fields) expr() *runtime.Expr { return runtime.MapOf(f.keys, f.values) }

func words(list ...string) cty.Value {
	values := make([]cty.Value, len(list))
	for i, word := range list {
		values[i] = cty.StringVal(word)
	}
	return cty.ListVal(values)
}

// provision declares the tasks that stand for the resource's provisioners.
func (n *instance) provision() {
	at, block := new(*n.site), n.block
	at.isProvisioning = true
	var shared connection
	if block.Connection != nil && block.Connection.Arguments.Get("host") != nil {
		shared = at.connection(block.Connection)
		n.resource.Connection = shared.Connection
	}
	if len(block.Provisioners) == 0 {
		return
	}
	creating := &runtime.Task{Name: program.AdoptedTask, Run: runtime.RunOnce}
	destroying := &runtime.Task{Name: program.DestroyTask}
	for _, p := range block.Provisioners {
		step := runtime.Step{Pos: config.Pos(p.At), OnDestroy: p.OnDestroy}
		over := shared
		if p.Connection != nil && p.Kind != "local-exec" {
			over = at.connection(p.Connection)
			step.Connection = over.Connection
		}
		var all []*fields
		switch p.Kind {
		case "file":
			step.Kind, all = runtime.File, []*fields{at.upload(p)}
		case "local-exec":
			step.Kind, all = runtime.LocalExec, []*fields{at.localCommand(p)}
		default:
			step.Kind, all = runtime.RemoteExec, at.remoteCommands(p, over)
		}
		task := creating
		if p.OnDestroy {
			task = destroying
		}
		for _, arguments := range all {
			if p.Continues {
				arguments.set("on_failure", text("continue"))
			}
			own := step
			own.Arguments = arguments.expr()
			task.Steps = append(task.Steps, &own)
		}
	}
	for _, task := range []*runtime.Task{creating, destroying} {
		if len(task.Steps) > 0 {
			task.Pos = task.Steps[0].Pos
			task.Resource, task.Module = n.resource, n.resource.Module
			at.hasRoom(block.At, declare.AddTask(at.into, task))
		}
	}
}

func (s *site) argument(arguments config.Arguments, name string, of cty.Type) *term.Term {
	return s.as(arguments.Get(name), of, name)
}

// onceKnown returns a function of values that are wholly known. If any is sensitive, so is its result.
func onceKnown(compute func(ctx context.Context, inputs []cty.Value) cty.Value) term.Func {
	return func(ctx context.Context, inputs []cty.Value) (cty.Value, error) {
		all, marks := cty.TupleVal(inputs).UnmarkDeep()
		if !all.IsWhollyKnown() {
			return cty.DynamicVal.WithMarks(marks), nil
		}
		return compute(ctx, all.AsValueSlice()).WithMarks(marks), nil
	}
}

func textOf(v cty.Value) string { return term.Plain(v).AsString() }

// upload returns the arguments of a file step, whose destination is always the copy's own path.
func (s *site) upload(p *config.Provisioner) *fields {
	source, local := s.argument(p.Arguments, "source", cty.String), s.files
	destination := s.derive(p.At, onceKnown(func(ctx context.Context, v []cty.Value) cty.Value {
		from, to := textOf(v[0]), strings.TrimPrefix(textOf(v[1]), "~/")
		if from == "" || strings.HasSuffix(from, "/") {
			return cty.StringVal(path.Clean(to))
		}
		info, err := local.Stat(from)
		if _, _, isActing := program.ApplyOf(ctx); err != nil && !isActing {
			return cty.DynamicVal // something may still make it, as a file or as a folder
		}
		if err == nil && info.IsDir() || to == "" || strings.HasSuffix(to, "/") {
			to = path.Join(to, filepath.Base(from))
		}
		return cty.StringVal(to)
	}), source, s.argument(p.Arguments, "destination", cty.String))
	return new(fields).set("destination", destination).set("source", source).set("content", s.argument(p.Arguments, "content", cty.String))
}

// plainShell reads commands as Terraform has them read: only the last one's status counts. A shell that is
// named outright, or right after env, would be made to stop at the first failure.
func plainShell(isWindows bool) cty.Value {
	if isWindows {
		return words("cmd")
	}
	return words("env", "--", "sh")
}

func (s *site) localCommand(p *config.Provisioner) *fields {
	command := s.argument(p.Arguments, "command", cty.String)
	environment := s.argument(p.Arguments, "environment", cty.Map(cty.String)).Apply(config.Pos(p.At), withoutNulls)
	arguments := new(fields).set("cwd", s.argument(p.Arguments, "working_dir", cty.String)).set("env", environment)
	interpreter := s.argument(p.Arguments, "interpreter", cty.List(cty.String))
	arguments.set("secret", s.anySensitive(p.At, command, environment, interpreter))
	if quiet := s.argument(p.Arguments, "quiet", cty.Bool); quiet.Static.RawEquals(cty.True) {
		command = command.Apply(config.Pos(p.At), sensitive)
	}
	if interpreter.IsNull() {
		return arguments.set("commands", command).set("interpreter", term.Constant(plainShell(goruntime.GOOS == "windows")))
	}
	return arguments.set("argv", s.derive(p.At, onceKnown(func(_ context.Context, v []cty.Value) cty.Value {
		if v[0].IsNull() || v[0].LengthInt() == 0 {
			v[0] = words("sh", "-c")
		}
		return cty.ListVal(append(v[0].AsValueSlice(), v[1]))
	}), interpreter, command))
}

// anySensitive returns true if a part of some arguments is sensitive, and else null. The step's output is then hidden,
// since masking knows only whole values, and not what an expression made of a secret on the way.
func (s *site) anySensitive(at hcl.Range, arguments ...*term.Term) *term.Term {
	return s.derive(at, func(_ context.Context, v []cty.Value) (cty.Value, error) {
		switch all := cty.TupleVal(v); {
		case all.ContainsMarked():
			return cty.True, nil
		case !all.IsWhollyKnown():
			return cty.UnknownVal(cty.Bool), nil
		}
		return cty.NullVal(cty.Bool), nil
	}, arguments...)
}

func withoutNulls(environment cty.Value) cty.Value {
	v, marks := environment.Unmark()
	if !v.IsKnown() || v.IsNull() {
		return environment
	}
	kept := map[string]cty.Value{}
	for name, text := range v.Elements() {
		if !text.IsNull() {
			kept[name.AsString()] = text
		}
	}
	return cty.ObjectVal(kept).WithMarks(marks)
}

// remoteCommands returns the arguments of the steps that a remote-exec stands for.
func (s *site) remoteCommands(p *config.Provisioner, over connection) (all []*fields) {
	if p.Arguments.Get("script") != nil {
		return []*fields{new(fields).set("script", s.argument(p.Arguments, "script", cty.String))}
	}
	if e := p.Arguments.Get("scripts"); e != nil {
		scripts := s.as(e, cty.List(cty.String), "scripts")
		if !scripts.Static.IsWhollyKnown() || scripts.Static.IsMarked() || scripts.IsNull() {
			s.report(config.Problem(e.At, "give each script a provisioner of its own", "scripts must be a list that is known before the plan"))
			return nil
		}
		for _, script := range scripts.Static.Elements() {
			all = append(all, new(fields).set("script", term.Constant(script)))
		}
		return all
	}
	lines := s.argument(p.Arguments, "inline", cty.List(cty.String))
	commands := s.derive(p.At, onceKnown(func(_ context.Context, v []cty.Value) cty.Value {
		var texts []string
		for line := range term.Plain(v[0]).Items() {
			texts = append(texts, line.AsString())
		}
		return cty.StringVal(strings.Join(texts, "\n"))
	}), lines)
	interpreter := term.Null()
	if !over.isPowerShell {
		interpreter = lines.Apply(config.Pos(p.At), func(v cty.Value) cty.Value { return interpreterOf(v, over.isWindows) })
	}
	return []*fields{new(fields).set("commands", commands).set("interpreter", interpreter).set("secret", s.anySensitive(p.At, lines))}
}

// interpreterOf returns what the #! line of some commands names, or else the plain shell.
func interpreterOf(lines cty.Value, isWindows bool) cty.Value {
	lines, _ = lines.UnmarkDeep()
	if isWindows || lines.IsKnown() && (lines.IsNull() || lines.LengthInt() == 0) {
		return plainShell(isWindows)
	}
	if !lines.IsKnown() {
		return cty.DynamicVal
	}
	first := lines.Index(cty.Zero)
	start := textOf(first)
	if !first.IsKnown() {
		start = first.Range().StringPrefix()
	}
	line, _, isWhole := strings.Cut(start, "\n")
	named, hasLine := strings.CutPrefix(line, "#!")
	switch {
	case !first.IsKnown() && !isWhole && (hasLine || len(start) < len("#!")):
		return cty.DynamicVal
	case hasLine && strings.TrimSpace(named) != "":
		return words(append([]string{"env", "--"}, strings.Fields(named)...)...)
	}
	return plainShell(false)
}
