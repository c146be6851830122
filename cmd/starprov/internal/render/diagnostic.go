// Package render turns plans, events, results and errors into what people and programs read.
package render

import (
	"fmt"
	"io"

	"github.com/starprov/starprov/runtime"
)

// Error writes each diagnostic that err is made of.
func Error(w io.Writer, err error) {
	for _, diagnostic := range runtime.Diagnostics(err) {
		fmt.Fprintf(w, "error: %s\n", diagnostic)
	}
}
