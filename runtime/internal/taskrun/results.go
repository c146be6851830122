package taskrun

import (
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// results is what the last step that gives results gave.
type results struct {
	stdout, stderr steps.Capture
	exited         bool
	exitCode       int
	secret         bool
}

// values returns the results as a script reads them, and which streams were too long for that.
func (r *results) values(secrets *vault.Vault) (all map[program.TaskField]value.Value, tooLong []program.TaskField) {
	if !r.exited {
		return map[program.TaskField]value.Value{program.Stdout: {}, program.Stderr: {}, program.ExitCode: {}}, nil
	}
	all = map[program.TaskField]value.Value{program.ExitCode: value.Int(int64(r.exitCode))}
	keep := func(field program.TaskField, stream *steps.Capture) {
		if stream.Overflowed {
			tooLong = append(tooLong, field)
		} else {
			all[field] = secrets.Classify(stream.Text())
		}
	}
	keep(program.Stdout, &r.stdout)
	keep(program.Stderr, &r.stderr)
	if r.secret {
		MakeSecret(all, program.Stdout, program.Stderr, program.ExitCode)
	}
	return all, tooLong
}
