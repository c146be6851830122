//go:build !windows

package terminal

import "os"

func enableControlSequences(*os.File) bool { return true }
