package jinja

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// spec says how one value is written, by % or by format.
type spec struct {
	fill      string
	align     byte // '<', '>', '^', or '=' for between the sign and the digits
	sign      string
	alternate bool
	width     int
	grouping  string
	precision int // -1 for none
	verb      byte
}

// scanner reads a format.
type scanner struct{ rest string }

// one reads a character of set, if one comes next.
func (s *scanner) one(set string) string {
	if s.rest == "" || !strings.Contains(set, s.rest[:1]) {
		return ""
	}
	taken := s.rest[:1]
	s.rest = s.rest[1:]
	return taken
}

func (s *scanner) many(set string) string {
	before := s.rest
	s.rest = strings.TrimLeft(s.rest, set)
	return before[:len(before)-len(s.rest)]
}

// number reads digits. It gives -1 for none.
func (s *scanner) number() int {
	digits := s.many("0123456789")
	if digits == "" {
		return -1
	}
	number, _ := strconv.ParseInt(digits, 10, 32) // one that is too large stays past every limit
	return int(number)
}

func (r *run) formatText(text string, s spec) string {
	if s.precision >= 0 && s.precision < len(text) {
		characters := r.characters(starlark.String(text))
		text = string(characters[:min(s.precision, len(characters))])
	}
	return r.pad(text, s.width, s.align, s.fill)
}

func (r *run) formatInt(number starlark.Int, s spec) string {
	base, prefix, groupSize := 10, "", 3
	if i := strings.IndexByte("boxX", s.verb); i >= 0 {
		base, groupSize = []int{2, 8, 16, 16}[i], 4
		if s.alternate {
			prefix = "0" + string(s.verb)
		}
	}
	digits := new(big.Int).Abs(number.BigInt()).Text(base)
	if len(digits) > longestNumber {
		fail("this int has too many digits to print")
	}
	if s.verb == 'X' {
		digits = strings.ToUpper(digits)
	}
	return r.signed(number.Sign() < 0, prefix, grouped(r.pad(digits, s.precision, '>', "0"), s.grouping, groupSize), s)
}

func (r *run) formatFloat(number float64, s spec) string {
	const mostDigits = 1000
	if s.precision > mostDigits || s.alternate {
		fail("this format of a float is not supported")
	}
	size, precision := math.Abs(finite(number)), s.precision
	if precision < 0 {
		precision = 6
	}
	var text string
	switch s.verb {
	case 0:
		text = floatText(size)
	case '%':
		text = strconv.FormatFloat(finite(size*100), 'f', precision, 64) + "%"
	case 'f', 'F':
		text = strconv.FormatFloat(size, 'f', precision, 64)
	case 'e', 'E':
		text = strconv.FormatFloat(size, s.verb, precision, 64)
	default:
		text = generalFloat(size, max(precision, 1))
		if s.verb == 'G' {
			text = strings.ToUpper(text)
		}
	}
	fraction := strings.TrimLeft(text, "0123456789")
	return r.signed(math.Signbit(number), "", grouped(text[:len(text)-len(fraction)], s.grouping, 3)+fraction, s)
}

// generalFloat is C's %g.
func generalFloat(number float64, precision int) string {
	digits, suffix, _ := strings.Cut(strconv.FormatFloat(number, 'e', precision-1, 64), "e")
	exponent, _ := strconv.Atoi(suffix)
	suffix = "e" + suffix
	if -4 <= exponent && exponent < precision {
		digits, suffix = strconv.FormatFloat(number, 'f', precision-1-exponent, 64), ""
	}
	if strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	return digits + suffix
}

func grouped(digits, separator string, size int) string {
	for end := len(digits) - size; end > 0 && separator != ""; end -= size {
		digits = digits[:end] + separator + digits[end:]
	}
	return digits
}

func (r *run) signed(negative bool, prefix, digits string, s spec) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign != "-" {
		prefix = s.sign + prefix
	}
	if s.align == '=' {
		return prefix + r.pad(digits, s.width-len(prefix), '>', s.fill)
	}
	return r.pad(prefix+digits, s.width, s.align, s.fill)
}
