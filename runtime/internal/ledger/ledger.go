// Package ledger remembers, for one apply, what was approved and what has ended. It alone says whether
// work may start, and what a later round may decide.
package ledger

import (
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// Key names a piece of work: that on a resource, a task or a late module, or the removal of one life.
type Key struct {
	Address address.Address
	// Life is empty unless the work is a removal.
	Life string
}

// Entry is a piece of work as a plan shows it.
type Entry struct {
	Key    Key
	Action plan.Action
	// DeclaredIn is the module that declares the work.
	DeclaredIn *program.Module
	// RecordedIn is the module that state names, for work that no declaration stands for.
	RecordedIn address.Address
	// Change is the plan's line for it. A replacement has two entries with one Change.
	Change *plan.Change
	// Steps holds the fingerprint of each step of a task, or "" where the plan could not be sure of it.
	Steps []string
}

// Ledger may be used concurrently.
type Ledger struct {
	mu    sync.Mutex
	byKey map[Key]*account
	// approved lists the accounts in the order of their approval.
	approved []*account
	ended    int
	// settled holds what an earlier round found to need nothing.
	settled         map[address.Address]bool
	deferredModules map[address.Address]bool
	withheld        map[Key]bool
	reasons         map[Key]string
}

// account is all that is known of one piece of work.
type account struct {
	// entry is nil unless the work is approved and open.
	entry    *Entry
	hasEnded bool
	failure  *event.Failure
}

// New returns a ledger in which nothing is approved.
func New() *Ledger {
	return &Ledger{
		byKey:           map[Key]*account{},
		settled:         map[address.Address]bool{},
		deferredModules: map[address.Address]bool{},
		withheld:        map[Key]bool{},
		reasons:         map[Key]string{},
	}
}

// Covers reports whether the approvals so far allow a piece of work to start.
func (l *Ledger) Covers(work Entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	approved, isOpen := l.find(work.Key)
	switch {
	case work.Action == plan.Deferred, work.Action == plan.Read:
		return true
	case isOpen && allows(approved.Action, work.Action):
		return true
	case work.Key.Life != "" || work.Action == plan.Replace:
		return false
	}
	return approved.Action == plan.Deferred || l.isUnderDeferredModule(work)
}

func (l *Ledger) find(key Key) (entry Entry, isOpen bool) {
	if a := l.byKey[key]; a != nil && a.entry != nil {
		return *a.entry, true
	}
	return Entry{}, false
}

func allows(approved, action plan.Action) bool {
	return approved == action || slices.Contains(alsoAllows[approved], action)
}

// alsoAllows lists what approved work may turn into once more is known.
var alsoAllows = map[plan.Action][]plan.Action{
	plan.Replace: {plan.Create, plan.Update},
	plan.Run:     {plan.MayRun, plan.Update},
	plan.MayRun:  {plan.Run, plan.Update},
	plan.Delete:  {plan.Forget},
	plan.Forget:  {plan.Delete},
}

func (l *Ledger) isUnderDeferredModule(work Entry) bool {
	// By its address alone, the module site-db could be an instance of site-*.
	for around := work.DeclaredIn; around != nil; around = around.Parent {
		if l.deferredModules[address.Address(around.Address())] {
			return true
		}
	}
	for around := range work.RecordedIn.Holders() {
		if l.deferredModules[around] {
			return true
		}
	}
	return false
}

// Approve enters the work of a plan that is about to be carried out. Work that an earlier approval
// covers stays as that showed it. The ledger keeps entries.
func (l *Ledger) Approve(entries []Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.byKey) == 0 {
		l.byKey = make(map[Key]*account, len(entries))
	}
	l.approved = slices.Grow(l.approved, len(entries))
	accounts := make([]account, len(entries))
	for i := range entries {
		entry := &entries[i]
		a := l.byKey[entry.Key]
		if a == nil || a.entry == nil {
			accounts[i].entry = entry
			l.byKey[entry.Key] = &accounts[i]
			l.approved = append(l.approved, &accounts[i])
		} else if earlier := a.entry.Action; earlier == plan.Deferred || entry.Action != plan.Deferred && !allows(earlier, entry.Action) {
			a.entry = entry
		}
	}
}

// ApproveModule allows whatever a late module turns out to declare, but for deletions and replacements.
func (l *Ledger) ApproveModule(module address.Address) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deferredModules[module] = true
}

// Approved returns work as it was approved, unless it has ended.
func (l *Ledger) Approved(key Key) (entry Entry, isOpen bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.find(key)
}

// End notes that work is done or needless or, with a failure, given up. No later round takes it up.
func (l *Ledger) End(key Key, failure *event.Failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.byKey[key]
	if a == nil {
		a = &account{}
		l.byKey[key] = a
	}
	if !a.hasEnded {
		l.ended++
	}
	*a = account{hasEnded: true, failure: failure}
}

// Ended reports whether work has ended, and the failure that stopped it if one did.
func (l *Ledger) Ended(key Key) (failure *event.Failure, ended bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.byKey[key]; a != nil {
		return a.failure, a.hasEnded
	}
	return nil, false
}

// Drop takes back the approval of work that a later plan no longer holds.
func (l *Ledger) Drop(key Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.byKey[key]; a != nil {
		a.entry = nil
	}
}

// Progress grows whenever work ends.
func (l *Ledger) Progress() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ended
}

// Settle notes that a round has planned an address, so that later rounds decide it only if it is open.
func (l *Ledger) Settle(addr address.Address) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settled[addr] = true
}

// IsSettled reports whether an earlier round has had the last word on an address.
func (l *Ledger) IsSettled(addr address.Address) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, isOpen := l.find(Key{Address: addr})
	return l.settled[addr] && !isOpen
}

// Withhold leaves work out of the later rounds, with all that waits for it.
func (l *Ledger) Withhold(key Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.withheld[key] = true
}

// IsWithheld reports whether Withhold was called for key.
func (l *Ledger) IsWithheld(key Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.withheld[key]
}

// WithholdsAny reports whether Withhold was ever called.
func (l *Ledger) WithholdsAny() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.withheld) > 0
}

// Explain says why open work has not started, for the case that it never does.
func (l *Ledger) Explain(key Key, reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reasons[key] = reason
}

// Explanation returns what Explain last said of key.
func (l *Ledger) Explanation(key Key) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reasons[key]
}

// Open returns the approved work that has not ended, in the order of its approval.
func (l *Ledger) Open() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.approved = slices.DeleteFunc(l.approved, func(a *account) bool { return a.entry == nil })
	entries := make([]Entry, len(l.approved))
	for i, a := range l.approved {
		entries[i] = *a.entry
	}
	return entries
}
