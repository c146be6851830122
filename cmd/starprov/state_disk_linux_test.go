package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
)

func init() { scriptCommands["disk"] = scriptDisk }

// scriptDisk gives a folder a small file system of its own, which binds root too.
func scriptDisk(ts *testscript.TestScript, negated bool, args []string) {
	const usage, size = "disk mount|fill|free|readonly DIR", 2 << 20
	needArgs(ts, negated, len(args) == 2, usage)
	need.Sandbox(testOf(ts))
	dir := ts.MkAbs(args[1])
	switch filler := filepath.Join(dir, "filler"); args[0] {
	case "mount":
		ts.Check(os.MkdirAll(dir, 0o700))
		ts.Check(syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"))
		ts.Defer(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	case "fill":
		if err := os.WriteFile(filler, make([]byte, size+1), 0o600); !errors.Is(err, syscall.ENOSPC) {
			ts.Fatalf("the disk did not fill: %v", err)
		}
	case "free":
		ts.Check(os.Remove(filler))
	case "readonly":
		ts.Check(syscall.Mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	default:
		ts.Fatalf("usage: %s", usage)
	}
}
