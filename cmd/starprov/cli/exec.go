package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
)

func execCommand() command {
	return command{
		name:     "exec",
		operands: "[ADDRESS] -- COMMAND...",
		summary:  "Run a command on the machines that match a glob",
		details: `One word after -- is a line for the machine's shell. Several words are a program
and its arguments, which no shell reads. With --limit, --only or --skip,
ADDRESS may be left out. A bare name will do for a machine if no other has it.`,
		define: defineExec,
	}
}

func defineExec(flags *pflag.FlagSet) action {
	var options runtime.Options
	sudo := flags.Bool("sudo", false, "run it as root")
	asJSON := flags.Bool("json", false, "print one JSON event a line")
	addLimitFlags(flags, &options)
	addParallelismFlag(flags, &options)
	source := addScriptFlags(flags).withPath(flags)
	store := addStoreFlags(flags)

	execute := func(ctx context.Context, w *watcher, pattern string, words []string) (*runtime.Result, error) {
		remote := comm.Command{Argv: words}
		if len(words) == 1 {
			remote = comm.Command{Lines: words}
		}
		if *sudo {
			remote.Sudo = "root"
		}
		s, program, err := source.evaluate(ctx, w.env, nil)
		if err != nil {
			return nil, err
		}
		db, err := store.open(s, program.State)
		if err != nil {
			return nil, err
		}
		defer db.Close()
		defer w.start(ctx, s, program)()
		options.Events = w.display.Event
		return runtime.Exec(ctx, program, db, pattern, remote, s.runtimeOptions(options))
	}
	return func(ctx context.Context, env *environment, operands []string) error {
		isLimited := flags.Changed("limit") || flags.Changed("only") || flags.Changed("skip")
		addresses := flags.ArgsLenAtDash()
		if isLimited && addresses == 0 {
			operands, addresses = append([]string{"*"}, operands...), 1
		}
		// An unquoted glob that the shell expanded must not turn into the command.
		if addresses != 1 {
			return &runtime.Diagnostic{Summary: "`starprov exec` takes one address, then --, then the command", Hint: "write starprov exec 'instance.web*' -- uptime"}
		}
		w := &watcher{env: env, asJSON: *asJSON, outputOnly: true}
		result, err := execute(ctx, w, operands[0], operands[1:])
		return w.report(ctx, result, err)
	}
}
