package posix

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/powershell"
	"github.com/starprov/starprov/internal/text"
)

// program is what a job runs once its folder and environment are set.
type program struct {
	commands string
	// If fileName is set, content is saved under it first, and commands find it at $sp_file.
	fileName string
	content  []byte
	// compiled says that the file itself is run, and not read by an interpreter.
	compiled bool
}

// strict makes a shell stop at failures. With `command`, an unknown option is not fatal.
const strict = "command set -o pipefail 2>/dev/null; set -e\n"

func programOf(cmd comm.Command) (program, error) {
	if err := checkCommand(cmd); err != nil {
		return program{}, err
	}
	switch {
	case len(cmd.Argv) > 0:
		return program{commands: "exec " + quoteAll(cmd.Argv)}, nil
	case len(cmd.Lines) == 0:
		content, err := asUnixText(cmd.Script)
		if err != nil {
			return program{}, err
		}
		return scriptProgram(cmd, content), nil
	}
	text := strings.Join(cmd.Lines, "\n") + "\n"
	switch {
	case len(cmd.Interpreter) == 0:
		return program{commands: strict + checkedLines(cmd.Lines)}, nil
	case isShell(cmd.Interpreter):
		// zsh has pipefail, but its `command` finds only programs.
		text = "(set -o pipefail) 2>/dev/null && set -o pipefail; set -e\n" + checkedLines(cmd.Lines)
	case powershell.IsInterpreter(cmd.Interpreter):
		text = "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; " + text
	}
	return interpreted(cmd.Interpreter, "commands", []byte(text), nil), nil
}

func checkCommand(cmd comm.Command) error {
	for name, value := range cmd.Env {
		if !isVariableName(name) {
			return comm.WithHint(fmt.Errorf("%q cannot be the name of an environment variable", name),
				"a name has letters, digits and _, and does not start with a digit")
		}
		if strings.ContainsRune(value, 0) {
			return fmt.Errorf("the environment variable %s holds a NUL character", name)
		}
	}
	for _, word := range slices.Concat(cmd.Lines, cmd.Argv, cmd.Args, cmd.Interpreter, []string{cmd.Dir, cmd.Sudo, cmd.ScriptName}) {
		if strings.ContainsRune(word, 0) {
			return errors.New("the command holds a NUL character")
		}
	}
	return nil
}

func isVariableName(name string) bool {
	const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", "0123456789"
	return name != "" && strings.Trim(name, letters+digits) == "" && !strings.Contains(digits, name[:1])
}

// scriptProgram reads the #! line itself, as the kernel would, so that the file need not be
// on a file system that allows execution.
func scriptProgram(cmd comm.Command, content []byte) program {
	name := path.Base(cmd.ScriptName)
	if name == "." || name == ".." || name == "/" {
		name = "script"
	}
	if len(cmd.Interpreter) > 0 {
		return interpreted(cmd.Interpreter, name, content, cmd.Args)
	}
	first, _, _ := bytes.Cut(content, []byte("\n"))
	line, hasLine := strings.CutPrefix(string(first), "#!")
	line = strings.TrimSpace(line)
	start := `set -- -e; (set -o pipefail) 2>/dev/null && set -- -e -o pipefail; exec sh "$@"`
	compiled := bytes.IndexByte(first, 0) >= 0
	if compiled {
		start = "exec"
	} else if gap := strings.IndexAny(line, " \t"); hasLine && gap >= 0 {
		start = "exec " + quoteAll([]string{line[:gap], strings.TrimSpace(line[gap:])})
	} else if hasLine && line != "" {
		start = "exec " + quote(line)
	}
	return program{commands: start + ` "$sp_file" ` + quoteAll(cmd.Args), fileName: name, content: content, compiled: compiled}
}

// asUnixText undoes what an editor on Windows does to a script: UTF-16, a BOM, and CRLF throughout.
func asUnixText(script []byte) ([]byte, error) {
	content, err := text.Decode(script)
	if err != nil {
		return nil, fmt.Errorf("cannot read the script: %w", err)
	}
	first, _, _ := bytes.Cut(content, []byte("\n"))
	if bytes.HasSuffix(first, []byte("\r")) && bytes.IndexByte(content, 0) < 0 {
		return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), nil
	}
	return content, nil
}

// interpreted gives content to an interpreter as a file, which keeps it out of the process list.
// Only an interpreter that ends in an option such as -e is given the text itself.
func interpreted(interpreter []string, name string, content []byte, args []string) program {
	words := slices.Clone(interpreter)
	last := len(interpreter) - 1
	option := words[last]
	switch {
	case powershell.IsInterpreter(words):
		if strings.EqualFold(words[0], "powershell") {
			words[0] = "pwsh"
		}
		words = []string{words[0], "-NoLogo", "-NoProfile", "-NonInteractive", "-File"}
		name = cmp.Or(strings.TrimSuffix(name, ".ps1"), "script") + ".ps1"
	case isShell(words):
		if option == "-c" {
			words = words[:last]
		} else if strings.HasPrefix(option, "-") && !strings.HasPrefix(option, "--") {
			words[last] = strings.ReplaceAll(option, "c", "")
		}
	case slices.Contains([]string{"-c", "-e", "-E", "-r", "--eval"}, option):
		return program{commands: "exec " + quoteAll(slices.Concat(words, []string{string(content)}, args))}
	}
	return program{commands: "exec " + quoteAll(words) + ` "$sp_file" ` + quoteAll(args), fileName: name, content: content}
}

// isShell reports whether an interpreter is of sh's family, perhaps started through env.
func isShell(interpreter []string) bool {
	name := path.Base(interpreter[0])
	if (name == "env" || name == "busybox") && len(interpreter) > 1 {
		return isShell(interpreter[1:])
	}
	return slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "mksh", "zsh"}, name)
}
