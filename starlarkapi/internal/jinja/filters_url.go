package jinja

import (
	"encoding/hex"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

func urlEncode(r *run, c *call) value {
	if !isContainer(c.subject) {
		return starlark.String(strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(r.str(c.subject))))
	}
	pairs := r.items(c.subject)
	if d, ok := c.subject.(*dict); ok {
		pairs = r.pairs(d)
	}
	for i, pair := range pairs {
		parts := r.items(pair)
		if len(parts) != 2 {
			c.fail("a list must hold pairs")
		}
		field := url.QueryEscape(r.str(parts[0])) + "=" + url.QueryEscape(r.str(parts[1]))
		r.charge(len(field))
		pairs[i] = starlark.String(field)
	}
	return r.join(pairs, "&")
}

// urlDecode, unlike Go's, keeps a % that starts no escape.
func urlDecode(r *run, c *call) value {
	out := r.newBuffer()
	for i, part := range r.splitAt(strings.ReplaceAll(c.plainText(subjectName), "+", " "), "%") {
		code, err := hex.DecodeString(part[:min(2, len(part))])
		switch {
		case i == 0:
			out.write(part)
		case err != nil || len(code) == 0:
			out.write("%", part)
		default:
			out.write(string(code), part[2:])
		}
	}
	if !utf8.ValidString(out.String()) {
		c.fail("what it decodes to is not text")
	}
	return out.value()
}

// urlSplit, unlike Go's parser, decodes nothing.
func urlSplit(_ *run, c *call) value {
	rest, scheme, location := c.plainText(subjectName), "", ""
	if strings.HasPrefix(rest, " ") || strings.ContainsFunc(rest, func(c rune) bool { return c < ' ' || c > '~' }) {
		c.fail("the URL must be printable ASCII")
	}
	if before, after, found := strings.Cut(rest, ":"); found && isScheme(before) {
		scheme, rest = strings.ToLower(before), after
	}
	if after, found := strings.CutPrefix(rest, "//"); found {
		end := strings.IndexAny(after+"/", "/?#")
		location, rest = after[:end], after[end:]
	}
	rest, fragment, _ := strings.Cut(rest, "#")
	path, query, _ := strings.Cut(rest, "?")
	at := strings.LastIndexByte(location, '@')
	user, password, hasPassword := strings.Cut(location[:max(at, 0)], ":")
	host, port := splitHost(c, location, at+1)
	parts := &dict{}
	add := func(name, text string, present bool) {
		parts.set(starlark.String(name), starlark.None)
		if present {
			parts.set(starlark.String(name), starlark.String(text))
		}
	}
	add("fragment", fragment, true)
	add("hostname", strings.ToLower(host), host != "")
	add("netloc", location, true)
	add("password", password, hasPassword)
	add("path", path, true)
	parts.set(starlark.String("port"), port)
	add("query", query, true)
	add("scheme", scheme, true)
	add("username", user, at >= 0)
	name := c.choice("query", "", "fragment", "hostname", "netloc", "password", "path", "port", "query", "scheme", "username")
	if name == "" {
		return parts
	}
	return parts.field(name)
}

func isScheme(text string) bool {
	return text != "" && strings.Trim(text, lettersAndDigits+"+-.") == "" && !strings.ContainsAny(text[:1], "0123456789+-.")
}

// splitHost reads the host and port that start at location[start].
func splitHost(c *call, location string, start int) (host string, port value) {
	host, portText, _ := strings.Cut(location[start:], ":")
	valid := !strings.ContainsAny(location, "[]")
	if inside, found := strings.CutPrefix(location[start:], "["); found {
		var closed bool
		host, portText, closed = strings.Cut(inside+":", "]:")
		portText = strings.TrimSuffix(portText, ":")
		address, err := netip.ParseAddr(host)
		valid = closed && err == nil && address.Is6()
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if !valid || strings.Contains(host, "%") || portText != "" && err != nil {
		c.fail("the URL's host or port is not valid")
	}
	if portText == "" {
		return host, starlark.None
	}
	return host, starlark.MakeUint64(number)
}
