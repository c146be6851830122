//go:build !linux

package stateserver

import "syscall"

func attributes(bool) *syscall.SysProcAttr { return nil }
