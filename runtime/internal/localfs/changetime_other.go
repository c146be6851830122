//go:build !unix

package localfs

import "time"

const hasChangeTimes = false

func changeTime(string) time.Time    { return time.Time{} }
func ownChangeTime(string) time.Time { return time.Time{} }
