package program

// BatchSize is how many members of a rollout go at once: Count of them, or else Percent.
type BatchSize struct {
	Count, Percent int
	// Next, if not nil, takes over once that many have had their turn.
	Next *BatchSize
}

// BatchSizes returns the size of each batch, for so many members. The last holds for all that are left.
// It is for starprov's own use, and may change.
func BatchSizes(r *Rollout, members int) (sizes []int) {
	if r.Sizes == nil {
		return []int{max(1, r.Batch)}
	}
	for size := r.Sizes; size != nil; size = size.Next {
		sizes = append(sizes, max(1, size.Count, size.Percent*members/100))
	}
	return sizes
}
