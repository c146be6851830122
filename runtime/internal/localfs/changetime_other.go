//go:build !unix

package localfs

import "time"

func changeTime(string) time.Time { return time.Time{} }
