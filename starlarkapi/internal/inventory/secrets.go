package inventory

import (
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// lock stands for what could not be decrypted, since its key is missing.
type lock struct {
	reason *runtime.Diagnostic
	value  *deferred.Value
}

func newLock(e *eval.Evaluation, reason *runtime.Diagnostic) *lock {
	return &lock{reason, e.Locked(reason, "")}
}

// secretNames declares the secrets of one file, each under a name by which state can keep it.
type secretNames struct {
	evaluation *eval.Evaluation
	// path holds the keys that lead to the value that is being read.
	path []string
	uses map[string]int
}

// enter adds a key to the path, and returns what takes it off again.
func (s *secretNames) enter(key string) (leave func()) {
	s.path = append(s.path, key)
	return func() { s.path = s.path[:len(s.path)-1] }
}

func (s *secretNames) declare(pos runtime.Pos, scalar starlark.Value) func() *deferred.Value {
	name := pos.File + ":" + strings.Join(s.path, ".")
	if s.uses == nil {
		s.uses = map[string]int{}
	}
	s.uses[name]++
	if repeat := s.uses[name]; repeat > 1 {
		name += "#" + strconv.Itoa(repeat)
	}
	value, _ := s.evaluation.Engine.ToValue(scalar) // a scalar is data
	return s.evaluation.Decrypted(name, pos, value)
}

// taint says what a value was made from.
type taint struct {
	isSecret bool
	// sources holds the secrets among that, and hasOthers says that some are not listed.
	sources   []*deferred.Value
	hasOthers bool
	lock      *lock
}

func (n *node) taint() taint {
	t := taint{isSecret: n.isSecret, hasOthers: n.isSecret && n.secret == nil, lock: n.lock}
	if n.secret != nil {
		t.sources = []*deferred.Value{n.secret()}
	}
	return t
}

func (t *taint) add(other taint) {
	t.isSecret = t.isSecret || other.isSecret
	t.hasOthers = t.hasOthers || other.hasOthers
	for _, source := range other.sources {
		if !slices.Contains(t.sources, source) {
			t.sources = append(t.sources, source)
		}
	}
	if t.lock == nil {
		t.lock = other.lock
	}
}

// mark returns a value that was made with this taint, as a script gets it.
func (t *taint) mark(engine *deferred.Engine, value starlark.Value) (starlark.Value, error) {
	switch {
	case t.lock != nil && engine.IsComputing():
		return nil, t.lock.reason
	case t.lock != nil:
		return t.lock.value, nil
	case !t.isSecret || value == starlark.None:
		return value, nil
	}
	return engine.SecretFrom(value, t.sources, t.hasOthers)
}
