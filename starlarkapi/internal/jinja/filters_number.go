package jinja

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"go.starlark.net/starlark"
)

func numberFilters() functions {
	return functions{
		"int":   {"default? base?", toInt},
		"round": {"precision? method?", round},
		"float": {"default?", func(_ *run, c *call) value {
			if number, ok := toFloat(c.subject); ok {
				return starlark.Float(number)
			}
			return c.or("default", starlark.Float(0))
		}},
		"abs": {"", func(_ *run, c *call) value {
			if whole, ok := asInt(c.subject); ok {
				return starlark.MakeBigInt(new(big.Int).Abs(whole.BigInt()))
			}
			return starlark.Float(math.Abs(c.float(subjectName)))
		}},
		"pow": {"y", func(r *run, c *call) value {
			return starlark.Float(r.power(finite(c.float(subjectName)), finite(c.float("y"))))
		}},
		"root": {"base?", func(r *run, c *call) value {
			if !r.equal(c.or("base", starlark.MakeInt(2)), starlark.MakeInt(2)) {
				c.fail("only the square root is supported")
			}
			return starlark.Float(finite(math.Sqrt(c.float(subjectName))))
		}},
		"filesizeformat": {"binary?", fileSize},
		"human_readable": {"isbits? unit?", humanReadable},
		"human_to_bytes": {"default_unit? isbits?", humanToBytes},
	}
}

func toInt(_ *run, c *call) value {
	if whole, ok := asInt(c.subject); ok {
		return whole
	}
	if text, ok := asText(c.subject); ok {
		if whole := parseInt(text, c.int("base", 10)); whole != nil {
			return whole
		}
	}
	number, ok := toFloat(c.subject)
	if !ok || math.IsNaN(number) || math.IsInf(number, 0) && !isNumber(c.subject) {
		return c.or("default", starlark.MakeInt(0))
	}
	return truncated(number)
}

func round(r *run, c *call) value {
	const mostPlaces = 300
	places, method := c.int("precision", 0), c.choice("method", "common", "ceil", "floor")
	if places > mostPlaces || places < -mostPlaces {
		c.fail("the precision is too large")
	}
	number := finite(c.float(subjectName))
	whole, isInt := asInt(c.subject)
	switch {
	case method != "common":
		scale := r.arithmetic("**", starlark.MakeInt(10), starlark.MakeInt(places))
		scaled := r.arithmetic("*", c.subject, scale)
		if float, ok := scaled.(starlark.Float); ok && method == "ceil" {
			scaled = truncated(math.Ceil(float64(float)))
		} else if ok {
			scaled = truncated(math.Floor(float64(float)))
		}
		return r.arithmetic("/", scaled, scale)
	case isInt:
		return starlark.MakeBigInt(roundHalfEven(new(big.Rat).SetInt(whole.BigInt()), places).Num())
	}
	rounded, _ := roundHalfEven(new(big.Rat).SetFloat64(number), places).Float64()
	return starlark.Float(math.Copysign(finite(rounded), number))
}

// sizeLetters are those of 1024 to the power of their index.
const sizeLetters = "BKMGTPEZY"

func fileSize(_ *run, c *call) value {
	size, ok := toFloat(c.subject)
	if !ok {
		c.wrongType(subjectName, "a number")
	}
	base, letters, suffix := 1000.0, strings.Replace(sizeLetters, "K", "k", 1), "B"
	if c.flag("binary", false) {
		base = 1024
		letters = sizeLetters
		suffix = "iB"
	}
	switch {
	case finite(size) == 1:
		return starlark.String("1 Byte")
	case size < base:
		return starlark.String(truncated(size).String() + " Bytes")
	}
	power, limit := 1, base*base
	for size >= limit && power < len(letters)-1 {
		power, limit = power+1, limit*base
	}
	return starlark.String(fmt.Sprintf("%.1f %c%s", base*size/limit, letters[power], suffix))
}

func humanReadable(_ *run, c *call) value {
	size, power := finite(c.float(subjectName)), 0
	for power < len(sizeLetters)-1 && size >= math.Ldexp(1, 10*(power+1)) {
		power++
	}
	if c.optional("unit") != nil {
		power = strings.Index(sizeLetters, upper(c.text("unit")))
		if len(c.text("unit")) != 1 || power < 0 {
			c.fail("the unit must be one letter of %s", sizeLetters)
		}
	}
	unit := "Bytes"
	if c.flag("isbits", false) {
		unit = "bits"
	}
	if power > 0 {
		unit = sizeLetters[power:power+1] + unit[:1]
	}
	return starlark.String(fmt.Sprintf("%.2f %s", math.Ldexp(size, -10*power), unit))
}

func humanToBytes(r *run, c *call) value {
	if isContainer(c.subject) {
		c.wrongType(subjectName, "a string or a number")
	}
	in := &scanner{strings.TrimRight(r.str(c.subject), " ")}
	digits := in.many("0123456789.")
	number, ok := parseFloat(digits)
	unit := strings.TrimLeft(in.rest, " ")
	if unit == "" && c.optional("default_unit") != nil {
		unit = c.text("default_unit")
	}
	suffix := "B"
	if c.flag("isbits", false) {
		suffix = "b"
	}
	power := strings.Index(sizeLetters, strings.ToUpper(unit[:min(1, len(unit))]))
	if !ok || strings.HasSuffix(digits, ".") || power < 0 || len(unit) > 1 && (power == 0 || unit[1:] != suffix) {
		c.fail("%q is not a size such as 10M or 1.5 G%s", r.str(c.subject), suffix)
	}
	return truncated(math.RoundToEven(math.Ldexp(number, 10*power)))
}
