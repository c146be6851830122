package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// labelCount returns how many labels a block of that kind has in a parent, or -1 if there is no such block.
// The parent of a file's own blocks is "".
func labelCount(parent, kind string) int {
	switch parent + "/" + kind {
	case "/resource", "/data", "/ephemeral", "check/data":
		return 2
	case "/variable", "/output", "/module", "/provider", "/check", "resource/provisioner", "removed/provisioner",
		"terraform/backend", "terraform/provider_meta":
		return 1
	case "/terraform", "/locals", "/moved", "/removed", "/import", "terraform/required_providers", "terraform/cloud",
		"variable/validation", "output/precondition", "check/assert", "resource/lifecycle", "data/lifecycle", "removed/lifecycle",
		"lifecycle/precondition", "lifecycle/postcondition", "resource/connection", "provisioner/connection", "dynamic/content":
		return 0
	}
	if kind == "dynamic" && takesProviderBlocks(parent) {
		return 1
	}
	return -1
}

func takesProviderBlocks(kind string) bool {
	return slices.Contains([]string{"resource", "data", "provider", "content", "nested"}, kind)
}

// stringForm says how the strings of a JSON attribute are read.
type stringForm int

const (
	asTemplate stringForm = iota
	asLiteral
	asExpression
)

func formOf(parent, name string) stringForm {
	switch parent + "/" + name {
	case "variable/type", "resource/provider", "data/provider", "import/provider", "module/providers", "dynamic/iterator",
		"resource/depends_on", "data/depends_on", "module/depends_on", "output/depends_on",
		"lifecycle/ignore_changes", "lifecycle/replace_triggered_by", "provisioner/when", "provisioner/on_failure",
		"moved/from", "moved/to", "removed/from", "import/to":
		return asExpression
	case "variable/default", "variable/description", "output/description":
		return asLiteral
	}
	if parent == "required_providers" || parent == "values" {
		return asLiteral
	}
	return asTemplate
}

// jsonFile reads a file in Terraform's JSON syntax. kind is "" for a module's, and "values" for one of variables.
func (d *decoder) jsonFile(name, text, kind string) body {
	root, problems := json.ParseExpression([]byte(text), name)
	if d.report(problems) {
		return body{}
	}
	return d.jsonBody(root, kind)
}

func (d *decoder) jsonBody(object hcl.Expression, kind string) (b body) {
	for _, pair := range d.jsonPairs(object) {
		name := jsonKey(pair)
		switch labels := labelCount(kind, name); {
		case name == "//":
		case labels >= 0:
			b.blocks = d.jsonBlocks(b.blocks, block{kind: name, at: pair.Key.Range()}, name, labels, pair.Value)
		case takesProviderBlocks(kind) && holdsDynamic(pair.Value):
			b.blocks = d.jsonBlocks(b.blocks, block{kind: name, at: pair.Key.Range()}, "nested", 0, pair.Value)
		case b.find(name) != nil:
			d.fail(pair.Key.Range(), "keep one of them, or give a list", "%s is given twice", name)
		default:
			b.attributes = append(b.attributes, &attribute{name, d.jsonExpression(pair.Value, formOf(kind, name)), pair.Key.Range()})
		}
	}
	return b
}

// jsonBlocks appends the blocks that v holds under so many more labels.
func (d *decoder) jsonBlocks(blocks []*block, header block, readAs string, labels int, v hcl.Expression) []*block {
	if items, problems := hcl.ExprList(v); !problems.HasErrors() {
		for _, item := range items {
			blocks = d.jsonBlocks(blocks, header, readAs, labels, item)
		}
		return blocks
	}
	if labels == 0 {
		header.body = d.jsonBody(v, readAs)
		return append(blocks, &header)
	}
	for _, pair := range d.jsonPairs(v) {
		labelled := block{kind: header.kind, labels: append(slices.Clip(header.labels), jsonKey(pair)), at: pair.Key.Range()}
		blocks = d.jsonBlocks(blocks, labelled, readAs, labels-1, pair.Value)
	}
	return blocks
}

func (d *decoder) jsonPairs(object hcl.Expression) []hcl.KeyValuePair {
	pairs, problems := hcl.ExprMap(object)
	if problems.HasErrors() {
		d.fail(object.Range(), "", "this must be a JSON object")
	}
	return pairs
}

func jsonKey(pair hcl.KeyValuePair) string {
	key, _ := pair.Key.Value(nil) // with no context, it is the string as written
	return key.AsString()
}

// holdsDynamic reports whether v has a dynamic block in it, and so is a block itself.
func holdsDynamic(v hcl.Expression) bool {
	items, _ := hcl.ExprList(v)
	pairs, _ := hcl.ExprMap(v)
	return slices.ContainsFunc(items, holdsDynamic) || slices.ContainsFunc(pairs, func(pair hcl.KeyValuePair) bool {
		inner, _ := hcl.ExprMap(pair.Value)
		return jsonKey(pair) == "dynamic" && len(inner) > 0 || holdsDynamic(pair.Value)
	})
}

func (d *decoder) jsonExpression(v hcl.Expression, form stringForm) hclsyntax.Expression {
	at := v.Range()
	if items, problems := hcl.ExprList(v); !problems.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at, OpenRange: at}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, d.jsonExpression(item, form))
		}
		return tuple
	}
	if pairs, problems := hcl.ExprMap(v); !problems.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at, OpenRange: at}
		for _, pair := range pairs {
			item := hclsyntax.ObjectConsItem{KeyExpr: d.jsonExpression(pair.Key, form), ValueExpr: d.jsonExpression(pair.Value, form)}
			object.Items = append(object.Items, item)
		}
		return object
	}
	literal, _ := v.Value(nil)
	if literal.Type() != cty.String || form == asLiteral {
		return &hclsyntax.LiteralValueExpr{Val: literal, SrcRange: at}
	}
	parse := hclsyntax.ParseTemplate
	if form == asExpression {
		parse = hclsyntax.ParseExpression
	}
	afterQuote := hcl.Pos{Line: at.Start.Line, Column: at.Start.Column + 1, Byte: at.Start.Byte + 1}
	parsed, problems := parse([]byte(literal.AsString()), at.Filename, afterQuote)
	if d.report(problems) {
		return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: at}
	}
	return parsed
}
