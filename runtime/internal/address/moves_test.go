package address

import (
	"slices"
	"testing"
)

func TestMovesChainInAnyOrder(t *testing.T) {
	moves := []Move{{"x.a:old", "x.a:new"}, {"x.a", "m/x.b"}, {"m", "n"}, {"n/x.b:new", "n/x.b:last"}, {"app", "app/db"}, {"y.p", "y.q"}, {"y.q", "y.p"}}
	for range 2 {
		index := NewMoves(moves, func(a Address) bool { return a == "app/x.own" })
		for from, want := range map[Address]Address{
			"x.a:old": "n/x.b:last", "x.a:other": "n/x.b:other", "x.a": "n/x.b", "m/x.c": "n/x.c", "x.ab": "x.ab",
			"app/x.db": "app/db/x.db", "app/db/x.db": "app/db/x.db", "app/x.own:task": "app/x.own:task", "y.p": "y.p",
		} {
			if got, _ := index.Follow(from); got != want {
				t.Errorf("%s ends up as %s, not %s", from, got, want)
			}
		}
		slices.Reverse(moves)
	}
}
