package functions

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/starprov/starprov/internal/lazyre"
)

// withoutLeadingZeros lets "010.0.0.0/08" be read as Terraform reads it: in decimal.
func withoutLeadingZeros(text string) string {
	if !strings.HasPrefix(text, "0") && !strings.Contains(text, ".0") && !strings.Contains(text, "/0") {
		return text
	}
	return leadingZeros().ReplaceAllString(text, "$1$2")
}

var leadingZeros = lazyre.New(`(^|[./])0+([0-9])`)

func parseNetwork(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(withoutLeadingZeros(text))
	if err != nil {
		return network, fmt.Errorf("%q is not a network such as 10.0.0.0/16", text)
	}
	return network.Masked(), nil
}

func freeBits(network netip.Prefix) int { return network.Addr().BitLen() - network.Bits() }

func powerOfTwo(bits int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(bits)) }

// addressAt returns the address that lies offset into network.
func addressAt(network netip.Prefix, offset *big.Int) netip.Addr {
	bytes := network.Addr().AsSlice()
	sum := new(big.Int).Add(new(big.Int).SetBytes(bytes), offset)
	address, _ := netip.AddrFromSlice(sum.FillBytes(bytes))
	return address
}

func wholeNumber(args []cty.Value, i int) (*big.Int, error) {
	number := args[i].AsBigFloat()
	if !number.IsInt() {
		return nil, function.NewArgErrorf(i, "it must be a whole number")
	}
	whole, _ := number.Int(nil)
	return whole, nil
}

func networkParams(numbers ...string) []function.Parameter {
	params := stringParams("prefix")
	for _, name := range numbers {
		params = append(params, function.Parameter{Name: name, Type: cty.Number})
	}
	return params
}

func cidrHost() function.Function {
	return typed(cty.String, networkParams("hostnum"), func(args []cty.Value) (cty.Value, error) {
		network, networkErr := parseNetwork(args[0].AsString())
		number, numberErr := wholeNumber(args, 1)
		if err := cmp.Or(networkErr, numberErr); err != nil {
			return cty.NilVal, err
		}
		size := powerOfTwo(freeBits(network))
		offset := new(big.Int).Set(number)
		if number.Sign() < 0 {
			offset.Add(offset, size)
		}
		if offset.Sign() < 0 || offset.Cmp(size) >= 0 {
			return cty.NilVal, fmt.Errorf("%s has %s addresses, so there is no number %s", network, size, number)
		}
		return cty.StringVal(addressAt(network, offset).Unmap().String()), nil
	})
}

func cidrNetmask(text string) (string, error) {
	network, err := parseNetwork(text)
	if err != nil {
		return "", err
	}
	if !network.Addr().Is4() {
		return "", errors.New("only an IPv4 network has a netmask")
	}
	return net.IP(net.CIDRMask(network.Bits(), 32)).String(), nil
}

// addedBits reads by how much a subnet's prefix is longer than network's.
func addedBits(network netip.Prefix, args []cty.Value, i, least, most int) (bits int, err error) {
	most = min(most, freeBits(network))
	if gocty.FromCtyValue(args[i], &bits) != nil || bits < least || bits > most {
		return 0, function.NewArgErrorf(i, "the prefix of %s can grow by %d to %d bits", network, least, most)
	}
	return bits, nil
}

func cidrSubnet() function.Function {
	return typed(cty.String, networkParams("newbits", "netnum"), func(args []cty.Value) (cty.Value, error) {
		network, networkErr := parseNetwork(args[0].AsString())
		bits, bitsErr := addedBits(network, args, 1, 0, 128)
		number, numberErr := wholeNumber(args, 2)
		if err := cmp.Or(networkErr, bitsErr, numberErr); err != nil {
			return cty.NilVal, err
		}
		if number.Sign() < 0 || number.Cmp(powerOfTwo(bits)) >= 0 {
			return cty.NilVal, fmt.Errorf("%s has %s subnets of this size, so there is no number %s", network, powerOfTwo(bits), number)
		}
		start := addressAt(network, number.Lsh(number, uint(freeBits(network)-bits)))
		return cty.StringVal(netip.PrefixFrom(start, network.Bits()+bits).String()), nil
	})
}

func cidrSubnets() function.Function {
	return function.New(&function.Spec{
		Params:       networkParams(),
		VarParam:     &function.Parameter{Name: "newbits", Type: cty.Number},
		Type:         function.StaticReturnType(cty.List(cty.String)),
		RefineResult: notNull,
		Impl:         consecutiveSubnets,
	})
}

func consecutiveSubnets(args []cty.Value, _ cty.Type) (cty.Value, error) {
	network, err := parseNetwork(args[0].AsString())
	if err != nil || len(args) == 1 {
		return cty.ListValEmpty(cty.String), err
	}
	var subnets []cty.Value
	used := new(big.Int)
	for i := 1; i < len(args); i++ {
		bits, err := addedBits(network, args, i, 1, 32)
		if err != nil {
			return cty.NilVal, err
		}
		// A subnet starts at a multiple of its size.
		size := powerOfTwo(freeBits(network) - bits)
		gap := new(big.Int).Neg(used)
		start := gap.Mod(gap, size).Add(gap, used)
		used = new(big.Int).Add(start, size)
		if used.Cmp(powerOfTwo(freeBits(network))) > 0 {
			return cty.NilVal, function.NewArgErrorf(i, "%s has no room left for a /%d", network, network.Bits()+bits)
		}
		subnets = append(subnets, cty.StringVal(netip.PrefixFrom(addressAt(network, start), network.Bits()+bits).String()))
	}
	return cty.ListVal(subnets), nil
}

func cidrContains() function.Function {
	return typed(cty.Bool, stringParams("containing_prefix", "contained_ip_or_prefix"), func(args []cty.Value) (cty.Value, error) {
		outer, err := parseNetwork(args[0].AsString())
		if err != nil {
			return cty.NilVal, err
		}
		inner, err := parseNetwork(args[1].AsString())
		if address, failure := netip.ParseAddr(withoutLeadingZeros(args[1].AsString())); failure == nil && address.Zone() == "" {
			inner = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		} else if err != nil {
			return cty.NilVal, function.NewArgErrorf(1, "%q is neither an address nor a network", args[1].AsString())
		}
		if outer.Addr().Is4() != inner.Addr().Is4() {
			return cty.NilVal, errors.New("one is IPv4, and the other IPv6")
		}
		return cty.BoolVal(inner.Bits() >= outer.Bits() && outer.Contains(inner.Addr())), nil
	})
}
