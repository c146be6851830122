package jinja

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

// numberText drops the white space around a number.
func numberText(text string) string {
	if len(text) > longestNumber && strings.Trim(text, "0123456789_+-. \n") == "" {
		fail("this number has too many digits")
	}
	if strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII && unicode.IsDigit(c) }) {
		fail("only the digits 0 to 9 are supported in a number")
	}
	return strings.TrimFunc(text, pyre.IsSpace)
}

// withoutUnderscores drops those that stand between two digits. Any other stays, to be refused.
func withoutUnderscores(text, digits string) string {
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 || !strings.Contains(digits, text[i-1:i]) || !strings.Contains(digits, text[i+1:i+2])) {
			return text
		}
	}
	return strings.ReplaceAll(text, "_", "")
}

// parseInt is Python's int(text, base). It gives nil for what is not one.
func parseInt(text string, base int) value {
	sign, digits := cutSign(strings.ToLower(numberText(text)))
	for prefix, prefixBase := range map[string]int{"0b": 2, "0o": 8, "0x": 16} {
		if after, found := strings.CutPrefix(digits, prefix); found && (base == prefixBase || base == 0) {
			digits, base = strings.TrimPrefix(after, "_"), prefixBase
			break
		}
	}
	if base == 0 && (!strings.HasPrefix(digits, "0") || strings.Trim(digits, "0_") == "") {
		base = 10
	}
	if base < 2 || base > 36 || strings.ContainsAny(digits, "+-") {
		return nil
	}
	if len(digits) > longestNumber && base != 10 {
		fail("this number has too many digits")
	}
	number, ok := new(big.Int).SetString(sign+withoutUnderscores(digits[:min(len(digits), longestNumber+1)], lettersAndDigits), base)
	if !ok || len(digits) > longestNumber {
		return nil
	}
	return starlark.MakeBigInt(number)
}

// parseFloat is Python's float(text).
func parseFloat(text string) (float64, bool) {
	text = withoutUnderscores(numberText(text), "0123456789")
	if sign, rest := cutSign(text); sign != "" && strings.EqualFold(rest, "nan") {
		text = rest
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, !strings.ContainsAny(text, "xX_") && (err == nil || number != 0)
}

// toFloat is Python's float(v).
func toFloat(v value) (float64, bool) {
	if text, ok := asText(v); ok {
		return parseFloat(text)
	}
	if is[blank](v) {
		fail("%s is not a number", aType(v))
	}
	return asFloat(v)
}

func truncated(number float64) starlark.Int {
	whole, _ := starlark.NumberToInt(starlark.Float(finite(number)))
	return whole
}

// roundHalfEven rounds to that many decimal places, which may be negative.
func roundHalfEven(number *big.Rat, places int) *big.Rat {
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(places, -places))), nil))
	if places < 0 {
		scale.Inv(scale)
	}
	shifted := new(big.Rat).Add(new(big.Rat).Mul(number, scale), big.NewRat(1, 2))
	whole := new(big.Int).Div(shifted.Num(), shifted.Denom())
	if shifted.IsInt() && whole.Bit(0) == 1 {
		whole.Sub(whole, big.NewInt(1))
	}
	return new(big.Rat).Quo(new(big.Rat).SetInt(whole), scale)
}
