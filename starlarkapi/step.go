package starlarkapi

import (
	"errors"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

type stepHandle struct {
	handle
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

func option(name string, t Type, doc string) Param {
	return Param{Name: name, Type: t, Passing: Keyword, Doc: doc}
}

func (p Param) withDefault(value string) Param { p.Default = value; return p }

func (p Param) withoutPath(hint string) Param { p.notPath = hint; return p }

func (p Param) withChoices(choices ...string) Param {
	p.Choices, p.Default = choices, starlark.String(choices[0]).String()
	return p
}

// stepParams returns own, followed by the parameters that every step has.
func stepParams(timeout string, own ...Param) []Param {
	when := option("when", TypeString, "`\"destroy\"` runs it before its resource is deleted or replaced, and at no other time.").withChoices("create", "destroy")
	when.Immediate = true
	return append(own,
		option("name", TypeString, "What plans and logs call the step."),
		option("connection", TypeConnection, "Used instead of the task's."),
		option("timeout", TypeDuration, "The time limit of each attempt: `\"90s\"`, or a number of seconds.").withDefault(timeout),
		option("retries", typeCount, "How many more attempts follow one that fails.").withDefault("0"),
		option("retry_delay", TypeDuration, "The pause between attempts.").withDefault(`"5s"`),
		option("creates", TypeString, "Skips the step if this path exists."),
		option("unless", TypeString, "Skips the step if this command succeeds."),
		option("on_failure", TypeString, "Whether a failure ends the task.").withChoices("fail", "continue"),
		when,
	)
}

func sudoParam() Param {
	return option("sudo", TypeBool|TypeString, "`True` acts as root, and a name as that user.").withDefault("False")
}

func commandParams() []Param {
	return stepParams("",
		Param{Name: "commands", Type: TypeString | typeStrings, Doc: "Text, or a list of lines, for one shell. It stops at the first that fails."},
		option("script", TypeString, "A local file to run instead. Its `#!` line is obeyed."),
		option("args", typeWords, "The script's arguments."),
		option("argv", typeWords, "A program and its arguments to run instead, which no shell reads."),
		option("env", typeEnvironment, "Environment variables."),
		option("cwd", TypeString, "The folder to run in."),
		option("stdin", TypeString, "The standard input.").withoutPath(readItHint),
		sudoParam(),
		option("interpreter", typeStrings, "What reads the commands or the script instead of the shell, such as `[\"bash\"]`, `[\"pwsh\"]` or `[\"cmd\"]`."),
		option("pty", TypeBool, "Gives the command a terminal.").withDefault("False"),
		option("ok_codes", typeInts, "The exit statuses that count as success.").withDefault("[0]"),
		option("secret", TypeBool, "Makes its output secret.").withDefault("False"),
	)
}

func stepBuiltins() []Builtin {
	exclude := option("exclude", TypeString|typeStrings, "Globs of what to leave out of a folder.")
	steps := []Builtin{{
		Name: string(runtime.RemoteExec), Params: commandParams(), Run: newStep(checkCommand),
		Doc:     "Runs commands on the machine, in a fresh shell: `sh -e` on Unix, PowerShell on Windows.",
		Example: `remote_exec(["apt-get update", "apt-get install -y nginx"], sudo = True)`,
	}, {
		Name: string(runtime.LocalExec), Params: commandParams(), Run: newStep(checkCommand),
		Doc:     "Runs commands on this machine, in the main script's folder.",
		Example: `local_exec("make dist", env = {"VERSION": "1.4"})`,
	}, {
		Name: string(runtime.File), Run: newStep(checkFile),
		Doc: "Makes a path on the machine a copy of a local file or folder, or gives it content. It makes parents, replaces each file atomically, keeps links and the run bit, and sends only what differs.",
		Params: stepParams("",
			Param{Name: "destination", Type: TypeString, Required: true, Doc: "The copy's own path; a trailing slash changes nothing. A relative one starts at the login's home."},
			Param{Name: "source", Type: TypeString, Doc: "A local file or folder."},
			option("content", TypeString, "The file's text, instead of a source.").withoutPath("to copy that file, use source = ..."),
			option("mode", typeMode, "Permissions, as `\"0644\"` or `0o644`. Secret content gets 0600 by default."),
			option("owner", TypeString|TypeInt, "The user that owns it."),
			option("group", TypeString|TypeInt, "The group that owns it."),
			sudoParam(),
			option("delete", TypeBool, "Removes from a folder what the source lacks.").withDefault("False"),
			exclude,
		),
		Example: `file("/etc/motd", content = "Managed by starprov\n", mode = "0644", sudo = True)`,
	}, {
		Name: string(runtime.Download), Run: newStep(func(c *Call) error { return c.notEmpty("source", "destination") }),
		Doc: "Copies a file or folder from the machine to this one.",
		Params: stepParams("",
			Param{Name: "source", Type: TypeString, Required: true, Doc: "The path on the machine."},
			Param{Name: "destination", Type: TypeString, Required: true, Doc: "The local path."},
			sudoParam(),
			option("mode", typeMode, "The permissions of the copy.").withDefault(`"0600"`),
			exclude,
		),
		Example: `download("/etc/kubernetes/admin.conf", "kubeconfig", sudo = True)`,
	}, {
		Name: string(runtime.WaitFor), Run: newStep(checkWait),
		Doc: "Tries something on the machine until it holds.",
		Params: stepParams(`"5m"`,
			Param{Name: "command", Type: TypeString | typeStrings, Doc: "A command, or a list of lines, that must succeed."},
			option("port", typePort, "A TCP port of the machine that must accept connections."),
			option("path", TypeString, "A path that must exist."),
			sudoParam(),
		),
		Example: `wait_for(port = 5432, timeout = "2m")`,
	}, {
		Name: string(runtime.Reboot), Run: newStep(func(c *Call) error { return c.notEmpty("command") }),
		Doc:     "Restarts the machine, sees that it really booted again, and reconnects.",
		Params:  stepParams(`"10m"`, Param{Name: "command", Type: TypeString, Doc: "What restarts it, instead of the system's usual command."}, sudoParam().withDefault("")),
		Example: `reboot(unless = "test ! -e /var/run/reboot-required")`,
	}}
	for i := range steps {
		kind := runtime.StepKind(steps[i].Name)
		steps[i].Returns, steps[i].standIn = "a step", func(pos runtime.Pos) starlark.Value { return standInStep(pos, kind) }
	}
	return steps
}

func newStep(check func(*Call) error) func(*Call) (starlark.Value, error) {
	return func(c *Call) (starlark.Value, error) {
		if err := errors.Join(check(c), c.notEmpty("creates", "unless"), c.checkOnDisk()); err != nil {
			return nil, err
		}
		arguments, err := c.Arguments("connection", "when")
		if err != nil {
			return nil, err
		}
		return c.Step(runtime.StepKind(c.function.builtin.Name), arguments)
	}
}

func checkCommand(c *Call) error {
	problems := []error{c.exactlyOne("commands", "script", "argv"), c.atMostOne("argv", "interpreter"), c.notEmpty("script", "argv", "interpreter", "ok_codes")}
	if c.Argument("args") != nil && c.Argument("script") == nil {
		problems = append(problems, c.errorf("args", "args is only for a script").Hint("to run a program with arguments, use argv = [program, ...]"))
	}
	if _, isPath := c.Argument("commands").(deferred.Path); isPath && c.function.builtin.Name == string(runtime.RemoteExec) {
		problems = append(problems, c.errorf("commands", "commands is the path of a local file").Hint("to run that file on the machine, use script = ..."))
	}
	if c.function.builtin.Name == string(runtime.LocalExec) && c.Argument("connection") != nil {
		problems = append(problems, c.errorf("connection", "it runs on this machine, and takes no connection").Hint("use remote_exec"))
	}
	return errors.Join(problems...)
}

func checkFile(c *Call) error {
	problems := []error{c.exactlyOne("source", "content"), c.notEmpty("destination", "source")}
	if c.Argument("content") != nil && (c.flag("delete") || c.Argument("exclude") != nil && starlark.Len(c.Argument("exclude")) > 0) {
		problems = append(problems, c.errorf("content", "delete and exclude are only for a folder").Hint("remove them, or give a folder as source"))
	}
	return errors.Join(problems...)
}

func checkWait(c *Call) error {
	return errors.Join(c.exactlyOne("command", "port", "path"), c.notEmpty("command", "path"))
}

// checkOnDisk refuses a path into an embedded library.
func (c *Call) checkOnDisk() error {
	for _, name := range []string{"source", "script", "cwd"} {
		if path, isPath := c.Argument(name).(deferred.Path); isPath {
			if library := c.e.locate(string(path)).library; library != nil && library.Files != nil {
				return c.errorf(name, "the files of %s are not on disk", library.Name).Hint("pass their text instead, from read_file(path(...))")
			}
		}
	}
	return nil
}
