// Package shellquote makes any text one word of a POSIX shell.
//
// Scripts put its results in commands, so they are part of fingerprints and must not change.
package shellquote

import "strings"

// Word puts text in single quotes.
func Word(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// WordIfNeeded is for commands that people read. It leaves text alone if no shell would change it.
func WordIfNeeded(text string) string {
	const harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@"
	if text != "" && strings.Trim(text, harmless) == "" {
		return text
	}
	return Word(text)
}
