package deferred

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
)

// node is an immutable copy of a value, so that deferred work does not see later changes to the original.
// The deferred Values in it are called holes: they are filled in once the runtime has computed them.
type node struct {
	shape  shape
	flags  flags
	depth  uint16
	chain  int32 // the longest run of deferred operations behind a hole
	size   int
	digest digest
	// value is a leaf, or the frozen copy of a container without holes once prepare has made it.
	value starlark.Value
	keys  []starlark.Value
	items []*node
	holes int    // the number of items with holes
	cause *Value // a hole to name in errors; one that is not known, if there is any
	// input gives the holes, and data the whole value. Both are made when first needed.
	input, data *runtime.Expr
}

// snapshotCache keeps the snapshots of large containers, so that using one again costs nothing.
// Every change of a container passes through [Engine.willChange].
type snapshotCache struct {
	nodes map[containerID]*node
	// watched holds every container that is in one of the nodes.
	watched map[containerID]bool
	size    int
}

const (
	smallestCached = 32 * itemSize
	cacheSize      = 2 * MaxSize
)

type containerID struct {
	pointer starlark.Value
	first   *starlark.Value // of a tuple
	length  int
}

func idOf(v starlark.Value) containerID {
	if tuple, ok := v.(starlark.Tuple); !ok {
		return containerID{pointer: v}
	} else if len(tuple) > 0 {
		return containerID{first: &tuple[0], length: len(tuple)}
	}
	return containerID{}
}

func (c *snapshotCache) get(v starlark.Value) *node {
	if len(c.nodes) == 0 {
		return nil
	}
	return c.nodes[idOf(v)]
}

func (c *snapshotCache) put(v starlark.Value, n *node) {
	if c.nodes == nil || c.size > cacheSize {
		*c = snapshotCache{nodes: map[containerID]*node{}, watched: map[containerID]bool{}}
	}
	c.nodes[idOf(v)] = n
	c.watch(v)
}

func (c *snapshotCache) watch(v starlark.Value) {
	if c.watched[idOf(v)] {
		return
	}
	c.watched[idOf(v)] = true
	for _, item := range entries(v) {
		c.size += 4 * itemSize
		if shapeOf(item) != leaf {
			c.watch(item)
		}
	}
}

func (e *Engine) willChange(container starlark.Value) {
	for ; e != nil; e = e.parent {
		if len(e.snapshots.watched) > 0 && e.snapshots.watched[idOf(container)] {
			e.snapshots = snapshotCache{}
		}
	}
}

func (e *Engine) snapshot(v starlark.Value) (*node, error) {
	if _, err := e.measure(v); err != nil {
		return nil, err
	}
	return e.snapshotSurveyed(v)
}

func (e *Engine) snapshotSurveyed(v starlark.Value) (*node, error) {
	shape := shapeOf(v)
	if hole, ok := v.(*Value); ok {
		hole.used.Store(true)
		return &hole.node, nil
	} else if shape == leaf {
		own := extentOf(v)
		return &node{value: v, flags: own.flags, size: own.size, digest: digestOfLeaf(v)}, e.copying()
	} else if cached := e.snapshots.get(v); cached != nil {
		return cached, nil
	}
	n := &node{shape: shape, size: itemSize, digest: digest{uint64(shape)}, items: make([]*node, 0, max(0, starlark.Len(v)))}
	for key, item := range entries(v) {
		if key != nil {
			keyNode, err := e.snapshotSurveyed(key)
			if err != nil {
				return nil, err
			}
			n.keys = append(n.keys, key)
			n.digest = n.digest.with(keyNode.digest)
			n.size += keyNode.size
		}
		itemNode, err := e.snapshotSurveyed(item)
		if err != nil {
			return nil, err
		}
		n.add(itemNode)
	}
	if n.holes > 0 {
		n = e.share(n)
	}
	if n.size >= smallestCached && len(n.items) > 1 {
		e.snapshots.put(v, n)
	}
	return n, e.copying()
}

func (n *node) add(item *node) {
	if item.flags&hasHole != 0 {
		n.holes++
		if n.cause == nil || n.flags&hasUnknown == 0 && item.flags&hasUnknown != 0 {
			n.cause = item.cause
		}
	}
	n.items, n.digest = append(n.items, item), n.digest.with(item.digest)
	n.depth = max(n.depth, item.depth+1)
	n.flags |= item.flags
	n.size += item.size
	n.chain = max(n.chain, item.chain)
}

// share returns the first node that was equal to n, so that equal containers are one Expr.
func (e *Engine) share(n *node) *node {
	if first := e.nodes[n.digest]; first != nil {
		return first
	}
	if e.nodes == nil {
		e.nodes = map[digest]*node{}
	}
	e.nodes[n.digest] = n
	return n
}

// prepare makes n ready for fill, which may then run concurrently.
func (n *node) prepare() {
	if n.value != nil || n.input != nil {
		return
	}
	var inputs []*runtime.Expr
	for _, item := range n.items {
		item.prepare()
		if item.flags&hasHole != 0 {
			inputs = append(inputs, item.input)
		}
	}
	switch len(inputs) {
	case 0:
		n.value = n.assemble(runtime.Value{}, nil)
		n.value.Freeze()
	case 1:
		n.input = inputs[0]
	default:
		n.input = runtime.ListOf(inputs...)
	}
}

// filler gives what goes in a hole, from the hole's result.
type filler func(hole *Value, result runtime.Value) starlark.Value

func fillWithResult(_ *Value, result runtime.Value) starlark.Value { return FromValue(result) }
func fillWithKnown(hole *Value, _ runtime.Value) starlark.Value    { return hole.known }

// fill returns n's value, given the result of n.input.
func (n *node) fill(input runtime.Value, with filler) starlark.Value {
	switch {
	case n.flags&hasHole == 0:
		return n.value
	case n.shape == leaf:
		return with(n.cause, input)
	}
	return n.assemble(input, with)
}

func (n *node) assemble(input runtime.Value, with filler) starlark.Value {
	items := make([]starlark.Value, len(n.items))
	hole := 0
	for i, item := range n.items {
		part := input
		if item.flags&hasHole != 0 && n.holes > 1 && !input.IsNull() {
			part = input.Index(hole)
			hole++
		}
		items[i] = item.fill(part, with)
	}
	return n.shape.build(n.keys, items)
}

// Snapshot is a value as it was at one moment.
type Snapshot struct{ node *node }

// Snapshot returns v as it is now. The functions in it are captured as by [Engine.Capture].
func (e *Engine) Snapshot(v starlark.Value) (Snapshot, error) {
	n, err := e.snapshot(v)
	if err == nil && n.flags&hasFailure != 0 {
		err = ErrReported
	}
	if err == nil {
		err = e.captureAll(n, false)
	}
	if err != nil {
		return Snapshot{}, err
	}
	n.prepare()
	if n.flags&hasHole == 0 { // the nodes of its parts are larger than the value, and of no more use
		n = &node{shape: n.shape, flags: n.flags, digest: n.digest, value: n.value}
	}
	return Snapshot{n}, nil
}

// Input returns the Expr that gives the parts of s that are deferred.
func (s Snapshot) Input() *runtime.Expr { return s.node.input }

// Fill returns the value, given the result of Input. Secrets in it stay secret.
func (s Snapshot) Fill(input runtime.Value) starlark.Value {
	return s.node.fill(input, func(_ *Value, result runtime.Value) starlark.Value { return FromValueKeepingSecrets(result) })
}

// Equal reports whether no script could tell s from other.
func (s Snapshot) Equal(other Snapshot) bool { return s.node.digest == other.node.digest }
