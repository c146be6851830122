//go:build !unix

package sources

import "time"

func changeTime(string) time.Time { return time.Time{} }
