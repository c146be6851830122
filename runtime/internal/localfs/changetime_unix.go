//go:build unix

package localfs

import (
	"time"

	"golang.org/x/sys/unix"
)

const hasChangeTimes = true

func changeTime(name string) time.Time {
	var stat unix.Stat_t
	if unix.Stat(name, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}

// ownChangeTime is changeTime for a link itself.
func ownChangeTime(name string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(name, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}
