package eval

import (
	"hash/maphash"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// claims holds the names that are taken, and where. A script may take most of a million, so the map holds
// only hashes and numbers: it grows cheaply, and the collector need not read it.
type claims struct {
	places map[[2]uint64]int
	// positions is indexed by places. The names that a loop takes share a few.
	positions []runtime.Pos
	indexes   map[runtime.Pos]int
}

var claimSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Claim takes a name, and refuses one that is taken.
func (e *Evaluation) Claim(name string, pos runtime.Pos) error {
	key := [2]uint64{maphash.String(claimSeeds[0], name), maphash.String(claimSeeds[1], name)}
	for scope := e; scope != nil; scope = scope.Parent {
		if index, taken := scope.addresses.places[key]; taken {
			first := scope.addresses.positions[index]
			hint := "give one of them another name, or declare each in a module(...) of its own"
			if first == pos {
				hint = `this line ran twice; make the name differ each time, as in "web%d" % i`
			}
			return deferred.Errorf("%s is declared twice", name).Note(first, "first declared here").Hint(hint)
		}
	}
	e.addresses.add(key, pos)
	return nil
}

func (c *claims) add(key [2]uint64, pos runtime.Pos) {
	if c.places == nil {
		c.places = map[[2]uint64]int{}
		c.indexes = map[runtime.Pos]int{}
	}
	index, isKnown := c.indexes[pos]
	if !isKnown {
		index = len(c.positions)
		c.indexes[pos] = index
		c.positions = append(c.positions, pos)
	}
	c.places[key] = index
}
