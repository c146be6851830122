package jinja

import (
	"strings"

	"go.starlark.net/starlark"
	"golang.org/x/mod/semver"
)

func versionTests() functions {
	test := function{"version operator? strict? version_type?", compareVersions}
	return functions{"version": test, "version_compare": test}
}

func compareVersions(r *run, c *call) value {
	operator := c.choice("operator", "eq", "ne", "lt", "le", "gt", "ge", "==", "=", "!=", "<>", "<", "<=", ">", ">=")
	operator = strings.NewReplacer("eq", "=", "ne", "!=", "<>", "!=", "lt", "<", "le", "<=", "gt", ">", "ge", ">=").Replace(operator)
	if !truth(c.subject) || !truth(c.get("version")) {
		c.fail("a version cannot be empty")
	}
	kind := "loose"
	switch {
	case c.optional("version_type") != nil && c.optional("strict") != nil:
		c.fail("it takes strict or version_type, not both")
	case c.optional("version_type") != nil:
		kind = c.choice("version_type", "loose", "strict", "semver", "semantic")
	case c.flag("strict", false):
		kind = "strict"
	}
	a, b := r.str(c.subject), r.str(c.get("version"))
	if !isASCII(a + b) {
		c.fail("a version must be ASCII")
	}
	var order int
	switch kind {
	case "loose":
		order = r.compare(r.looseVersion(a), r.looseVersion(b))
	case "strict":
		order = r.compare(strictVersion(c, a), strictVersion(c, b))
	default:
		order = semver.Compare(semanticVersion(c, a), semanticVersion(c, b))
	}
	return starlark.Bool(satisfies(operator, order))
}

// looseVersion cuts text into numbers, words in lower case, and whatever else stands between dots.
func (r *run) looseVersion(text string) *list {
	const digits, letters = "0123456789", "abcdefghijklmnopqrstuvwxyz"
	parts, in := &list{}, &scanner{text}
	for in.many("."); in.rest != ""; in.many(".") {
		if number := in.many(digits); number != "" {
			parts.items = r.grown(parts.items, parseInt(number, 10))
			continue
		}
		word := in.many(letters)
		if word == "" {
			end := strings.IndexAny(in.rest, "."+digits+letters)
			if end < 0 {
				end = len(in.rest)
			}
			word, in.rest = in.rest[:end], in.rest[end:]
		}
		parts.items = r.grown(parts.items, starlark.String(word))
	}
	return parts
}

// strictVersion reads two or three numbers, and perhaps a1 or b2, which come before the release.
func strictVersion(c *call, text string) *list {
	in := &scanner{text}
	numberAfter := func(mark string) value {
		digits := in.many("0123456789")
		if mark == "" || digits == "" {
			c.fail("%q is not a strict version, such as 1.2.3", text)
		}
		return parseInt(digits, 10)
	}
	parts := []value{numberAfter("^"), numberAfter(in.one(".")), starlark.MakeInt(0), starlark.String("release")}
	if dot := in.one("."); dot != "" {
		parts[2] = numberAfter(dot)
	}
	if stage := in.one("ab"); stage != "" {
		parts = append(parts[:3], starlark.String(stage), numberAfter(stage))
	}
	if in.rest != "" {
		numberAfter("")
	}
	return newList(parts)
}

func semanticVersion(c *call, text string) string {
	release, _, _ := strings.Cut("v"+text, "+")
	if semver.Canonical("v"+text) != release {
		c.fail("%q is not a semantic version, such as 1.2.3", text)
	}
	return release
}
