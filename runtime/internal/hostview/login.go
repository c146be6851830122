// Package hostview shows a machine's files as they will be once some steps have run, without running them.
//
// A [Login] asks the machine, in batches, and remembers its answers. A [View] lays foreseen changes over
// those. A question that has no answer yet is queued, and gives [ErrPending]: the caller goes on to its
// other work, fetches all that was queued at once, and starts over.
package hostview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
)

// timeLimit bounds one batch of questions, and a command that has no limit of its own.
const timeLimit = 5 * time.Minute

var (
	// ErrPending says that a question waits for [Login.Fetch].
	ErrPending = errors.New("the host has not been asked yet")

	errTooSlow = fmt.Errorf("the host did not answer within %s", timeLimit)
)

// IsPending reports whether err wraps [ErrPending].
func IsPending(err error) bool { return errors.Is(err, ErrPending) }

// Login is one way into a machine, with all that has been seen through it. One goroutine uses it at a time.
type Login struct {
	// Connect returns the open connection, and dials if there is none.
	Connect func(context.Context) (comm.Conn, error)
	// Blocking has each question fetched at once, so that none gives [ErrPending].
	Blocking bool

	// These are set by Dial, and Err also if the host is lost. A login whose connection cannot look is asked nothing.
	Err      error
	CanLook  bool
	Platform comm.Platform

	dialled bool
	users   map[string]*user
	// jobs holds what has been asked besides paths, by a key for each question.
	jobs     map[string]*job
	commands []*job
	others   []*job
}

// user is the machine as one user sees it.
type user struct {
	sudo    string
	home    string
	account *comm.Account
	err     error
	// isWanted says that something waits for the next batch, which also tells the home and the account.
	isWanted bool
	seen     map[string]sighting
	queue    map[string]comm.Question
}

type sighting struct {
	question comm.Question
	answer   comm.Answer
}

// Dial logs in, unless that has been tried.
func (l *Login) Dial(ctx context.Context) {
	if l.dialled {
		return
	}
	l.dialled = true
	conn, err := l.Connect(ctx)
	if err != nil {
		l.Err = err
		return
	}
	_, l.CanLook = conn.(comm.Looker)
	l.Platform = conn.Platform()
}

func (l *Login) user(sudo string) *user {
	if l.users == nil {
		l.users = map[string]*user{}
	}
	if l.users[sudo] == nil {
		l.users[sudo] = &user{sudo: sudo, seen: map[string]sighting{}, queue: map[string]comm.Question{}}
	}
	return l.users[sudo]
}

// HasPending reports whether Fetch has anything to do.
func (l *Login) HasPending() bool {
	for _, u := range l.users {
		if u.isWanted {
			return true
		}
	}
	return len(l.commands)+len(l.others) > 0
}

// Fetch answers all that is queued. A failure becomes the answer.
func (l *Login) Fetch(ctx context.Context) {
	conn, err := l.Connect(ctx)
	var work sync.WaitGroup
	for _, u := range l.users {
		if u.isWanted {
			work.Go(func() { u.fetch(ctx, conn, err) })
		}
	}
	work.Wait()
	l.runJobs(ctx, conn, err)
	for _, u := range l.users {
		err = cmp.Or(err, ifLost(u.err))
	}
	for _, j := range l.jobs {
		err = cmp.Or(err, ifLost(j.err))
	}
	if ctx.Err() == nil {
		l.Err = cmp.Or(l.Err, err)
	}
}

// ifLost returns err if it says that the host is gone, which is no fault of the step that asked.
func ifLost(err error) error {
	if errors.Is(err, comm.ErrLost) || errors.Is(err, errTooSlow) {
		return err
	}
	return nil
}

// await is called when a question has been queued.
func (l *Login) await(ctx context.Context) error {
	if !l.Blocking {
		return ErrPending
	}
	l.Fetch(ctx)
	return context.Cause(ctx)
}

func (u *user) fetch(ctx context.Context, conn comm.Conn, connErr error) {
	// A batch is bounded, since what is read of its files comes as one answer.
	const maxBatch = 5000
	u.isWanted = false
	defer clear(u.queue)
	looker, canLook := conn.(comm.Looker)
	if connErr != nil || !canLook {
		u.err = errors.Join(connErr, context.Cause(ctx))
		if u.err == nil {
			u.err = errors.New("the connection can no longer look")
		}
		return
	}
	for keys := slices.Sorted(maps.Keys(u.queue)); u.err == nil && (len(keys) > 0 || u.home == ""); {
		count := min(len(keys), maxBatch)
		u.err = u.fetchBatch(ctx, looker, keys[:count])
		keys = keys[count:]
	}
	if ctx.Err() != nil { // one step's time limit says nothing of the host
		u.err = nil
	}
}

func (u *user) fetchBatch(ctx context.Context, looker comm.Looker, keys []string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errTooSlow)
	defer cancel()
	look := comm.Look{Sudo: u.sudo, Account: u.home == ""}
	for _, key := range keys {
		look.Paths = append(look.Paths, u.queue[key])
	}
	sight, err := looker.Look(ctx, look)
	if err != nil {
		return err
	}
	if len(sight.Paths) != len(keys) || sight.Home == "" {
		return errors.New("the connection did not answer all that it was asked")
	}
	if look.Account {
		u.home, u.account = sight.Home, sight.Account
	}
	for i, key := range keys {
		u.seen[key] = sighting{look.Paths[i], sight.Paths[i]}
	}
	return nil
}

// answers reports whether a sighting holds all that q asks for.
func (s sighting) answers(q comm.Question) bool {
	switch {
	case !s.answer.Exists:
		return true
	case s.answer.Type.IsDir():
		return !q.List || s.question.List
	case s.answer.Type.IsRegular():
		return (q.Read == 0 || s.question.Read > 0) && (!q.Digest || s.question.Digest || s.answer.SHA256 != nil)
	}
	return true
}

// enqueue reports whether q has to be asked, and then adds it to the next batch.
func (u *user) enqueue(key string, q comm.Question) bool {
	old, wasSeen := u.seen[key]
	if wasSeen && old.answers(q) {
		return false
	}
	for _, other := range []comm.Question{old.question, u.queue[key]} {
		q.Path = cmp.Or(other.Path, q.Path)
		q.Read = max(q.Read, other.Read)
		q.Digest = q.Digest || other.Digest
		q.List = q.List || other.List
	}
	u.queue[key] = q
	u.isWanted = true
	return true
}
