package starlarkapi

import (
	"math/big"
	"net/netip"
	"strings"

	"go.starlark.net/starlark"
)

func cidrBuiltins() []Builtin {
	prefix := dataParam("prefix", TypeString, "An IPv4 or IPv6 network, such as `\"10.0.0.0/16\"`.")
	return []Builtin{
		helper(Builtin{
			Name: "cidr.host", Doc: "Gives an address in a network.", Returns: "a string", Example: `cidr.host("10.0.1.0/24", 5)  # "10.0.1.5"`,
			Params: []Param{prefix, dataParam("number", TypeInt, "Which address: 0 is the first, and -1 the last.")},
		}, "string", cidrHost),
		helper(Builtin{
			Name: "cidr.subnet", Doc: "Gives a part of a network.", Returns: "a string", Example: `cidr.subnet("10.0.0.0/16", 8, 2)  # "10.0.2.0/24"`,
			Params: []Param{prefix, dataParam("bits", typeCount, "How many bits to add to the prefix."), dataParam("number", TypeInt, "Which of the parts: 0 is the first, and -1 the last.")},
		}, "string", cidrSubnet),
		helper(Builtin{
			Name: "cidr.contains", Doc: "Says whether an address, or a whole network, is in a network.", Returns: "a bool", Example: `cidr.contains("10.0.0.0/8", "10.1.2.3")`,
			Params: []Param{prefix, dataParam("address", TypeString, "An address or a network.")},
		}, "bool", cidrContains),
	}
}

func (c *Call) network(name string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(c.text(name))
	if err != nil {
		return network, c.errorf(name, "%q is not a network", c.text(name)).Hint(`write it as "10.0.0.0/16" or "fd00::/64"`)
	}
	return network.Masked(), nil
}

// part returns the start of the part of network that the argument number picks, of those with bits more.
func (c *Call) part(network netip.Prefix, bits int) (netip.Addr, error) {
	count, number := new(big.Int).Lsh(big.NewInt(1), uint(bits)), c.Argument("number").(starlark.Int).BigInt()
	if number.Sign() < 0 {
		number.Add(number, count)
	}
	if number.Sign() < 0 || number.Cmp(count) >= 0 {
		return netip.Addr{}, c.errorf("number", "%s has room for %s of these, so there is no number %s", network, count, c.Argument("number")).Hint("use a larger network")
	}
	bytes := network.Addr().AsSlice()
	number.Lsh(number, uint(network.Addr().BitLen()-network.Bits()-bits)).Or(number, new(big.Int).SetBytes(bytes))
	address, _ := netip.AddrFromSlice(number.FillBytes(bytes))
	return address, nil
}

func cidrHost(c *Call) (starlark.Value, error) {
	network, err := c.network("prefix")
	if err != nil {
		return nil, err
	}
	address, err := c.part(network, network.Addr().BitLen()-network.Bits())
	return starlark.String(address.String()), err
}

func cidrSubnet(c *Call) (starlark.Value, error) {
	network, err := c.network("prefix")
	if err != nil {
		return nil, err
	}
	bits := c.number("bits", 0)
	if free := network.Addr().BitLen() - network.Bits(); bits > free {
		return nil, c.errorf("bits", "%s has only %d bits to add, not %d", network, free, bits).Hint("bits is what is added to the prefix, not its new length")
	}
	address, err := c.part(network, bits)
	return starlark.String(netip.PrefixFrom(address, network.Bits()+bits).String()), err
}

func cidrContains(c *Call) (starlark.Value, error) {
	network, err := c.network("prefix")
	if err != nil {
		return nil, err
	}
	if strings.Contains(c.text("address"), "/") {
		inner, err := c.network("address")
		return starlark.Bool(inner.Bits() >= network.Bits() && network.Contains(inner.Addr())), err
	}
	address, err := netip.ParseAddr(c.text("address"))
	if err != nil {
		return nil, c.errorf("address", "%q is not an address", c.text("address")).Hint(`write it as "10.0.0.5" or "fd00::5"`)
	}
	return starlark.Bool(network.Contains(address)), nil
}
