package transfer

import (
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// WithRunBits returns entries as a Unix machine should get them. Files on Windows have no run bit, so
// there it is given to those that start as a script or a Linux program does.
//
// It is no part of [comm.Scan], whose modes are in tasks' fingerprints.
func WithRunBits(entries []comm.Entry) []comm.Entry {
	if runtime.GOOS != "windows" {
		return entries
	}
	entries = slices.Clone(entries)
	for i, entry := range entries {
		if entry.Mode.IsRegular() && isRunnableFile(entry) {
			entries[i].Mode |= 0o111
		}
	}
	return entries
}

// isRunnableFile is false for content that is not from a file, which has no run bit on any system.
// A file that cannot be read fails when it is sent.
func isRunnableFile(entry comm.Entry) bool {
	content, err := entry.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	start := make([]byte, 4)
	_, _ = content.ReadAt(start, 0)
	_, isFile := content.(*os.File)
	return isFile && (strings.HasPrefix(string(start), "#!") || string(start) == "\x7fELF")
}
