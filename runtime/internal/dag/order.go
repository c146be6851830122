package dag

// Order lists the vertices so that each comes after what it waits for, leaving out those that a
// cycle holds up. Of those that could come next it takes the lowest rank, then the first added.
// A nil rank is zero for all.
func (g *Graph) Order(rank func(Vertex) int32) []Vertex {
	front := newFrontier(g, rank)
	order := make([]Vertex, 0, g.Len())
	for len(front.ready) > 0 {
		v := front.take()
		order = append(order, v)
		front.finish(v)
	}
	return order
}

// frontier tracks which vertices have nothing left to wait for.
type frontier struct {
	followers Followers
	remaining []int32
	rank      func(Vertex) int32
	ready     []int64 // a heap of rank and vertex, packed so that they compare as one number
}

func newFrontier(g *Graph, rank func(Vertex) int32) *frontier {
	f := &frontier{followers: g.Followers(), remaining: make([]int32, g.Len()), rank: rank}
	for v, edges := range g.waits {
		f.remaining[v] = int32(len(edges))
		if len(edges) == 0 {
			f.push(Vertex(v))
		}
	}
	return f
}

func (f *frontier) finish(v Vertex) {
	for _, next := range f.followers.Of(v) {
		f.remaining[next]--
		if f.remaining[next] == 0 {
			f.push(next)
		}
	}
}

// push and take are written out because container/heap would allocate for every vertex.
func (f *frontier) push(v Vertex) {
	key := int64(v)
	if f.rank != nil {
		key |= int64(f.rank(v)) << 32
	}
	f.ready = append(f.ready, key)
	for i := len(f.ready) - 1; i > 0 && f.ready[(i-1)/2] > f.ready[i]; i = (i - 1) / 2 {
		f.ready[i], f.ready[(i-1)/2] = f.ready[(i-1)/2], f.ready[i]
	}
}

func (f *frontier) take() Vertex {
	first, last := f.ready[0], len(f.ready)-1
	f.ready[0], f.ready = f.ready[last], f.ready[:last]
	for i := 0; 2*i+1 < last; {
		child := 2*i + 1
		if child+1 < last && f.ready[child+1] < f.ready[child] {
			child++
		}
		if f.ready[i] <= f.ready[child] {
			break
		}
		f.ready[i], f.ready[child] = f.ready[child], f.ready[i]
		i = child
	}
	return Vertex(int32(first))
}
