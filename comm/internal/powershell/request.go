package powershell

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/text"
)

// The kinds of request that run.ps1 knows.
const (
	kindLines   = "lines"
	kindScript  = "script"
	kindProgram = "program"
	kindBatch   = "batch"
)

// request is a command in the terms of run.ps1.
type request struct {
	kind, dir   string
	environment []string
	// content goes into a temporary file with this extension, if there is one.
	content   []byte
	extension string
	// words are a PowerShell script's arguments, or a program and its own.
	words []string
	// setsProcessStatus says that the script may end its process, or choose its status, behind
	// the back of run.ps1.
	setsProcessStatus bool
}

// newRequest translates cmd. In words, file stands for the path of the temporary file.
func newRequest(cmd comm.Command, file string) (request, error) {
	if err := checkCommand(cmd); err != nil {
		return request{}, err
	}
	r := request{kind: kindProgram, dir: cmd.Dir, words: cmd.Argv}
	for _, name := range slices.Sorted(maps.Keys(cmd.Env)) {
		r.environment = append(r.environment, name+"="+cmd.Env[name])
	}
	if len(cmd.Argv) > 0 {
		return r, nil
	}
	isScript := len(cmd.Lines) == 0
	source := strings.Join(cmd.Lines, "\n")
	if isScript {
		decoded, err := text.Decode(cmd.Script)
		if err != nil {
			return r, fmt.Errorf("cannot read the script: %w", err)
		}
		source = string(decoded)
	}
	extension := strings.ToLower(path.Ext(cmd.ScriptName))
	switch language := languageOf(cmd.Interpreter, extension); language {
	case "powershell":
		if !utf8.ValidString(source) {
			return r, comm.WithHint(errors.New("the script is neither UTF-8 nor UTF-16"), "save it as UTF-8")
		}
		r.kind = kindLines
		r.extension = ".ps1"
		r.content = []byte(source)
		r.words = cmd.Args
		if isScript {
			r.kind = kindScript
		}
		r.setsProcessStatus = matches(`(?i)environment\]::exit\(|\.setshouldexit\(`, source)
	case "cmd":
		if !isScript {
			r.kind, source = kindBatch, checkedBatch(source)
		}
		source = strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\n", "\r\n")
		r.extension = ".cmd"
		r.content = []byte(source)
		r.words = append([]string{file}, cmd.Args...)
		if extension == ".bat" {
			r.extension = extension
		}
	case "native":
		r.extension = extension
		r.content = cmd.Script
		r.words = append([]string{file}, cmd.Args...)
	case "other":
		if matches(`^-\w*[ce]$`, cmd.Interpreter[len(cmd.Interpreter)-1]) { // bash -c, node -e
			r.words = slices.Concat(cmd.Interpreter, []string{source}, cmd.Args)
			break
		}
		r.extension = ".tmp"
		r.content = cmd.Script
		r.words = slices.Concat(cmd.Interpreter, []string{file}, cmd.Args)
		if matches(`^\.\w+$`, extension) {
			r.extension = extension
		}
		if !isScript {
			r.content = []byte(source + "\n")
		}
	default:
		return r, comm.WithHint(fmt.Errorf("nothing is known to run a %s script on Windows", extension),
			`name a program, such as interpreter = ["python"]`)
	}
	return r, nil
}

func languageOf(interpreter []string, extension string) string {
	switch {
	case IsInterpreter(interpreter), len(interpreter) == 0 && cmp.Or(extension, ".ps1") == ".ps1":
		return "powershell"
	case len(interpreter) > 0 && programName(interpreter[0]) == "cmd":
		return "cmd"
	case len(interpreter) > 0:
		return "other"
	case extension == ".cmd" || extension == ".bat":
		return "cmd"
	case extension == ".exe":
		return "native"
	}
	return ""
}

func checkCommand(cmd comm.Command) error {
	if err := refuseSudo(cmd.Sudo); err != nil {
		return err
	}
	if cmd.PTY {
		return comm.WithHint(errors.New("PowerShell cannot be given a terminal"), "leave pty out")
	}
	for name, value := range cmd.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%q cannot be the name of an environment variable", name)
		}
		if !isText(value) {
			return fmt.Errorf("the environment variable %s holds a NUL character, or bytes that are not UTF-8", name)
		}
	}
	if !isText(slices.Concat(cmd.Argv, cmd.Args, cmd.Interpreter, cmd.Lines, []string{cmd.Dir})...) {
		return errors.New("the command holds a NUL character, or bytes that are not UTF-8")
	}
	return nil
}

func refuseSudo(user string) error {
	if user == "" {
		return nil
	}
	return comm.WithHint(errors.New("sudo is not available with PowerShell"), "leave sudo out, and log in as an administrator")
}

// isText reports whether each of values can be a field of a frame.
func isText(values ...string) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) || strings.Contains(value, "\x00") })
}
