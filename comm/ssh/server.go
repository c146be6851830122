package ssh

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"
)

const (
	// maxStartups bounds the logins under way: Dropbear allows five from one address, OpenSSH ten in all.
	maxStartups = 4

	// From 9.8, OpenSSH adds time to an address's penalty for each connection that does not log in, and
	// bans the address once that is over 15 s (PerSourcePenalties). These are its default amounts.
	rejectionPenalty = 5 * time.Second
	noLoginPenalty   = time.Second
	// maxUntried is how many logins may be rejected at once without a ban.
	maxUntried = 3
	// safePenalty leaves room for one more rejection, and some to spare.
	safePenalty = 7 * time.Second

	// maxRejections is after how many rejections in a row nobody repeats a rejected login. One dial
	// alone meets no more.
	maxRejections = 5
	// rejectionMemory is how long a server's rejections count after the last one.
	rejectionMemory = time.Minute
)

// credentials identifies a login: a user, and all that it can offer.
type credentials [32]byte

// A server admits the connections to one endpoint, so that together they neither overrun it nor
// get this machine's address banned.
type server struct {
	mu sync.Mutex
	// changed is closed and replaced when a connection's login has ended.
	changed chan struct{}
	// starting counts the logins under way, and untried those of them that have never been accepted.
	starting, untried int
	accepted          map[credentials]bool
	// penaltyEnd is when the server will have forgotten our failures, as far as can be told from here.
	penaltyEnd time.Time
	// rejections lists the latest ones in a row, the first first.
	rejections []rejection
}

type rejection struct {
	login credentials
	at    time.Time
	err   transientError
}

// An admission lets one connection be made. Its holder calls finish.
type admission struct {
	server  *server
	login   credentials
	untried bool
}

func newServer() *server {
	return &server{changed: make(chan struct{}), accepted: map[credentials]bool{}}
}

// admit waits until a connection may be made. If the same login is rejected meanwhile, it returns
// that error instead: asking again would only add to the penalty.
func (s *server) admit(ctx context.Context, login credentials) (admission, error) {
	began := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		for _, r := range s.rejections {
			if r.login == login && r.at.After(began) {
				return admission{}, &r.err
			}
		}
		a := admission{server: s, login: login, untried: !s.accepted[login]}
		if s.hasRoom(a.untried) {
			s.starting++
			if a.untried {
				s.untried++
			}
			return a, nil
		}
		if err := s.wait(ctx); err != nil {
			return admission{}, err
		}
	}
}

func (s *server) hasRoom(untried bool) bool {
	penalty := time.Until(s.penaltyEnd)
	switch {
	case s.starting >= maxStartups:
		return false
	case !untried:
		return true
	case penalty <= 0:
		return s.untried < maxUntried
	}
	return s.untried == 0 && penalty <= safePenalty
}

// wait unlocks s until there may be room.
func (s *server) wait(ctx context.Context) error {
	changed := s.changed
	var penaltyFell <-chan time.Time
	if excess := time.Until(s.penaltyEnd); excess > 0 {
		penaltyFell = time.After(max(excess-safePenalty, 100*time.Millisecond))
	}
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
	case <-penaltyFell:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// finish records how a connection's login ended, and returns err with what the server's other
// connections add to it.
func (a admission) finish(err error, penalty time.Duration) error {
	s := a.server
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
	s.starting--
	if a.untried {
		s.untried--
	}
	now := time.Now()
	s.accepted[a.login] = err == nil
	s.penaltyEnd = now.Add(max(s.penaltyEnd.Sub(now), 0) + penalty)
	if count := len(s.rejections); count > 0 && now.Sub(s.rejections[count-1].at) > rejectionMemory {
		s.rejections = nil
	}
	failure, ok := errors.AsType[*transientError](err)
	switch {
	case ok && failure.rejected:
		failure.exhausted = len(s.rejections)+1 >= maxRejections
		s.rejections = append(s.rejections, rejection{a.login, now, *failure})
	case ok && failure.turnedAway:
		return s.withFirstRejection(err)
	}
	return err
}

// explain adds the first rejection, if there was one, to the error of a login that got no turn.
func (s *server) explain(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.withFirstRejection(err)
}

func (s *server) withFirstRejection(err error) error {
	if len(s.rejections) == 0 {
		return err
	}
	return fmt.Errorf("%w; before that: %s", err, s.rejections[0].err.Error())
}

var openSSHVersion = regexp.MustCompile(`SSH-2\.0-OpenSSH_\D*(\d+)\.(\d+)`)

// penaltyFor returns what a connection that did not log in costs at the server that sent greeting.
func penaltyFor(greeting string, offeredCredentials bool) time.Duration {
	version := openSSHVersion.FindStringSubmatch(greeting)
	if version == nil {
		return 0
	}
	major, _ := strconv.Atoi(version[1])
	minor, _ := strconv.Atoi(version[2])
	switch {
	case major < 9 || major == 9 && minor < 8:
		return 0
	case offeredCredentials:
		return rejectionPenalty
	}
	return noLoginPenalty
}
