package modeltest

import (
	"slices"
	"strings"
)

type move struct{ from, to string }

func (m move) follow(address string) string {
	rest, found := strings.CutPrefix(address, m.from)
	if found && (rest == "" || rest[0] == '/' || rest[0] == ':') {
		return m.to + rest
	}
	return address
}

// moves writes a moved(...) whenever an item turns up under another address, as a careful author would.
type moves struct {
	all []move
	// addresses holds each item's latest address, also once the script has dropped it.
	addresses [maxID + 1]string
}

// update takes in the next script, and returns the moves that it is to declare.
func (m *moves) update(l *layout) []move {
	for _, it := range l.order {
		before, now := m.addresses[it.id], l.address(it.id)
		if before != "" && before != now && it.kind != data {
			m.add(move{before, now})
		}
		m.addresses[it.id] = now
	}
	var standing []move
	for _, next := range slices.Backward(m.all) {
		end := next.to
		for _, later := range standing {
			end = later.follow(end)
		}
		if i := idAt(end); l.declared.has(i) && l.address(i) == end {
			standing = slices.Insert(standing, 0, next)
		}
	}
	return standing
}

func (m *moves) add(next move) {
	m.all = append(m.all, next)
	for i, address := range m.addresses {
		m.addresses[i] = next.follow(address)
	}
}
