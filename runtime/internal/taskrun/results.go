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
	// returned is the result of the task's last operation.
	returned value.Value
}

// noteOperation takes the results of an operation. One that gave no output leaves an earlier command's.
func (r *results) noteOperation(result steps.Result, depth int) {
	if depth == 0 {
		r.returned = result.Returned
	}
	if result.Exited || result.Outcome == steps.Skipped && depth == 0 {
		*r = results{result.Stdout, result.Stderr, result.Exited, result.ExitCode, result.Secret, r.returned}
	}
}

// values returns the results as a script reads them, and which streams were too long for that.
func (r *results) values(secrets *vault.Vault) (all map[program.TaskField]value.Value, tooLong []program.TaskField) {
	if !r.exited {
		return map[program.TaskField]value.Value{program.Stdout: {}, program.Stderr: {}, program.ExitCode: {}, program.Returned: r.returned}, nil
	}
	all = map[program.TaskField]value.Value{program.ExitCode: value.Int(int64(r.exitCode)), program.Returned: r.returned}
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
