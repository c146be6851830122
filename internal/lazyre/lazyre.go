// Package lazyre compiles a package's regular expressions when they are first used, and not at every start of the program.
package lazyre

import (
	"regexp"
	"sync"
)

// New returns what gives the compiled pattern. That panics if the pattern is wrong.
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
