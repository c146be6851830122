package jinja

import (
	"crypto/sha512"
	"math/big"
	"math/bits"
	"slices"

	"go.starlark.net/starlark"
)

func randomFilters() functions {
	return functions{"random": {"start? step? seed?", random}, "shuffle": {"seed?", shuffle}}
}

func random(r *run, c *call) value {
	numbers := r.seeded(c)
	if !is[starlark.Int](c.subject) {
		items := r.items(c.subject)
		if is[*dict](c.subject) || len(items) == 0 || c.optional("start") != nil || c.optional("step") != nil {
			c.fail("it takes an int, or without start and step a list that is not empty")
		}
		return items[numbers.below(len(items))]
	}
	start, end, step := c.optionalInt("start", 0), c.int(subjectName, 0), c.optionalInt("step", 1)
	const largest = 1<<31 - 2
	if start < 0 || end <= start || step <= 0 || max(end, step) > largest {
		c.fail("it takes a range upwards, from 0 to at most %d", largest)
	}
	return starlark.MakeInt(start + step*numbers.below(stepCount(start, end, step)))
}

func shuffle(r *run, c *call) value {
	if !truth(c.or("seed", starlark.None)) {
		refuseUnseeded(c)
	}
	numbers, items := r.seeded(c), r.items(c.subject)
	for i := len(items) - 1; i > 0; i-- {
		j := numbers.below(i + 1)
		items[i], items[j] = items[j], items[i]
	}
	return newList(items)
}

func refuseUnseeded(c *call) {
	panic(c.errorf("without a seed its result would differ at each run, and rerun the task").withHint("give it one, such as seed = the host's name"))
}

// seeded returns the generator that Python makes for the argument seed.
func (r *run) seeded(c *call) *twister {
	var seed []byte
	switch given := c.or("seed", starlark.None).(type) {
	case starlark.NoneType:
		refuseUnseeded(c)
	case starlark.Int:
		seed = given.BigInt().Bytes()
	default:
		text := []byte(c.text("seed"))
		sum := sha512.Sum512(text)
		seed = new(big.Int).SetBytes(append(text, sum[:]...)).Bytes()
	}
	r.charge(twisterSize + len(seed))
	key := make([]uint32, max(1, (len(seed)+3)/4))
	slices.Reverse(seed)
	for i, part := range seed {
		key[i/4] |= uint32(part) << (8 * (i % 4))
	}
	return newTwister(key)
}

const twisterSize = 624

// twister is the generator MT19937.
type twister struct {
	state [twisterSize]uint32
	index int
}

func newTwister(key []uint32) *twister {
	t := &twister{}
	state := &t.state
	spread := func(i int) uint32 { return state[i-1] ^ state[i-1]>>30 }
	state[0] = 19650218
	for i := 1; i < twisterSize; i++ {
		state[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	mix := func(factor, addend uint32) {
		state[i] = (state[i] ^ spread(i)*factor) + addend
		i++
		if i == twisterSize {
			state[0], i = state[twisterSize-1], 1
		}
	}
	for round := range max(twisterSize, len(key)) {
		j := round % len(key)
		mix(1664525, key[j]+uint32(j))
	}
	for range twisterSize - 1 {
		mix(1566083941, -uint32(i))
	}
	state[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	i := t.index
	t.index = (i + 1) % twisterSize
	joined := t.state[i]&(1<<31) | t.state[t.index]&^(1<<31)
	t.state[i] = t.state[(i+397)%twisterSize] ^ joined>>1 ^ (joined&1)*0x9908b0df
	y := t.state[i]
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below draws a number from 0 up to limit, as Python does.
func (t *twister) below(limit int) int {
	for {
		if drawn := int(t.next() >> (32 - bits.Len(uint(limit)))); drawn < limit {
			return drawn
		}
	}
}
