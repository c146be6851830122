package localfs

import (
	"sort"
	"time"
)

// A file system's clock lags behind the one that a process reads: by a tick of the kernel, or by up to
// two seconds where it keeps whole seconds only.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2 * time.Second
)

// periods is the times during which any of some work was running.
type periods struct {
	list    []period
	running int
}

// period has no end while it lasts.
type period struct{ start, end time.Time }

func (p *periods) begin() {
	p.running++
	if p.running == 1 {
		p.list = append(p.list, period{start: time.Now()})
	}
}

func (p *periods) end() {
	p.running--
	if p.running == 0 {
		p.list[len(p.list)-1].end = time.Now()
	}
}

// holds reports whether a file's time lies in one of the periods.
func (p *periods) holds(t time.Time) bool {
	latest := t.Add(fineTick)
	if t.Nanosecond() == 0 {
		latest = t.Add(coarseTick)
	}
	next := sort.Search(len(p.list), func(i int) bool { return p.list[i].start.After(latest) })
	if next == 0 {
		return false
	}
	end := p.list[next-1].end
	return end.IsZero() || !t.After(end)
}
