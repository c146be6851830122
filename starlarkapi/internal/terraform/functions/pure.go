package functions

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-cty-funcs/collection"
	"github.com/hashicorp/go-cty-funcs/encoding"
	"github.com/hashicorp/go-cty-funcs/uuid"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// catching holds the functions that take expressions, not values.
func catching() table {
	return table{"can": tryfunc.CanFunc, "try": tryfunc.TryFunc}
}

// pure holds the other functions whose result depends on nothing but their arguments.
func pure() table {
	all := table{
		"abs":              stdlib.AbsoluteFunc,
		"alltrue":          quantifier(false),
		"anytrue":          quantifier(true),
		"base64decode":     transform("str", base64Decode),
		"base64encode":     neverNull(encoding.Base64EncodeFunc),
		"base64gunzip":     transform("str", base64Gunzip),
		"base64gzip":       transform("str", base64Gzip),
		"basename":         transform("path", infallible(filepath.Base)),
		"ceil":             stdlib.CeilFunc,
		"chomp":            stdlib.ChompFunc,
		"chunklist":        stdlib.ChunklistFunc,
		"cidrcontains":     cidrContains(),
		"cidrhost":         cidrHost(),
		"cidrnetmask":      transform("prefix", cidrNetmask),
		"cidrsubnet":       cidrSubnet(),
		"cidrsubnets":      cidrSubnets(),
		"coalesce":         neverNull(collection.CoalesceFunc),
		"coalescelist":     stdlib.CoalesceListFunc,
		"compact":          stdlib.CompactFunc,
		"concat":           stdlib.ConcatFunc,
		"contains":         contains(),
		"csvdecode":        stdlib.CSVDecodeFunc,
		"dirname":          transform("path", infallible(filepath.Dir)),
		"distinct":         stdlib.DistinctFunc,
		"element":          stdlib.ElementFunc,
		"endswith":         predicate("suffix", strings.HasSuffix),
		"ephemeralasnull":  keepingType(func(v cty.Value) cty.Value { return v }), // no value is ephemeral
		"flatten":          stdlib.FlattenFunc,
		"floor":            stdlib.FloorFunc,
		"format":           stdlib.FormatFunc,
		"formatdate":       stdlib.FormatDateFunc,
		"formatlist":       stdlib.FormatListFunc,
		"indent":           stdlib.IndentFunc,
		"index":            index(),
		"issensitive":      isSensitive(),
		"join":             stdlib.JoinFunc,
		"jsondecode":       stdlib.JSONDecodeFunc,
		"jsonencode":       stdlib.JSONEncodeFunc,
		"keys":             stdlib.KeysFunc,
		"length":           length(),
		"log":              stdlib.LogFunc,
		"lookup":           lookup(),
		"lower":            stdlib.LowerFunc,
		"matchkeys":        matchKeys(),
		"max":              stdlib.MaxFunc,
		"merge":            stdlib.MergeFunc,
		"min":              stdlib.MinFunc,
		"nonsensitive":     keepingType(unmark),
		"one":              one(),
		"parseint":         stdlib.ParseIntFunc,
		"pathexpand":       transform("path", expandHome),
		"pow":              stdlib.PowFunc,
		"range":            quickRange(),
		"regex":            stdlib.RegexFunc,
		"regexall":         stdlib.RegexAllFunc,
		"replace":          replace(),
		"reverse":          stdlib.ReverseListFunc,
		"rsadecrypt":       rsaDecrypt(),
		"sensitive":        keepingType(func(v cty.Value) cty.Value { return v.Mark(Sensitive) }),
		"setintersection":  stdlib.SetIntersectionFunc,
		"setproduct":       boundedProduct(stdlib.SetProductFunc),
		"setsubtract":      stdlib.SetSubtractFunc,
		"setunion":         stdlib.SetUnionFunc,
		"signum":           signum(),
		"slice":            stdlib.SliceFunc,
		"sort":             stdlib.SortFunc,
		"split":            stdlib.SplitFunc,
		"startswith":       startsWith(),
		"strcontains":      predicate("substr", strings.Contains),
		"strrev":           stdlib.ReverseFunc,
		"substr":           stdlib.SubstrFunc,
		"sum":              sum(),
		"textdecodebase64": textDecodeBase64(),
		"textencodebase64": textEncodeBase64(),
		"timeadd":          stdlib.TimeAddFunc,
		"timecmp":          timeCompare(),
		"title":            stdlib.TitleFunc,
		"tobool":           conversion(cty.Bool),
		"tolist":           conversion(cty.List(cty.DynamicPseudoType)),
		"tomap":            conversion(cty.Map(cty.DynamicPseudoType)),
		"tonumber":         conversion(cty.Number),
		"toset":            conversion(cty.Set(cty.DynamicPseudoType)),
		"tostring":         conversion(cty.String),
		"transpose":        transpose(),
		"trim":             stdlib.TrimFunc,
		"trimprefix":       stdlib.TrimPrefixFunc,
		"trimspace":        stdlib.TrimSpaceFunc,
		"trimsuffix":       stdlib.TrimSuffixFunc,
		"upper":            stdlib.UpperFunc,
		"urldecode":        transform("str", urlDecode),
		"urlencode":        neverNull(encoding.URLEncodeFunc),
		"uuidv5":           neverNull(uuid.V5Func),
		"values":           stdlib.ValuesFunc,
		"yamldecode":       yaml.YAMLDecodeFunc,
		"yamlencode":       yaml.YAMLEncodeFunc,
		"zipmap":           stdlib.ZipmapFunc,
	}
	for name, digest := range digests() {
		all[name] = transform("str", infallible(func(text string) string { return digest([]byte(text)) }))
	}
	return all
}

// neverNull lets `f(x) != null` be known while x is not.
func neverNull(f function.Function) function.Function {
	return function.New(&function.Spec{
		Params:       f.Params(),
		VarParam:     f.VarParam(),
		Type:         f.ReturnTypeForValues,
		RefineResult: notNull,
		Impl:         func(args []cty.Value, _ cty.Type) (cty.Value, error) { return f.Call(args) },
	})
}

// boundedProduct refuses a product of more than a million items before it is made.
func boundedProduct(f function.Function) function.Function {
	const mostItems = 1_000_000
	return function.New(&function.Spec{
		VarParam:     f.VarParam(),
		Type:         f.ReturnTypeForValues,
		RefineResult: notNull,
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			items := float64(len(args))
			for _, arg := range args {
				arg, _ = arg.Unmark()
				if arg.IsKnown() && arg.CanIterateElements() {
					items *= float64(arg.LengthInt())
				}
			}
			if items > mostItems {
				return cty.NilVal, errors.New("the product has more than a million items, which is the limit")
			}
			return f.Call(args)
		},
	})
}
