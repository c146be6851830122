package helpers

import (
	"math/big"
	"net/netip"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"
)

func cidrBuiltins() []eval.Builtin {
	prefix := param.Required("prefix", param.String, "An IPv4 or IPv6 network, such as `\"10.0.0.0/16\"`.")
	return []eval.Builtin{
		eval.Helper(eval.Builtin{
			Name: "cidr.host", Doc: "Gives an address in a network.", Returns: "a string", Example: `cidr.host("10.0.1.0/24", 5)  # "10.0.1.5"`,
			Params: []param.Param{prefix, param.Required("number", param.Int, "Which address: 0 is the first, and -1 the last.")},
		}, "string", cidrHost),
		eval.Helper(eval.Builtin{
			Name: "cidr.subnet", Doc: "Gives a part of a network.", Returns: "a string", Example: `cidr.subnet("10.0.0.0/16", 8, 2)  # "10.0.2.0/24"`,
			Params: []param.Param{prefix, param.Required("bits", param.Count, "How many bits to add to the prefix."), param.Required("number", param.Int, "Which of the parts: 0 is the first, and -1 the last.")},
		}, "string", cidrSubnet),
		eval.Helper(eval.Builtin{
			Name: "cidr.contains", Doc: "Says whether an address, or a whole network, is in a network.", Returns: "a bool", Example: `cidr.contains("10.0.0.0/8", "10.1.2.3")`,
			Params: []param.Param{prefix, param.Required("address", param.String, "An address or a network.")},
		}, "bool", cidrContains),
	}
}

func networkArgument(c *eval.Call, name string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(c.Text(name))
	if err != nil {
		return network, c.Errorf(name, "%q is not a network", c.Text(name)).Hint(`write it as "10.0.0.0/16" or "fd00::/64"`)
	}
	return network.Masked(), nil
}

// nthPart returns the start of the part of network that the argument number picks, of those with bits more.
func nthPart(c *eval.Call, network netip.Prefix, bits int) (netip.Addr, error) {
	count := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	number := c.Argument("number").(starlark.Int).BigInt()
	if number.Sign() < 0 {
		number.Add(number, count)
	}
	if number.Sign() < 0 || number.Cmp(count) >= 0 {
		return netip.Addr{}, c.Errorf("number", "%s has room for %s of these, so there is no number %s", network, count, c.Argument("number")).Hint("use a larger network")
	}
	bytes := network.Addr().AsSlice()
	number.Lsh(number, uint(network.Addr().BitLen()-network.Bits()-bits)).Or(number, new(big.Int).SetBytes(bytes))
	address, _ := netip.AddrFromSlice(number.FillBytes(bytes))
	return address, nil
}

func cidrHost(c *eval.Call) (starlark.Value, error) {
	network, err := networkArgument(c, "prefix")
	if err != nil {
		return nil, err
	}
	address, err := nthPart(c, network, network.Addr().BitLen()-network.Bits())
	return starlark.String(address.String()), err
}

func cidrSubnet(c *eval.Call) (starlark.Value, error) {
	network, err := networkArgument(c, "prefix")
	if err != nil {
		return nil, err
	}
	bits := c.Number("bits", 0)
	if free := network.Addr().BitLen() - network.Bits(); bits > free {
		return nil, c.Errorf("bits", "%s has only %d bits to add, not %d", network, free, bits).Hint("bits is what is added to the prefix, not its new length")
	}
	address, err := nthPart(c, network, bits)
	return starlark.String(netip.PrefixFrom(address, network.Bits()+bits).String()), err
}

func cidrContains(c *eval.Call) (starlark.Value, error) {
	network, err := networkArgument(c, "prefix")
	if err != nil {
		return nil, err
	}
	if strings.Contains(c.Text("address"), "/") {
		inner, err := networkArgument(c, "address")
		return starlark.Bool(inner.Bits() >= network.Bits() && network.Contains(inner.Addr())), err
	}
	address, err := netip.ParseAddr(c.Text("address"))
	if err != nil {
		return nil, c.Errorf("address", "%q is not an address", c.Text("address")).Hint(`write it as "10.0.0.5" or "fd00::5"`)
	}
	return starlark.Bool(network.Contains(address)), nil
}
