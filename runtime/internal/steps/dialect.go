package steps

import (
	"strings"

	"github.com/starprov/starprov/comm"
)

// dialect gives the commands that steps need on one platform. Users' text reaches them through the
// environment, so it is never read as code.
type dialect interface {
	// condition returns a user's lines, so that they exit with 0 only if what they test holds.
	condition(lines []string) []string
	// saysNo reports whether the output of a test that exited with 0 means no all the same.
	saysNo(stdout string) bool
	// pathExists exits with 0 if path exists, or with statusHidden. A relative one starts at dir,
	// which need not exist.
	pathExists(dir, path string) comm.Command
	// splitPath cuts a path after its last separator.
	splitPath(path string) (folder, name string)
	// withPath runs a user's lines with $1 set to the absolute form of path.
	withPath(path, lines string) comm.Command
	// removeMatching removes the files in a folder whose names are prefix, so many characters, and suffix.
	removeMatching(folder, prefix string, characters int, suffix string) comm.Command
	// portOpen exits with 0 if something on the host listens on a TCP port.
	portOpen(port int) comm.Command
	// connects exits with 0 if the host can open a TCP connection within a few seconds.
	connects(host string, port int) comm.Command
	// bootID prints a line that differs from boot to boot. A second line is the login's user id on Unix,
	// and stillStarting or nothing on Windows.
	bootID() comm.Command
	restart() comm.Command
	// endedByRestart reports whether a restart command's status means that the restart has begun.
	endedByRestart(code int) bool
	successCodes() []int
}

func dialectOf(platform comm.Platform) dialect {
	if platform == comm.Windows {
		return windows{}
	}
	return unix{}
}

func startsAtHome(path, separators string) bool {
	return path == "~" || len(path) > 1 && path[0] == '~' && strings.Contains(separators, path[1:2])
}
