// Package modulerun runs one of Ansible's modules on a host. One Python there, for each user, gets the
// module's files once and forks for each call.
package modulerun

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/ansiblemod"
	"github.com/starprov/starprov/internal/shellquote"
	"github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/runtime/value"
)

// Request is one call of a module.
type Request struct {
	Module string
	// Arguments is a map that is known.
	Arguments value.Value
	// Python is the host's interpreter, or empty for its usual one.
	Python    string
	Sudo, Dir string
	Env       map[string]string
	// Check has the module only say what it would change.
	Check bool
}

// ErrNotRun is wrapped by an error after which the host is sure to be as it was.
var ErrNotRun = errors.New("the module was not run")

type notRunError struct{ error }

func (e notRunError) Unwrap() []error { return []error{e.error, ErrNotRun} }

// answer is what server.py says to a request.
type answer struct {
	Refusal string `json:"refusal"`
	Detail  string `json:"detail"`
	Status  int    `json:"status"`
	Stdout  string `json:"stdout"`
	Stderr  string `json:"stderr"`
}

// Run returns what the module reports, which may be that it has failed.
func Run(ctx context.Context, conn comm.Conn, request Request) (*Report, error) {
	if conn.Platform() != comm.Unix {
		return nil, notRunError{comm.WithHint(errors.New("modules of Ansible cannot run on a Windows host"), "use remote_exec(...), or @std//windows.star")}
	}
	module, err := ansiblemod.Lookup(ctx, request.Module)
	if err != nil {
		return nil, notRunError{err}
	}
	call, err := request.call(module)
	if err != nil {
		return nil, notRunError{err}
	}
	got, err := ask(ctx, conn, call)
	if err == nil && slices.Contains([]string{"stale", "python", "old"}, got.Refusal) { // the host may have changed since the program started
		call.Fresh = true
		got, err = ask(ctx, conn, call)
	}
	if err != nil {
		return nil, err
	}
	if got.Refusal != "" {
		return nil, got.explain(module)
	}
	return readReport(got), nil
}

func (a answer) explain(module *ansiblemod.Module) error {
	refuse := func(advice, format string, operands ...any) error {
		return notRunError{comm.WithHint(fmt.Errorf(format, operands...), advice)}
	}
	switch in := module.Installation; a.Refusal {
	case "python":
		return refuse(`install it in an earlier step, as with package("python3") of @std//packages.star, or name it with python = ...`,
			"the host has no %s, which modules of Ansible need", a.Detail)
	case "old":
		return refuse("install a newer one and name it with python = ..., or use an older Ansible",
			"%s, and the modules of ansible-core %s need 3.%d", a.Detail, in.Version, in.OldestPython())
	case "cwd":
		return refuse("it must exist, and be open to the user that the step runs as", "cannot enter the working folder %q", a.Detail)
	case "folder":
		return refuse("one of $TMPDIR, /tmp and /var/tmp must be writable, with room to spare", "cannot save the module on the host: %s", a.Detail)
	case "long":
		return fmt.Errorf("the module printed more than the limit of %s", a.Detail)
	}
	return fmt.Errorf("the host refused the module: %s", a.Refusal)
}

func ask(ctx context.Context, conn comm.Conn, call comm.Call) (got answer, err error) {
	var line string
	if caller, ok := conn.(comm.Caller); ok {
		line, err = caller.Call(ctx, call)
	} else {
		line, err = callOnce(ctx, conn, call)
	}
	if err == nil && json.Unmarshal([]byte(line), &got) != nil {
		err = comm.WithHint(errors.New("the host's answer is not that of starprov's Python program"), "python must name a Python 3 that prints nothing of its own")
	}
	return got, err
}

// callOnce starts the program for this call alone, on a connection that cannot keep it.
func callOnce(ctx context.Context, conn comm.Conn, call comm.Call) (string, error) {
	var input bytes.Buffer
	for _, line := range call.Setup {
		input.WriteString(line.Text + "\n")
	}
	input.WriteString(call.Request + "\n")
	stdout, stderr := &text.Tail{Size: 128 << 20}, &text.Tail{Size: 2 << 10}
	status, err := conn.Run(ctx, comm.Command{Lines: []string{call.Program}, Sudo: call.Sudo, Stdin: input.Bytes(), Stdout: stdout, Stderr: stderr})
	if err == nil && status != 0 {
		err = fmt.Errorf("the host's Python ended with status %d: %s", status, strings.TrimSpace(stderr.WholeLines()))
	}
	return stdout.WholeLines(), err
}

// bootstrap runs the first line of input. It leaves the working folder out of Python's path, since its owner may be another user.
const bootstrap = `import sys; sys.path[:] = filter(None, sys.path); import json; exec(json.loads(open(0, "rb", 0, closefd=False).readline().decode()))`

// program prefers the system's Python, which has the libraries of its package manager.
func program(python string) string {
	candidates := "/usr/bin/python3 python3 /usr/libexec/platform-python"
	if python != "" {
		candidates = shellquote.Word(python)
	}
	missing, _ := json.Marshal(answer{Refusal: "python", Detail: cmp.Or(python, "python3")}) // it cannot fail
	return fmt.Sprintf(`export PWD
for sp_python in %s; do
	if [ -x "$(command -v "$sp_python")" ]; then exec "$sp_python" -c %s starprov-ansible; fi
done
while read -r sp_line && [ "$sp_line" ]; do
	case $sp_line in '{"import"'*) printf '%%s\n' %s ;; esac
done`, candidates, shellquote.Word(bootstrap), shellquote.Word(string(missing)))
}
