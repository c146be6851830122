package jinja

import (
	"encoding/hex"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// address is an IP address, perhaps in a network, as the filters of ansible.utils read it.
type address struct {
	netip.Prefix
	given     value
	hasLength bool
}

// parseAddress reports false for what is not an address. It refuses what only some versions of Ansible take for one.
func parseAddress(c *call, v value) (address, bool) {
	text, isText := v.(starlark.String)
	host, length, hasLength := strings.Cut(string(text), "/")
	ip, err := netip.ParseAddr(host)
	switch {
	case !truth(v) || v == starlark.True:
		return address{}, false
	case !isText:
		c.fail("it takes strings, not %s", aType(v))
	case isDigits(host) || ip.Is4In6() || ip.Is6() && ip.As16() != [16]byte{} && isIPv4Compatible(ip) || strings.ContainsAny(length, " +_"):
		c.fail("an address that is written as %q is not supported", string(text))
	case err != nil || ip.Zone() != "":
		return address{}, false
	}
	bits := ip.BitLen()
	if hasLength {
		bits = prefixLength(c, length, ip)
	}
	prefix := netip.PrefixFrom(ip, bits)
	return address{prefix, v, hasLength}, prefix.IsValid()
}

// isIPv4Compatible reports whether Python writes ip as ::a.b.c.d.
func isIPv4Compatible(ip netip.Addr) bool {
	size := toNumber(ip).BitLen()
	return 16 < size && size <= 32
}

// prefixLength reads 24 or 255.255.255.0. It gives -1 for neither.
func prefixLength(c *call, text string, ip netip.Addr) int {
	if bits, err := strconv.Atoi(text); err == nil {
		return bits
	}
	mask, err := netip.ParseAddr(text)
	if err != nil || mask.BitLen() != ip.BitLen() {
		return -1
	}
	ones, size := net.IPMask(mask.AsSlice()).Size()
	if size == 0 {
		c.fail("%q is not a netmask", text)
	}
	return ones
}

func toNumber(ip netip.Addr) *big.Int { return new(big.Int).SetBytes(ip.AsSlice()) }

func (a address) size() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(a.hostBits())) }

func (a address) hostBits() int { return a.Addr().BitLen() - a.Bits() }

func (a address) first() netip.Addr { return a.Masked().Addr() }

func (a address) hostmask() *big.Int { return new(big.Int).Sub(a.size(), big.NewInt(1)) }

// plus adds to an address. The result is not valid if there is no such address.
func plus(ip netip.Addr, offset *big.Int) netip.Addr {
	sum := new(big.Int).Add(toNumber(ip), offset)
	if sum.Sign() < 0 || sum.BitLen() > ip.BitLen() {
		return netip.Addr{}
	}
	result, _ := netip.AddrFromSlice(sum.FillBytes(make([]byte, ip.BitLen()/8)))
	return result
}

// nth returns an address of the network, counted from the end if index is negative.
func (a address) nth(index *big.Int) (netip.Addr, bool) {
	if index.Sign() < 0 {
		index = new(big.Int).Add(index, a.size())
	}
	return plus(a.first(), index), index.Sign() >= 0 && index.Cmp(a.size()) < 0
}

func (a address) last() netip.Addr { return plus(a.first(), a.hostmask()) }

func (a address) zero() netip.Addr { return netip.PrefixFrom(a.Addr(), 0).Masked().Addr() }

func (a address) netmask() netip.Addr {
	mask, _ := netip.AddrFromSlice(net.CIDRMask(a.Bits(), a.Addr().BitLen()))
	return mask
}

// reverseName is the name of the address in reverse DNS.
func (a address) reverseName() string {
	parts, zone := strings.Split(a.Addr().String(), "."), ".in-addr.arpa."
	if a.Addr().Is6() {
		parts, zone = strings.Split(hex.EncodeToString(a.Addr().AsSlice()), ""), ".ip6.arpa."
	}
	slices.Reverse(parts)
	return strings.Join(parts, ".") + zone
}

// isGlobal follows IANA's registries of addresses for special purposes.
func (a address) isGlobal() bool {
	const (
		special = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 " +
			"198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10"
		globalWithin = "192.0.0.9/32 192.0.0.10/32 2001:1::1/128 2001:1::2/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28"
	)
	in := func(networks string) bool {
		return slices.ContainsFunc(strings.Fields(networks), func(network string) bool { return netip.MustParsePrefix(network).Contains(a.Addr()) })
	}
	return !in(special) || in(globalWithin)
}

// isMask reports whether the address is ones and then zeros, or the other way round.
func (a address) isMask() bool {
	bits := a.Addr().AsSlice()
	_, size := net.IPMask(bits).Size()
	number := toNumber(a.Addr())
	return size != 0 || new(big.Int).And(number, new(big.Int).Add(number, big.NewInt(1))).Sign() == 0
}
