package main

import (
	"fmt"
	"os/exec"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
)

func init() { scriptCommands["terminal"] = scriptTerminal }

// scriptTerminal drives a real terminal of 80 columns and 24 rows.
//
//	terminal start COMMAND   runs a shell command on a new screen, which stays after it ends
//	terminal type KEY...     sends text, or keys as tmux names them: Enter, Tab, C-c
//	terminal await REGEXP    waits until the screen matches, and makes the screen the script's stdout
//	terminal resize COLUMNS ROWS
//	terminal history         makes all that was ever shown the script's stdout, with its colours
func scriptTerminal(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) > 1 || len(args) == 1 && args[0] == "history", "terminal start|type|await|resize|history ...")
	switch args[0] {
	case "start":
		startTerminal(ts, args[1])
	case "type":
		tmux(ts, append([]string{"send-keys", "--"}, args[1:]...)...)
	case "await":
		pattern, err := regexp.Compile("(?m)" + args[1])
		ts.Check(err)
		var screen string
		if !eventually(func() bool { screen = tmux(ts, "capture-pane", "-p"); return pattern.MatchString(screen) }) {
			ts.Fatalf("the screen never matched:\n%s", screen)
		}
		fmt.Fprint(ts.Stdout(), screen)
	case "resize":
		tmux(ts, "resize-window", "-x", args[1], "-y", args[len(args)-1])
	case "history":
		fmt.Fprint(ts.Stdout(), tmux(ts, "capture-pane", "-p", "-e", "-S", "-"))
	default:
		ts.Fatalf("terminal has no verb %q", args[0])
	}
}

func startTerminal(ts *testscript.TestScript, command string) {
	need.Program(testOf(ts), "tmux")
	// Each screen has a server of its own, which takes the script's environment as it is now.
	ts.Setenv("SCREENS", ts.Getenv("SCREENS")+"i")
	stop := tmuxCommand(ts, "kill-server")
	ts.Defer(func() { _ = stop.Run() })
	ts.Check(ts.Exec("tmux", "-u", "-f", "/dev/null", "-S", tmuxSocket(ts), "new-session", "-d", "-x", "80", "-y", "24",
		"sh", "-c", "trap : INT; "+command+`; echo "[status $?]"; exec sleep 600`))
}

func tmuxSocket(ts *testscript.TestScript) string {
	return ts.Getenv("WORK") + "/." + ts.Getenv("SCREENS")
}

func tmuxCommand(ts *testscript.TestScript, args ...string) *exec.Cmd {
	return exec.Command("tmux", append([]string{"-u", "-S", tmuxSocket(ts)}, args...)...)
}

func tmux(ts *testscript.TestScript, args ...string) string {
	output, err := tmuxCommand(ts, args...).CombinedOutput()
	if err != nil {
		ts.Fatalf("tmux %v: %v\n%s", args, err, output)
	}
	return string(output)
}
