package operations

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func hostBuiltins() []eval.Builtin {
	path := param.Required("path", param.String, "A path on the host. A relative one starts at `cwd`, or else at the login's home.")
	results := []param.Param{
		{Name: "stdout", Type: param.String, Doc: "The command's output, less the final line end."},
		{Name: "stderr", Type: param.String, Doc: "The same for the standard error."},
		{Name: "exit_code", Type: param.Int, Doc: "The command's exit status."},
	}
	methods := []eval.Builtin{{
		Name: "host.read", Returns: "a string, or `None` if there is no such path", Params: []param.Param{path}, Run: read,
		Doc:     "Reads a file of at most 16 MiB on the host, byte for byte. It follows links.",
		Example: exampleInOperation(`return host.read("/etc/hostname")`),
	}, {
		Name: "host.stat", Returns: "a struct, or `None` if there is no such path", Params: []param.Param{path}, Run: stat,
		Doc: "Describes a path on the host. It does not follow a link at the path's end.",
		Attributes: []param.Param{
			{Name: "type", Type: param.String, Doc: "`\"file\"`, `\"directory\"`, `\"link\"` or `\"other\"`."},
			{Name: "mode", Type: param.String, Doc: "The permissions, as `\"0644\"`. On Windows, `\"0000\"`."},
			{Name: "owner", Type: param.String, Doc: "The user's name, or the number if it has none."},
			{Name: "group", Type: param.String, Doc: "The same for the group."},
			{Name: "size", Type: param.Int, Doc: "A file's bytes."},
			{Name: "target", Type: param.String, Doc: "Where a link points, or `None`."},
		},
		Example: exampleInOperation(`return host.stat("/etc").owner`),
	}, {
		Name: "host.ask", Returns: "a struct", Attributes: results, Run: ask,
		Doc: "Runs a command that changes nothing, and shows none of its output. Any status is an answer. A live plan runs it too.",
		Params: []param.Param{
			param.Required("command", param.String|param.Words, "Text for the shell, or a program and its arguments, which no shell reads."),
			param.Option("env", param.Environment, "More environment variables."),
			param.Option("stdin", param.String, "The standard input.").WithoutPath(param.ReadItHint),
			param.Option("sudo", param.Bool|param.String, "Used instead of the operation's."),
			param.Option("secret", param.Bool, "Makes the answer secret.").WithDefault("False"),
		},
		Example: exampleInOperation(`return host.ask(["id", "-u", "deploy"]).exit_code == 0`),
	}, {
		Name: "host.do", Returns: "a struct", Run: do,
		Doc: "Runs steps on the host, in order, until one fails. The operation has changed something if one of them has.",
		Params: []param.Param{
			param.Required("steps", param.Steps, "What to do, other operations too. Lists may nest, and `None` is left out."),
			{Name: "check", Type: param.Bool, Default: "True", Doc: "With `False`, a failure does not end the operation."},
			param.Option("effect", param.Steps, "Steps such as `file` that have the same effect. A live plan and a test go by them, so that they can follow a command."),
		},
		Attributes: append([]param.Param{
			{Name: "changed", Type: param.Bool, Doc: "Whether a step changed something."},
			{Name: "failed", Type: param.Bool, Doc: "Whether one failed."},
			{Name: "result", Doc: "What the last operation among them returned."},
		}, results...),
		Example: exampleInOperation(`return host.do(file("motd", content = host.facts.hostname)).changed`),
	}, {
		Name: "host.own", Run: own,
		Doc: "Names something that the operation makes, and says which steps remove it. A task with `prune = True` runs them once the script no longer declares it.",
		Params: []param.Param{
			param.Required("key", param.String, "Tells it from all else on the machine, such as `\"user bob\"`."),
			{Name: "undo", Required: true, Doc: "Steps that remove it, and succeed if it is gone. `None` says that the operation itself removes it."},
			param.Option("made", param.Bool, "For an operation that names it in every run, before making it: `True` if it is not there yet. Left out, it has just been made."),
			param.Option("path", param.String, "The file or folder that it is, or is a part of. That stays while the thing is declared, and a `file` step that writes it takes the thing over."),
			param.Option("replaces", param.Strings, "The keys of the things that it takes the place of. If those are all owned, so is this one."),
		},
		Example: exampleInOperation(`host.own("folder cache", remote_exec("rm -rf cache"), made = not host.stat("cache"))`),
	}}
	for i := range methods {
		methods[i].Method = true
	}
	return methods
}

// pathOf returns the argument path. If that is secret, it has the host mask it.
func (h *hostHandle) pathOf(c *eval.Call) (string, error) {
	path, err := c.Constant("path", true)
	_, isSecret := c.Argument("path").(*deferred.Value)
	if hider, canHide := h.host.(program.SecretHider); isSecret && canHide {
		hider.HideSecret(path.AsString())
	}
	if err == nil && (path.AsString() == "" || strings.Contains(path.AsString(), "\x00")) {
		err = c.Errorf("path", "path must not be empty, nor hold a NUL")
	}
	return path.AsString(), err
}

func read(c *eval.Call) (starlark.Value, error) {
	h := c.Receiver.(*hostHandle)
	path, err := h.pathOf(c)
	if err != nil {
		return nil, err
	}
	var text runtime.Value
	err = h.use(func(ctx context.Context) (err error) {
		text, err = h.host.Read(ctx, path)
		return err
	})
	if err != nil {
		return nil, err
	}
	if !text.IsKnown() {
		return nil, h.unforeseen("the text of " + path)
	}
	return deferred.FromValueKeepingSecrets(text), c.Engine.Reserve(len(text.AsString()))
}

func stat(c *eval.Call) (starlark.Value, error) {
	h := c.Receiver.(*hostHandle)
	path, err := h.pathOf(c)
	if err != nil {
		return nil, err
	}
	var info *program.FileInfo
	err = h.use(func(ctx context.Context) (err error) {
		info, err = h.host.Stat(ctx, path)
		return err
	})
	if err != nil || info == nil {
		return starlark.None, err
	}
	fields := map[string]runtime.Value{
		"type": runtime.String(info.Type), "mode": runtime.String(fmt.Sprintf("%04o", info.Mode)), "size": runtime.Int(info.Size),
		"owner": runtime.String(info.Owner), "group": runtime.String(info.Group), "target": {},
	}
	if info.Target != "" {
		fields["target"] = runtime.String(info.Target)
	}
	return h.record(c.Name, fields), nil
}

func ask(c *eval.Call) (starlark.Value, error) {
	h := c.Receiver.(*hostHandle)
	if err := c.NotEmpty("command"); err != nil {
		return nil, err
	}
	form := "argv"
	if deferred.TypeOf(c.Argument("command")) == "string" {
		form = "commands"
	}
	fields := []starlark.Tuple{{starlark.String(form), c.Argument("command")}}
	for _, option := range c.Builtin.Params[1:] {
		if given := c.Argument(option.Name); given != nil {
			fields = append(fields, starlark.Tuple{starlark.String(option.Name), given})
		}
	}
	arguments, err := c.MapOf(fields)
	if err != nil {
		return nil, err
	}
	var answer program.CommandResult
	err = h.use(func(ctx context.Context) (err error) {
		answer, err = h.host.Ask(ctx, &runtime.Step{Pos: c.Pos, Kind: runtime.RemoteExec, Arguments: arguments})
		return err
	})
	if err != nil {
		return nil, err
	}
	return h.record("host.ask(...)", commandFields(answer)), c.Engine.Reserve(len(answer.Stdout.AsString()))
}

func commandFields(result program.CommandResult) map[string]runtime.Value {
	return map[string]runtime.Value{"stdout": result.Stdout, "stderr": result.Stderr, "exit_code": result.ExitCode}
}

func do(c *eval.Call) (starlark.Value, error) {
	h := c.Receiver.(*hostHandle)
	steps, stepsErr := stepsOf(c, "steps")
	effect, effectErr := stepsOf(c, "effect")
	if err := errors.Join(stepsErr, effectErr); err != nil {
		return nil, err
	}
	check := c.Argument("check") == nil || bool(c.Argument("check").Truth())
	var done program.Done
	err := h.use(func(ctx context.Context) (err error) {
		switch host, takesBoth := h.host.(program.EffectHost); {
		case c.Argument("effect") == nil:
			done, err = h.host.Do(ctx, steps, check)
		case takesBoth:
			done, err = host.DoWithEffect(ctx, steps, effect, check)
		default:
			done, err = h.host.Do(ctx, effect, check)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	fields := commandFields(done.CommandResult)
	fields["changed"] = done.Changed
	fields["failed"] = done.Failed
	fields["result"] = done.Result
	return h.record("host.do(...)", fields), nil
}

// stepsOf returns the steps of an argument, which run on the operation's host.
func stepsOf(c *eval.Call, argument string) ([]*runtime.Step, error) {
	var list runtime.Task
	if err := declare.AddSteps(c, &list, argument); err != nil {
		return nil, err
	}
	for _, step := range list.Steps {
		if step.Connection != nil || step.OnDestroy {
			return nil, c.Errorf(argument, "a step in an operation takes neither connection nor when").Hint("give them to a step of the task itself")
		}
	}
	return list.Steps, nil
}

func own(c *eval.Call) (starlark.Value, error) {
	h := c.Receiver.(*hostHandle)
	thing, err := thingOf(c)
	if err != nil {
		return nil, err
	}
	return starlark.None, h.use(func(ctx context.Context) error { return h.host.Own(ctx, thing) })
}

func thingOf(c *eval.Call) (runtime.Thing, error) {
	key, err := keptText(c, "key")
	if err != nil {
		return runtime.Thing{}, err
	}
	if key.AsString() == "" {
		return runtime.Thing{}, c.Errorf("key", "key is empty").Hint(`write its kind and its name, as in "user bob"`)
	}
	path, err := keptText(c, "path")
	if err != nil {
		return runtime.Thing{}, err
	}
	thing := runtime.Thing{Key: key, Path: path, Origin: runtime.JustMade}
	replaces, err := c.Constant("replaces", true)
	if err != nil {
		return thing, err
	}
	thing.Replaces = slices.Collect(replaces.Items())
	switch made := c.Argument("made"); {
	case c.Argument("undo") == starlark.None:
		thing.Origin = runtime.Removed
		return thing, nil
	case made != nil && bool(made.Truth()):
		thing.Origin = runtime.Made
	case made != nil:
		thing.Origin = runtime.Found
	}
	thing.Undo, err = stepsOf(c, "undo")
	for i, step := range thing.Undo {
		if step.Operation == nil {
			continue
		}
		if step.Operation.Plain == nil {
			return thing, c.Errorf("undo", "undo cannot hold the operation %s, since state keeps these steps and cannot keep code", step.Operation.Name).Hint(plainHint)
		}
		thing.Undo[i] = step.Operation.Plain
	}
	return thing, err
}
