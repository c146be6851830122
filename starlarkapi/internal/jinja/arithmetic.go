package jinja

import (
	"math"
	"math/big"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/capped"
)

func unary(operator string, operand value) value {
	if operator == "not" {
		return starlark.Bool(!truth(operand))
	}
	whole, isInt := asInt(operand)
	float, isFloat := operand.(starlark.Float)
	switch {
	case isInt && operator == "-":
		return starlark.MakeInt(0).Sub(whole)
	case isInt:
		return whole
	case !isFloat:
		fail("%s takes a number, not %s", operator, aType(operand))
	case operator == "-":
		return -float
	}
	return float
}

func (r *run) binary(operator string, a, b value) value {
	if operator == "~" {
		return starlark.String(r.concat(r.str(a), r.str(b)))
	}
	if isNumber(a) && isNumber(b) {
		return r.arithmetic(operator, a, b)
	}
	var result value
	switch operator {
	case "+":
		result = r.add(a, b)
	case "*":
		if isNumber(a) {
			a, b = b, a
		}
		result = r.multiply(a, b)
	case "%":
		if format, ok := a.(starlark.String); ok {
			result = r.percent(string(format), b)
		}
	}
	if result != nil {
		return result
	}
	fault := errorf("cannot use %s on %s and %s", operator, aType(a), aType(b))
	if is[starlark.String](a) || is[starlark.String](b) {
		fault.Hint = "join text with ~, or make a number with | int"
	}
	panic(fault)
}

func (r *run) concat(a, b string) string {
	r.reserve(len(a) + len(b))
	return a + b
}

// add gives nil if the two cannot be added.
func (r *run) add(a, b value) value {
	aText, aIsText := asText(a)
	bText, bIsText := asText(b)
	x, aIsList := a.(*list)
	y, bIsList := b.(*list)
	switch {
	case aIsText && bIsText && (is[markup](a) || is[markup](b)):
		return markup{text: r.concat(r.escape(a), r.escape(b))}
	case aIsText && bIsText:
		return starlark.String(r.concat(aText, bText))
	case aIsList && bIsList && x.sameKind(y) && x.kind != numberRange:
		r.reserveItems(len(x.items) + len(y.items))
		return x.joined(y)
	}
	return nil
}

// multiply gives nil unless it has a string or a list, and an int.
func (r *run) multiply(repeated, factor value) value {
	count, ok := asIndex(factor)
	if !ok {
		return nil
	}
	if text, ok := asText(repeated); ok {
		return like(repeated, r.repeat(text, count))
	}
	items, ok := repeated.(*list)
	if !ok || items.kind == numberRange {
		return nil
	}
	size := capped.Product(len(items.items), count)
	r.reserveItems(size)
	return items.derived(slices.Repeat(items.items, min(max(count, 0), size)))
}

func (r *run) arithmetic(operator string, a, b value) value {
	if (operator == "/" || operator == "//" || operator == "%") && !truth(b) {
		fail("division by zero")
	}
	x, aIsInt := asInt(a)
	y, bIsInt := asInt(b)
	if aIsInt && bIsInt && (operator != "**" || y.Sign() >= 0) {
		return r.intArithmetic(operator, x, y)
	}
	left, _ := asFloat(a)
	right, _ := asFloat(b)
	return starlark.Float(r.floatArithmetic(operator, left, right))
}

func bitLength(number starlark.Int) int {
	if _, small := number.Int64(); small {
		return 64
	}
	return number.BigInt().BitLen()
}

func checkBits(bits int) {
	if bits > maxIntBits {
		fail("this int would have more than %d bits, which is the limit", maxIntBits)
	}
}

func (r *run) intArithmetic(operator string, x, y starlark.Int) value {
	r.charge((bitLength(x) + bitLength(y)) / 64)
	switch operator {
	case "+":
		return x.Add(y)
	case "-":
		return x.Sub(y)
	case "*":
		checkBits(bitLength(x) + bitLength(y))
		return x.Mul(y)
	case "//":
		return x.Div(y)
	case "%":
		return x.Mod(y)
	case "/":
		quotient, _ := new(big.Rat).SetFrac(x.BigInt(), y.BigInt()).Float64()
		return starlark.Float(math.Copysign(finite(quotient), float64(x.Sign()|1)*float64(y.Sign())))
	}
	exponent, _ := asIndex(y)
	bits := capped.Product(x.BigInt().BitLen(), exponent)
	checkBits(bits)
	r.charge(bits / 16)
	return starlark.MakeBigInt(new(big.Int).Exp(x.BigInt(), y.BigInt(), nil))
}

func finite(number float64) float64 {
	if math.IsInf(number, 0) || math.IsNaN(number) {
		fail("this number is not finite")
	}
	return number
}

func (r *run) floatArithmetic(operator string, x, y float64) float64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return r.power(finite(x), finite(y))
	}
	remainder := math.Mod(finite(x), finite(y))
	quotient := math.Round((x - remainder) / y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder, quotient = remainder+y, quotient-1
	}
	if operator == "%" {
		return math.Copysign(remainder, y)
	}
	return math.Copysign(quotient, x/y)
}

// power rounds the exact result. Go's math.Pow often differs from C's in the last digit.
func (r *run) power(base, exponent float64) float64 {
	const largest = 1100
	switch {
	case base == 0 && exponent < 0:
		fail("division by zero")
	case exponent == 0.5 && base >= 0:
		return math.Abs(roundPower(new(big.Float).SetPrec(256).Sqrt(big.NewFloat(base))))
	case exponent != math.Trunc(exponent) || math.Abs(exponent) > largest:
		fail("a float's power must be 0.5, or a whole number up to %d", largest)
	}
	r.charge(10 * int(math.Abs(exponent)))
	result := big.NewFloat(1).SetPrec(256)
	for range int(math.Abs(exponent)) {
		if exponent < 0 {
			result.Quo(result, big.NewFloat(base))
		} else {
			result.Mul(result, big.NewFloat(base))
		}
	}
	return roundPower(result)
}

// roundPower refuses a result so nearly halfway between two floats that C's pow, which Python uses, may give either.
func roundPower(exact *big.Float) float64 {
	const doubtful = 0.5 - 1.0/80 // of the way to the next float
	rounded, accuracy := exact.Float64()
	if accuracy == big.Exact || finite(rounded) == 0 {
		return rounded
	}
	other := math.Nextafter(rounded, math.Inf(-int(accuracy)))
	lost := new(big.Float).Sub(exact, big.NewFloat(rounded))
	if share, _ := lost.Quo(lost, big.NewFloat(other-rounded)).Float64(); share > doubtful {
		fail("the last digit of this power could differ from Ansible's")
	}
	return rounded
}
