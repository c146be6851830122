package winrm

import (
	"context"
	"fmt"

	"github.com/starprov/starprov/comm"
)

type dialer struct{ config Config }

func (d *dialer) Dial(context.Context, func(string)) (comm.Conn, error) {
	return nil, fmt.Errorf("winrm %s: connecting is not built yet", d.config.address())
}
