//go:build !unix

package connect

import "math"

func openFileLimit() uint64 { return math.MaxUint64 }
