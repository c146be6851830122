package declare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

type stepHandle struct {
	eval.Handle
	step *runtime.Step
	// standIn is set in place of a step whose call was wrong.
	standIn bool
}

// Dropped implements [deferred.Inert].
func (s *stepHandle) Dropped() error {
	if s.standIn {
		return nil
	}
	return deferred.Errorf("this step is given to no task, so it would never run").
		Hint(`put it in a task's list: host.provision("name", [...])`)
}

// stepParams returns own, followed by the parameters that every step has.
func stepParams(timeout string, own ...param.Param) []param.Param {
	when := param.Option("when", param.String, "`\"destroy\"` runs it before its resource is deleted or replaced, and at no other time.").WithChoices("create", "destroy")
	when.Immediate = true
	return append(own,
		param.Option("name", param.String, "What plans and logs call the step."),
		param.Option("connection", param.Connection, "Used instead of the task's."),
		param.Option("timeout", param.Duration, "The time limit of each attempt: `\"90s\"`, or a number of seconds.").WithDefault(timeout),
		param.Option("retries", param.Count, "How many more attempts follow one that fails.").WithDefault("0"),
		param.Option("retry_delay", param.Duration, "The pause between attempts.").WithDefault(`"5s"`),
		param.Option("creates", param.String, "Skips the step if this path exists."),
		param.Option("unless", param.String, "Skips the step if this command succeeds."),
		param.Option("on_failure", param.String, "Whether a failure ends the task.").WithChoices("fail", "continue"),
		notifyParam(),
		when,
		param.Option("live", param.Bool, "With `False`, a live plan runs no command for it, and does not count it as drift.").WithDefault("True"),
	)
}

func sudoParam() param.Param {
	return param.Option("sudo", param.Bool|param.String, "`True` acts as root, and a name as that user.").WithDefault("False")
}

func commandParams() []param.Param {
	return stepParams("", append([]param.Param{
		{Name: "commands", Type: param.String | param.Strings, Doc: "Text, or a list of lines, for one shell. It stops at the first that fails."},
		param.Option("script", param.String, "A local file to run instead. Its `#!` line is obeyed."),
		param.Option("args", param.Words, "The script's arguments."),
		param.Option("argv", param.Words, "A program and its arguments to run instead, which no shell reads."),
		param.Option("env", param.Environment, "Environment variables."),
		param.Option("cwd", param.String, "The folder to run in."),
		param.Option("stdin", param.String, "The standard input.").WithoutPath(param.ReadItHint),
		sudoParam(),
		param.Option("interpreter", param.Strings, "What reads the commands or the script instead of the shell, such as `[\"bash\"]`, `[\"pwsh\"]` or `[\"cmd\"]`."),
		param.Option("pty", param.Bool, "Gives the command a terminal.").WithDefault("False"),
		param.Option("ok_codes", param.Ints, "The exit statuses that count as success.").WithDefault("[0]"),
		param.Option("secret", param.Bool, "Makes its output secret.").WithDefault("False"),
	}, outcomeParams()...)...)
}

// StepBuiltins describes each kind of step. A builtin's name is its kind.
func StepBuiltins() []eval.Builtin {
	exclude := param.Option("exclude", param.String|param.Strings, "Globs of what to leave out of a folder.")
	steps := []eval.Builtin{{
		Name: string(runtime.RemoteExec), Params: commandParams(), Run: newStep(checkRemoteCommand),
		Doc:     "Runs commands on the machine, in a fresh shell: `sh -e` on Unix, PowerShell on Windows.",
		Example: eval.ExampleInTask(`remote_exec(["apt-get update", "apt-get install -y nginx"], sudo = True)`),
	}, {
		Name: string(runtime.LocalExec), Params: commandParams(), Run: newStep(checkLocalCommand), StandIn: standInForWriter,
		Doc:     "Runs commands on this machine, in the main script's folder.",
		Example: eval.ExampleInTask(`local_exec("make dist", env = {"VERSION": "1.4"})`),
	}, {
		Name: string(runtime.File), Run: newStep(checkFile),
		Doc: "Makes a path on the machine a copy of a local file or folder, or gives it content. It makes parents, replaces each file atomically, keeps links and the run bit, and sends only what differs.",
		Params: stepParams("",
			param.Param{Name: "destination", Type: param.String, Required: true, Doc: "The copy's own path; a trailing slash changes nothing. A relative one starts at the login's home."},
			param.Param{Name: "source", Type: param.String, Doc: "A local file or folder."},
			param.Option("content", param.String, "The file's text, instead of a source.").WithoutPath("to copy that file, use source = ..."),
			param.Option("mode", param.Mode, "Permissions, as `\"0644\"` or `0o644`. Secret content gets 0600 by default."),
			param.Option("owner", param.String|param.Int, "The user that owns it."),
			param.Option("group", param.String|param.Int, "The group that owns it."),
			sudoParam(),
			param.Option("delete", param.Bool, "Removes from a folder what the source lacks.").WithDefault("False"),
			exclude,
			param.Option("validate", param.String, "A command that must accept the new file, whose path is `$1`, before that takes the old one's place."),
			param.Option("backup", param.Bool, "Keeps each file that it replaces, with the time added to its name.").WithDefault("False"),
		),
		Example: eval.ExampleInTask(`file("/etc/motd", content = "Managed by starprov\n", mode = "0644", sudo = True)`),
	}, {
		Name: string(runtime.Download), Run: newStep(func(c *eval.Call) error { return c.NotEmpty("source", "destination") }), StandIn: standInForWriter,
		Doc: "Copies a file or folder from the machine to this one.",
		Params: stepParams("",
			param.Param{Name: "source", Type: param.String, Required: true, Doc: "The path on the machine."},
			param.Param{Name: "destination", Type: param.String, Required: true, Doc: "The local path."},
			sudoParam(),
			param.Option("mode", param.Mode, "The permissions of the copy.").WithDefault(`"0600"`),
			exclude,
		),
		Example: eval.ExampleInTask(`download("/etc/kubernetes/admin.conf", "kubeconfig", sudo = True)`),
	}, {
		Name: string(runtime.WaitFor), Run: newStep(checkWait),
		Doc: "Tries something on the machine until it holds.",
		Params: stepParams(`"5m"`,
			param.Param{Name: "command", Type: param.String | param.Strings, Doc: "A command, or a list of lines, that must succeed."},
			param.Option("port", param.Port, "A TCP port of the machine that must accept connections."),
			param.Option("host", param.String, "With `port`: the name or address that the machine must be able to connect to."),
			param.Option("path", param.String, "A path that must exist."),
			sudoParam(),
		),
		Example: eval.ExampleInTask(`wait_for(port = 5432, timeout = "2m")`),
	}, {
		Name: string(runtime.Reboot), Run: newStep(func(c *eval.Call) error { return c.NotEmpty("command") }),
		Doc:     "Restarts the machine, sees that it really booted again, and reconnects.",
		Params:  stepParams(`"10m"`, param.Param{Name: "command", Type: param.String, Doc: "What restarts it, instead of the system's usual command."}, sudoParam().WithDefault("")),
		Example: eval.ExampleInTask(`reboot(unless = "test ! -e /var/run/reboot-required")`),
	}, ansibleModuleBuiltin()}
	for i := range steps {
		steps[i].Returns = "a step"
		if steps[i].StandIn == nil {
			steps[i].StandIn = standInForRemote
		}
	}
	return steps
}

// AddedStep completes the builtin for a kind of step that a program adds. A local kind takes no connection.
func AddedStep(b eval.Builtin, local bool) (eval.Builtin, error) {
	common := stepParams("", sudoParam(), param.Option("secret", param.Bool, "Hides its output.").WithDefault("False"))
	common = slices.DeleteFunc(common, func(p param.Param) bool { return p.Name == "live" }) // such a step is never drift
	for _, own := range b.Params {
		if own.Name == "notify" { // a name that the program had first stays its own
			common = slices.DeleteFunc(common, func(p param.Param) bool { return p.Name == own.Name })
		}
		if slices.ContainsFunc(common, func(p param.Param) bool { return p.Name == own.Name }) {
			return b, fmt.Errorf("the step %s cannot have a parameter %q, which every step has", b.Name, own.Name)
		}
	}
	if local {
		common = slices.DeleteFunc(common, func(p param.Param) bool { return p.Name == "connection" })
	}
	b.Params = slices.Concat(b.Params, common)
	b.Returns = "a step"
	b.Run = newStep(func(*eval.Call) error { return nil })
	b.StandIn = standInForRemote
	if local {
		b.StandIn = standInForWriter
	}
	return b, nil
}

func newStep(check func(*eval.Call) error) func(*eval.Call) (starlark.Value, error) {
	return func(c *eval.Call) (starlark.Value, error) {
		if err := errors.Join(check(c), c.NotEmpty("creates", "unless"), checkOnDisk(c)); err != nil {
			return nil, err
		}
		arguments, err := c.Arguments(otherThanData(c)...)
		if err != nil {
			return nil, err
		}
		return Step(c, runtime.StepKind(c.Builtin.Name), arguments)
	}
}

var placeAndTime = []string{"connection", "when"}

// otherThanData names the arguments of a step that the runtime does not get as its data.
func otherThanData(c *eval.Call) []string {
	if !mayReact(c) {
		return placeAndTime
	}
	return append(reactionArguments(c), placeAndTime...)
}

func checkCommand(c *eval.Call) error {
	problems := []error{c.ExactlyOne("commands", "script", "argv"), c.AtMostOne("argv", "interpreter"), c.NotEmpty("script", "argv", "interpreter", "ok_codes")}
	if c.Argument("args") != nil && c.Argument("script") == nil {
		problems = append(problems, c.Errorf("args", "args is only for a script").Hint("to run a program with arguments, use argv = [program, ...]"))
	}
	return errors.Join(problems...)
}

func checkRemoteCommand(c *eval.Call) error {
	if _, isPath := c.Argument("commands").(deferred.Path); isPath {
		return errors.Join(checkCommand(c), c.Errorf("commands", "commands is the path of a local file").Hint("to run that file on the machine, use script = ..."))
	}
	return checkCommand(c)
}

func checkLocalCommand(c *eval.Call) error {
	if c.Argument("connection") != nil {
		return errors.Join(checkCommand(c), c.Errorf("connection", "it runs on this machine, and takes no connection").Hint("use remote_exec"))
	}
	return checkCommand(c)
}

func checkFile(c *eval.Call) error {
	problems := []error{c.ExactlyOne("source", "content"), c.NotEmpty("destination", "source", "validate")}
	if c.Argument("content") != nil && (c.Flag("delete") || c.Argument("exclude") != nil && starlark.Len(c.Argument("exclude")) > 0) {
		problems = append(problems, c.Errorf("content", "delete and exclude are only for a folder").Hint("remove them, or give a folder as source"))
	}
	return errors.Join(problems...)
}

func checkWait(c *eval.Call) error {
	if c.Argument("host") != nil && c.Argument("port") == nil {
		return c.Errorf("host", "host needs port").Hint(`write wait_for(host = "db1", port = 5432)`)
	}
	if host := c.Text("host"); strings.ContainsAny(host, "/[] \t\r\n") || strings.Count(host, ":") == 1 {
		return c.Errorf("host", "host must be a name or an address alone").Hint(`write wait_for(host = "db1", port = 5432)`)
	}
	return errors.Join(c.ExactlyOne("command", "port", "path"), c.NotEmpty("command", "path", "host"))
}

// checkOnDisk refuses a path into an embedded library.
func checkOnDisk(c *eval.Call) error {
	for _, name := range []string{"source", "script", "cwd"} {
		if path, isPath := c.Argument(name).(deferred.Path); isPath {
			if library := c.Eval.Project.Files.Locate(string(path)).Library; library != nil && library.Files != nil {
				return c.Errorf(name, "the files of %s are not on disk", library.Name).Hint("pass their text instead, from read_file(path(...))")
			}
		}
	}
	return nil
}

// Step returns a step. arguments is a map, as [runtime.Step] describes. If the builtin has the
// parameters `connection`, `when` and `notify`, they are used as for every step.
func Step(c *eval.Call, kind runtime.StepKind, arguments *runtime.Expr) (starlark.Value, error) {
	step := &runtime.Step{Pos: c.Pos, Kind: kind, Arguments: arguments, Connection: connectionArgument(c, "connection"), OnDestroy: c.Text("when") == "destroy"}
	var err error
	step.Reactions, err = readReactions(c)
	if err != nil {
		return nil, err
	}
	if deferred.IsStandard(c.Pos) {
		pos, callee := c.Engine.StandardCall()
		step.Pos, step.Standard = pos, callee.Position().Filename()+":"+callee.Name()
	}
	return &stepHandle{eval.NewHandle("step", string(kind)+"(...)"), step, false}, nil
}
