package need

import (
	"os"
	"os/signal"
	"syscall"
)

// Signals lets a hang-up and an interrupt reach the programs that tests start. Under nohup or a
// background shell those would inherit that they are ignored. Call it from TestMain.
func Signals() {
	for _, sent := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(sent) {
			signal.Notify(make(chan os.Signal, 1), sent)
		}
	}
}
