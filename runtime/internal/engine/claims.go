package engine

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/value"
)

// claim is a value that only one resource may hold.
type claim struct {
	value value.Value
	pos   diag.Pos
}

// key is the same for equal values, and for unknowns that come from the same place.
func (c claim) key() string {
	if c.value.Kind() == value.KindUnknown {
		return "unknown " + value.OriginOf(c.value)
	}
	return value.DigestOf(c.value).Short()
}

func (c claim) String() string {
	if origin := value.OriginOf(c.value); c.value.Kind() == value.KindUnknown && strings.Contains(origin, ".") {
		return origin
	} else if c.value.Kind() == value.KindUnknown {
		return "the same value"
	}
	return c.value.String()
}

func claimsOf(ctx context.Context, w *walk, n *resourceNode, d *resourceDecision) ([]claim, error) {
	declared, err := w.values.Value(ctx, n.Spec.Lifecycle.Claims)
	if err != nil || n.Spec.Data {
		return nil, err
	}
	found := appendClaims(nil, declared, nil, n.Pos)
	for _, path := range d.schema.Exclusive {
		names := strings.Split(path, ".")
		pos, placed := n.Spec.ArgumentPos[names[0]]
		if !placed {
			pos = n.Pos
		}
		found = appendClaims(found, d.arguments, names, pos)
	}
	return found, nil
}

func appendClaims(found []claim, v value.Value, path []string, pos diag.Pos) []claim {
	switch {
	case v.Kind() == value.KindList:
		for item := range v.Items() {
			found = appendClaims(found, item, path, pos)
		}
	case len(path) > 0:
		if v.Kind() == value.KindMap {
			found = appendClaims(found, v.Get(path[0]), path[1:], pos)
		}
	case v.IsKnown() && !v.IsNull() && !v.Equal(value.String("")), v.Kind() == value.KindUnknown && value.OriginOf(v) != "":
		found = append(found, claim{v, pos})
	}
	return found
}

// claims says which resource holds each claimed value.
type claims struct {
	mu      sync.Mutex
	holders map[string]claimHolder
}

type claimHolder struct {
	node *resourceNode
	pos  diag.Pos
}

func (c *claims) take(n *resourceNode, wanted []claim) error {
	if len(wanted) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holders == nil {
		c.holders = map[string]claimHolder{}
	}
	var errs []error
	for _, claim := range wanted {
		holder, taken := c.holders[claim.key()]
		if !taken {
			c.holders[claim.key()] = claimHolder{n, claim.pos}
		} else if holder.node != n {
			errs = append(errs, problem.New(claim.pos, "%s and %s both claim %s, which only one resource can have", holder.node.Address, n.Address, claim).
				WithNote(holder.pos, holder.node.Address.String()+" claims it here").WithHint("give each its own"))
		}
	}
	return errors.Join(errs...)
}

// checkAll goes through the planned resources in their order, so that its errors are always the same.
func (c *claims) checkAll(resources []*resourceNode) error {
	var errs []error
	for _, n := range resources {
		if n.planned != nil && len(n.planned.claims) > 0 {
			errs = append(errs, c.take(n, n.planned.claims))
		}
	}
	return errors.Join(errs...)
}
