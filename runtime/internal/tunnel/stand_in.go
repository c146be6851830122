package tunnel

import (
	"math/big"
	"net"
	"strconv"

	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// A stand-in is a number while expressions are computed, so that "%d" takes it, and a label in a step,
// where a plan shows it. Both are in fingerprints and in state, and must not change.
const (
	// numberPrefix comes before the id. The whole is exact as a float.
	numberPrefix = "65536"
	idFormat     = "%010d"
	idCount      = 1e10
)

var (
	standInPattern = lazyre.New(numberPrefix + `(\d{10})|` + labelPattern().String())
	labelPattern   = lazyre.New(`\(tunnel (\d{10}) to [^()]*\)`)
)

// Number returns what stands in for the tunnel's port in expressions.
func (t *Tunnel) Number() value.Value {
	number, _ := new(big.Int).SetString(numberPrefix+t.id, 10)
	return value.BigInt(number)
}

func (t *Tunnel) label() string { return "(tunnel " + t.id + " to " + t.String() + ")" }

// HasLabel reports whether a step's arguments hold the label of a tunnel.
func HasLabel(arguments value.Value) (found bool) {
	values.MapText(arguments, func(text string) string {
		found = found || labelPattern().MatchString(text)
		return text
	})
	return found
}

// replace puts what with returns, a number or a text, in the place of each stand-in in v.
func (s *Set) replace(v value.Value, with func(*Tunnel) value.Value) value.Value {
	switch v.Kind() {
	case value.KindInt:
		digits := v.AsInt().String()
		if t := s.standingFor(digits); t != nil && standInPattern().FindString(digits) == digits {
			return with(t).SecretLike(v)
		}
		return v
	case value.KindString:
		return values.MapText(v, func(text string) string {
			return standInPattern().ReplaceAllStringFunc(text, func(standIn string) string {
				if t := s.standingFor(standIn); t != nil {
					return values.PlainText(with(t))
				}
				return standIn
			})
		})
	}
	return values.MapItems(v, func(item value.Value) value.Value { return s.replace(item, with) })
}

func (s *Set) standingFor(standIn string) *Tunnel {
	match := standInPattern().FindStringSubmatch(standIn)
	if match == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[match[1]+match[2]]
}

func (s *Set) isEmpty() bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.known) == 0
}

// In returns the tunnels that have a stand-in in v.
func (s *Set) In(v value.Value) []*Tunnel {
	if s.isEmpty() {
		return nil
	}
	var found []*Tunnel
	seen := map[string]bool{}
	s.replace(v, func(t *Tunnel) value.Value {
		if !seen[t.id] {
			seen[t.id] = true
			found = append(found, t)
		}
		return t.Number()
	})
	return found
}

// Labelled returns a step's arguments with labels for stand-ins.
func (s *Set) Labelled(arguments value.Value) value.Value {
	return s.replace(arguments, func(t *Tunnel) value.Value { return value.String(t.label()) })
}

// Plausible returns a provider's configuration with ports that will pass its checks. Nothing is opened.
func (s *Set) Plausible(config value.Value) value.Value {
	if s.isEmpty() {
		return config
	}
	return s.replace(config, func(t *Tunnel) value.Value { return value.Int(int64(t.port)) })
}

// String names the far end, and shows no secret.
func (t *Tunnel) String() string {
	if t.Host.IsSecret() || t.Port.IsSecret() {
		return "a secret host"
	}
	return net.JoinHostPort(t.Host.AsString(), strconv.Itoa(t.port))
}
