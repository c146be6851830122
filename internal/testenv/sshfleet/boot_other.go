//go:build !linux

package sshfleet

import (
	"context"
	"errors"
)

func (h *Host) run(context.Context) error { return errors.New("test hosts need Linux") }
