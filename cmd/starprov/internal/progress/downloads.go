package progress

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime/tfplugin"
)

// Downloads returns a function that names each provider that is downloaded, with a bar on a terminal.
func Downloads(w io.Writer) func(tfplugin.Progress) {
	var (
		mu       sync.Mutex
		named    = map[string]bool{}
		lastDraw time.Time
	)
	return func(p tfplugin.Progress) {
		mu.Lock()
		defer mu.Unlock()
		name, clearLine := terminal.Escape(p.Source+" "+p.Version), ""
		if terminal.IsScreen(w) {
			clearLine = "\r\x1b[K"
		}
		if !named[name] {
			named[name] = true
			fmt.Fprintf(w, "%sDownloading %s\n", clearLine, name)
		}
		switch {
		case p.Done:
			fmt.Fprint(w, clearLine)
		case clearLine != "" && p.Total > 0 && time.Since(lastDraw) >= refreshInterval:
			lastDraw = time.Now()
			columns, _ := terminal.Size(w)
			fmt.Fprint(w, clearLine+terminal.Fit(bar(p.Received, p.Total)+" "+transferText(p.Received, p.Total)+" "+name, columns-1))
		}
	}
}
