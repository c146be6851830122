//go:build !windows

package fsutil

// Restrict does on Windows what mode 0600 or 0700 does elsewhere. Here that mode has done it already.
func Restrict(string) error { return nil }
