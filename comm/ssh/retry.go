package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// A transientError is an error after which a later attempt may succeed. Any other error ends a dial at once.
type transientError struct {
	error
	// rejected says that the server refused the login. Otherwise the machine may still be booting.
	rejected bool
	// exhausted says that the server has rejected so many logins that this one should not be repeated.
	exhausted bool
	// turnedAway says that the server is up, but refuses connections from here for now.
	turnedAway bool
	// timeout is that of the hop at fault, if known.
	timeout time.Duration
}

func (s *transientError) Unwrap() error { return s.error }

func transientf(format string, args ...any) error {
	return &transientError{error: fmt.Errorf(format, args...)}
}

// permanentError tells a caller with retries of its own to stop: a server bans a source that keeps failing.
type permanentError struct{ error }

func (p permanentError) Unwrap() error { return p.error }
func (permanentError) Permanent() bool { return true }

// dialTimeout is the error for a dial whose timeout has passed.
type dialTimeout time.Duration

func (d dialTimeout) Error() string { return fmt.Sprintf("gave up after %v", time.Duration(d)) }

// rejectionPauses come between rejected logins: a new machine may not have its keys yet. They are few
// and long because servers ban a source that keeps failing. Only a machine that was seen booting gets all.
var rejectionPauses = []time.Duration{2 * time.Second, 4 * time.Second, 10 * time.Second, 15 * time.Second}

const (
	usualRejectionPauses = 2
	firstPause           = 100 * time.Millisecond
	longestPause         = 5 * time.Second
)

// backoff spaces the attempts at one machine.
type backoff struct {
	pause      time.Duration
	rejections int
}

// next returns the pause after a transientError, or false if it is time to stop.
func (b *backoff) next(s *transientError) (time.Duration, bool) {
	if !s.rejected {
		b.pause = min(max(firstPause, b.pause*3/2), longestPause)
		return b.pause/2 + rand.N(b.pause/2), true
	}
	allowed := usualRejectionPauses
	wasBooting := b.pause > 0
	if wasBooting {
		allowed = len(rejectionPauses)
	}
	b.rejections++
	again := b.rejections <= allowed && (wasBooting || !s.exhausted)
	return rejectionPauses[min(b.rejections, allowed)-1], again
}

// retry repeats attempt while it meets transient errors. If it fails after a rejection, it reports
// the first one: what a server does later may only be its answer to that.
func retry(ctx context.Context, waiting func(string), attempt func(context.Context) (*link, error)) (*link, error) {
	var pauses backoff
	var rejection, last error
	start := time.Now()
	for ctx.Err() == nil {
		link, err := attempt(ctx)
		s, again := errors.AsType[*transientError](err)
		if !again {
			return link, err
		}
		if ctx.Err() != nil {
			// An attempt that was cut short says less than one that ran its course.
			last = cmp.Or(last, err)
			break
		}
		last = err
		if s.rejected {
			rejection = cmp.Or(rejection, err)
		}
		if s.turnedAway && rejection != nil {
			return nil, fmt.Errorf("%w (the server now turns this address away)", rejection)
		}
		if s.timeout > 0 && time.Since(start) >= s.timeout {
			return nil, fmt.Errorf("%w (%w)", cmp.Or(rejection, err), dialTimeout(s.timeout))
		}
		pause, again := pauses.next(s)
		if !again {
			return nil, rejection
		}
		if waiting != nil {
			waiting(err.Error())
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	if last == nil {
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("%w (%w)", cmp.Or(rejection, last), context.Cause(ctx))
}
