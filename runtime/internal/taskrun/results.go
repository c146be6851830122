package taskrun

import (
	"strings"

	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// maxCaptured bounds each stream that a script reads.
const maxCaptured = 4 << 20

// results is what the last step that gives results gave.
type results struct {
	stdout, stderr capture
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
	keep := func(field program.TaskField, stream *capture) {
		if stream.overflowed {
			tooLong = append(tooLong, field)
		} else {
			all[field] = secrets.Classify(value.String(stream.text()))
		}
	}
	keep(program.Stdout, &r.stdout)
	keep(program.Stderr, &r.stderr)
	if r.secret {
		MakeSecret(all, program.Stdout, program.Stderr, program.ExitCode)
	}
	return all, tooLong
}

// capture keeps a stream that the script reads.
type capture struct {
	data       []byte
	overflowed bool
}

func (c *capture) Write(data []byte) (int, error) {
	if len(c.data)+len(data) > maxCaptured {
		c.overflowed = true
	}
	if !c.overflowed {
		c.data = append(c.data, data...)
	}
	return len(data), nil
}

// text returns the stream less its final line end.
func (c *capture) text() string {
	text, ended := strings.CutSuffix(string(c.data), "\n")
	if ended {
		return strings.TrimSuffix(text, "\r")
	}
	return text
}
