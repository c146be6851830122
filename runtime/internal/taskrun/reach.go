package taskrun

import (
	"context"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
)

// hostOf returns a step's way to its machine. After the task has waited in vain for that, a step of
// rescue or always does not wait as long again, except in its retries.
func (t *running) hostOf(st *steps.Step) steps.Host {
	host := &watchedHost{
		Host:     t.runner.Pool.Lease(st.Endpoint, t.task.Holder, t.task.Machines, t.observer.Waiting),
		running:  t,
		endpoint: st.Endpoint,
	}
	if role := t.observer.at.role; role == plan.Rescue || role == plan.Always {
		host.refusal = t.unreachable[st.Endpoint]
	}
	return host
}

// watchedHost notes how connecting ends.
type watchedHost struct {
	steps.Host
	running  *running
	endpoint *connect.Endpoint
	// refusal, if not nil, is the answer to the next Conn.
	refusal error
}

func (h *watchedHost) Conn(ctx context.Context) (comm.Conn, error) {
	if refusal := h.refusal; refusal != nil {
		h.refusal = nil
		return nil, refusal
	}
	conn, err := h.Host.Conn(ctx)
	switch t := h.running; {
	case err == nil:
		delete(t.unreachable, h.endpoint)
	case ctx.Err() == nil:
		t.unreachable[h.endpoint] = err
	}
	return conn, err
}
