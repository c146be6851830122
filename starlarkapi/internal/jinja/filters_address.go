package jinja

import (
	"fmt"
	"math/big"
	"net/netip"
	"slices"

	"go.starlark.net/starlark"
)

// addressFilters are those of the collection ansible.utils.
func addressFilters() functions {
	return functions{
		"ipaddr":   {"query?", filterAddresses},
		"ipv4":     {"query?", filterAddresses},
		"ipv6":     {"query?", filterAddresses},
		"ipwrap":   {"", failingOnUndefined(wrapAddresses)},
		"ipmath":   {"amount", addToAddress},
		"nthhost":  {"query", nthHost},
		"ipsubnet": {"query? index?", subnet},
	}
}

func isAddressFilter(name string) bool {
	return slices.Contains([]string{"ipaddr", "ipv4", "ipv6", "ipwrap", "ipmath", "nthhost", "ipsubnet"}, name)
}

// addresses returns the subject's items if it is a list, and checks that it is otherwise a string.
func (r *run) addresses(c *call) (items []value, isList bool) {
	if l, ok := c.subject.(*list); ok && l.kind == plainList {
		return r.items(l), true
	}
	c.plainText(subjectName)
	return nil, false
}

func filterAddresses(r *run, c *call) value {
	query := c.or("query", starlark.String(""))
	if !is[starlark.Int](query) && !is[starlark.String](query) {
		c.wrongType("query", "a string or an int")
	}
	answer := func(v value) value {
		r.charge(50)
		a, ok := parseAddress(c, v)
		if !ok || c.name == "ipv4" && !a.Addr().Is4() || c.name == "ipv6" && !a.Addr().Is6() {
			return starlark.False
		}
		return a.answer(c, r.str(query))
	}
	items, isList := r.addresses(c)
	if !isList {
		return answer(c.subject)
	}
	for i, item := range items {
		items[i] = answer(item)
	}
	return newList(slices.DeleteFunc(items, func(item value) bool { return !truth(item) }))
}

func textOf(v fmt.Stringer) value { return starlark.String(v.String()) }

func onlyIf(condition bool, v value) value {
	if !condition {
		return starlark.None
	}
	return v
}

func (a address) answer(c *call, query string) value {
	ip := a.Addr()
	// A network of one or two addresses has none that is kept for itself.
	isFirst, isSmall := ip == a.first(), a.hostBits() <= 1
	switch query {
	case "":
		return a.asGiven(ip)
	case "address", "ip":
		return onlyIf(!isFirst || isSmall || ip.Is6(), textOf(ip))
	case "host":
		return onlyIf(!isFirst || isSmall, textOf(a.Prefix))
	case "host/prefix", "address/prefix":
		if !isSmall && (isFirst || ip == a.last()) {
			return starlark.False
		}
		return textOf(a.Prefix)
	case "cidr":
		return textOf(a.Prefix)
	case "net":
		return onlyIf(isFirst && a.hostBits() > 0, textOf(a.Prefix))
	case "subnet", "network/prefix":
		return textOf(a.Masked())
	case "network":
		return textOf(a.first())
	case "broadcast":
		return onlyIf(!isSmall, textOf(a.last()))
	case "netmask":
		return textOf(a.netmask())
	case "hostmask":
		return starlark.String(pythonAddress(plus(a.zero(), a.hostmask())))
	case "prefix":
		return starlark.MakeInt(a.Bits())
	case "size":
		return starlark.MakeBigInt(a.size())
	case "revdns":
		return starlark.String(a.reverseName())
	case "bool":
		return starlark.True
	case "version":
		return starlark.MakeInt(map[bool]int{true: 4, false: 6}[ip.Is4()])
	case "wrap":
		return a.wrapped()
	case "private":
		return onlyIf(!a.isGlobal(), a.given)
	case "public":
		return onlyIf(a.isGlobal() && !ip.IsMulticast() && !a.isMask(), a.given)
	case "loopback":
		return onlyIf(ip.IsLoopback(), a.given)
	case "link-local":
		return onlyIf(ip.IsLinkLocalUnicast(), a.given)
	case "multicast":
		return onlyIf(ip.IsMulticast() && a.first().IsMulticast(), a.given)
	}
	return a.answerByNumber(c, query)
}

// pythonAddress refuses an address that Python would write partly as one of IPv4.
func pythonAddress(ip netip.Addr) string {
	if ip.Is4In6() || ip.Is6() && isIPv4Compatible(ip) {
		fail("the address %v is not supported", ip)
	}
	return ip.String()
}

// asGiven writes ip with the network's length, if that was given.
func (a address) asGiven(ip netip.Addr) value {
	if a.hasLength {
		return textOf(netip.PrefixFrom(ip, a.Bits()))
	}
	return textOf(ip)
}

// answerByNumber takes the index of an address in the network, or a network that it must be in.
func (a address) answerByNumber(c *call, query string) value {
	if index, ok := new(big.Int).SetString(query, 10); ok {
		if a.hostBits() == 0 {
			return a.asGiven(a.Addr())
		}
		if ip, inside := a.nth(index); inside {
			return a.asGiven(ip)
		}
		return starlark.False
	}
	network, err := netip.ParsePrefix(query)
	if err != nil {
		c.fail("the query %q is not supported", query)
	}
	return onlyIf(network.Bits() <= a.Bits() && network.Contains(a.Addr()), a.given)
}

func (a address) wrapped() value {
	switch {
	case a.Addr().Is4():
		return a.given
	case a.hasLength:
		return starlark.String(fmt.Sprintf("[%s]/%d", a.Addr(), a.Bits()))
	}
	return starlark.String(fmt.Sprintf("[%s]", a.Addr()))
}

func wrapAddresses(r *run, c *call) value {
	wrap := func(v value) value {
		r.charge(50)
		if a, ok := parseAddress(c, v); ok {
			return a.wrapped()
		}
		return v
	}
	items, isList := r.addresses(c)
	if !isList {
		return wrap(c.subject)
	}
	for i, item := range items {
		items[i] = wrap(item)
	}
	return newList(items)
}

func (c *call) address() address {
	a, ok := parseAddress(c, starlark.String(c.plainText(subjectName)))
	if !ok {
		c.fail("%q is not an address", c.subjectText())
	}
	return a
}

func (c *call) bigInt(name string) *big.Int {
	number, ok := c.get(name).(starlark.Int)
	if !ok {
		c.wrongType(name, "an int")
	}
	return number.BigInt()
}

func addToAddress(_ *run, c *call) value {
	sum := plus(c.address().Addr(), c.bigInt("amount"))
	if !sum.IsValid() {
		c.fail("the sum is not an address")
	}
	return starlark.String(pythonAddress(sum))
}

func nthHost(_ *run, c *call) value {
	ip, inside := c.address().nth(c.bigInt("query"))
	if !inside || c.bigInt("query").Sign() == 0 {
		c.fail("the network has no such host")
	}
	return starlark.String(pythonAddress(ip))
}

// subnet gives the network of that length around an address, the number of such networks in a larger one, or one of them.
func subnet(_ *run, c *call) value {
	a := c.address()
	if c.get("query") == nil {
		return textOf(a.Masked())
	}
	c.bigInt("query")
	part := address{Prefix: netip.PrefixFrom(a.Addr(), c.int("query", 0))}
	switch {
	case !part.IsValid() || part.Bits() == 0 || a.hostBits() > 0 && part.Bits() < a.Bits() || a.hostBits() == 0 && (c.get("index") != nil || part.hostBits() == 0):
		c.fail("this length, or an index with it, is not supported for that address")
	case a.hostBits() == 0:
		return textOf(part.Masked())
	case c.get("index") == nil:
		return textOf(new(big.Int).Div(a.size(), part.size()))
	}
	start, inside := a.nth(new(big.Int).Mul(c.bigInt("index"), part.size()))
	if !inside {
		c.fail("the network has no such subnet")
	}
	return textOf(netip.PrefixFrom(start, part.Bits()))
}
