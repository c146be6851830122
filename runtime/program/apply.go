package program

import (
	"context"
	"crypto/rand"
	"time"
)

// Apply tells one apply from another, for a [Func] whose result no plan can know, such as the time.
// It is for starprov's own use, and may change.
type Apply struct {
	started time.Time
	seed    string
}

type applyKey struct{}

// NewApply returns an Apply that starts now.
// It is for starprov's own use, and may change.
func NewApply() *Apply { return &Apply{started: time.Now(), seed: rand.Text()} }

// Attach returns a context from which [ApplyOf] reads a, unless a is nil.
// It is for starprov's own use, and may change.
func (a *Apply) Attach(ctx context.Context) context.Context {
	if a == nil {
		return ctx
	}
	return context.WithValue(ctx, applyKey{}, a)
}

// ApplyOf tells a Func when the apply started to make changes, and gives it a seed that is random for each apply.
// Before that, acting is false, and a Func that needs either must return an unknown value.
// It is for starprov's own use, and may change.
func ApplyOf(ctx context.Context) (started time.Time, seed string, acting bool) {
	a, acting := ctx.Value(applyKey{}).(*Apply)
	if !acting {
		return time.Time{}, "", false
	}
	return a.started, a.seed, true
}
