package runtime

import (
	"context"
	"errors"
	"strings"
	"sync"
)

// claim is a value that only one resource may hold.
type claim struct {
	value Value
	pos   Pos
}

// key is the same for equal values, and for unknowns that come from the same place.
func (c claim) key() string {
	if c.value.Kind() == KindUnknown {
		return "unknown " + c.value.data.text
	}
	return c.value.digest().short()
}

func (c claim) String() string {
	if origin := c.value.content().text; c.value.Kind() == KindUnknown && strings.Contains(origin, ".") {
		return origin
	} else if c.value.Kind() == KindUnknown {
		return "the same value"
	}
	return c.value.String()
}

func (w *walk) claimsOf(ctx context.Context, n *resourceNode, d *resourceDecision) ([]claim, error) {
	declared, err := w.value(ctx, n.Lifecycle.Claims)
	if err != nil || n.Data {
		return nil, err
	}
	found := appendClaims(nil, declared, nil, n.pos)
	for _, path := range d.schema.Exclusive {
		names := strings.Split(path, ".")
		pos, placed := n.ArgumentPos[names[0]]
		if !placed {
			pos = n.pos
		}
		found = appendClaims(found, d.arguments, names, pos)
	}
	return found, nil
}

func appendClaims(found []claim, v Value, path []string, pos Pos) []claim {
	switch {
	case v.Kind() == KindList:
		for item := range v.Items() {
			found = appendClaims(found, item, path, pos)
		}
	case len(path) > 0:
		if v.Kind() == KindMap {
			found = appendClaims(found, v.Get(path[0]), path[1:], pos)
		}
	case v.IsKnown() && !v.IsNull() && !v.Equal(String("")), v.Kind() == KindUnknown && v.data.text != "":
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
	pos  Pos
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
			errs = append(errs, diagnose(claim.pos, "%s and %s both claim %s, which only one resource can have", holder.node.address, n.address, claim).
				note(holder.pos, holder.node.address+" claims it here").hint("give each its own"))
		}
	}
	return errors.Join(errs...)
}

// checkClaims goes through the planned resources in their order, so that its errors are always the same.
func (r *round) checkClaims() error {
	var errs []error
	for _, n := range r.resources {
		if n.planned != nil {
			errs = append(errs, r.claims.take(n, n.planned.claims))
		}
	}
	return errors.Join(errs...)
}
