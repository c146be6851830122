package posix

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/comm"
)

// maxIdleResidents leaves room for the idle shells within OpenSSH's default of ten sessions.
const maxIdleResidents = 4

// resident is a program that answers calls. A front shell passes it each line, so that lines cross the
// connection as all requests do.
type resident struct {
	sh            *shell
	program, sudo string
	// has holds the keys of the setup lines that it was sent.
	has map[string]bool
}

// residents holds those that are idle, the longest idle first.
type residents struct {
	mu   sync.Mutex
	idle []*resident
	// closing is held until those that were taken to be closed have ended.
	closing sync.Mutex
}

// Call implements [comm.Caller].
func (h *Host) Call(ctx context.Context, call comm.Call) (string, error) {
	ctx, done, err := h.begin(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	h.residents.closeOthers(call.Sudo)
	r, err := h.takeResident(ctx, call)
	if err != nil {
		return "", err
	}
	answer, err := r.ask(ctx, call)
	if err != nil {
		r.stop()
		h.discard(r.sh)
		return "", err
	}
	if surplus := h.residents.put(r); surplus != nil {
		surplus.sh.close()
	}
	h.pool.update(func() {}) // a caller that waits for a session may now have this one's
	return answer, nil
}

func (h *Host) takeResident(ctx context.Context, call comm.Call) (*resident, error) {
	for r := h.residents.take(call); r != nil; r = h.residents.take(call) {
		if !call.Fresh && r.sh.isAlive() {
			return r, nil
		}
		h.discard(r.sh)
	}
	sh, err := h.takeLogin(ctx, true, false)
	if err != nil {
		return nil, notStarted(err)
	}
	r := &resident{sh: sh, program: call.Program, sudo: call.Sudo, has: map[string]bool{}}
	if err := r.start(ctx, h.options.SudoPassword); err != nil {
		h.discard(sh)
		return nil, notStarted(err)
	}
	return r, nil
}

// start returns once the front shell is the one that reads.
func (r *resident) start(ctx context.Context, sudoPassword string) error {
	sh := r.sh
	if r.sudo != "" {
		if err := sh.become(ctx, r.sudo, sudoPassword); err != nil {
			return err
		}
	}
	sh.send(sh.goHome() + `
exec 4>&1
{ command cd /; trap '' PIPE; sp_say start >&4; exec sh -s 9>&1 >&4 4>&-; } | {
exec 4>&-; sp_say start >&2; (
` + r.program + `
); sp_say over; sp_say over >&2; exec cat >/dev/null; }
exit`)
	sh.preamble = prelude(sh.token)
	// The program reads before it writes, so nothing of its own comes yet.
	opening := &reply{sh: sh}
	for !opening.started[stdout] {
		if _, err := opening.next(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *resident) ask(ctx context.Context, call comm.Call) (string, error) {
	var lines strings.Builder
	for _, line := range call.Setup {
		if !r.has[line.Key] {
			r.has[line.Key] = true
			lines.WriteString(line.Text + "\n")
		}
	}
	lines.WriteString(call.Request + "\n")
	r.sh.send(emit(lines.String()) + " >&9")

	var answer []byte
	failed := &reply{sh: r.sh}
	complaint := &failed.beforeStart
	for open := 2; open > 0; {
		m, err := r.sh.receive(ctx)
		switch {
		case err != nil:
			return "", err
		case m.eof:
			return "", failed.lost()
		case m.word == "over":
			open--
		case m.word != "":
		case m.stream == stderr:
			_, _ = complaint.Write(m.data)
		case len(answer) > maxAnswerSize:
			return "", errors.New("the host's answer is too long")
		default:
			last, _, isWhole := bytes.Cut(m.data, []byte("\n"))
			answer = append(answer, last...)
			if isWhole {
				return string(answer), nil
			}
		}
	}
	return "", errors.New(complaint.after("the program on the host ended without an answer"))
}

// stop tells the program to give up its work, and waits for its end as far as the machine still answers.
func (r *resident) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	r.sh.send("echo >&9 2>/dev/null; exit")
	for {
		m, err := r.sh.receive(ctx)
		if err != nil || m.eof || m.word == "over" {
			return
		}
	}
}

func (rs *residents) take(call comm.Call) *resident {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	i := slices.IndexFunc(rs.idle, func(r *resident) bool { return r.program == call.Program && r.sudo == call.Sudo })
	if i < 0 {
		return nil
	}
	r := rs.idle[i]
	rs.idle = slices.Delete(rs.idle, i, i+1)
	return r
}

// put returns the resident that has to make room for r, or nil.
func (rs *residents) put(r *resident) *resident {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.idle = append(rs.idle, r)
	if len(rs.idle) <= maxIdleResidents {
		return nil
	}
	oldest := rs.idle[0]
	rs.idle = slices.Delete(rs.idle, 0, 1)
	return oldest
}

func (rs *residents) closeIdle() {
	rs.close(func(*resident) bool { return true })
}

// closeOthers makes way for work as the user sudo, which may remove or change another user: userdel and
// usermod refuse one who has a process.
func (rs *residents) closeOthers(sudo string) {
	rs.close(func(r *resident) bool { return r.sudo != sudo && r.sudo != "" && r.sudo != "root" })
}

// close ends the idle residents that matches accepts, and gives each a moment to clean up.
func (rs *residents) close(matches func(*resident) bool) {
	rs.closing.Lock()
	defer rs.closing.Unlock()
	var ending sync.WaitGroup
	rs.mu.Lock()
	rs.idle = slices.DeleteFunc(rs.idle, func(r *resident) bool {
		if !matches(r) {
			return false
		}
		ending.Go(func() {
			r.sh.shutDown()
			r.sh.close()
		})
		return true
	})
	rs.mu.Unlock()
	ending.Wait()
}
