package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// body is the content of a file or a block, in either syntax. Decoding takes out of it what it knows.
type body struct {
	attributes []*attribute
	blocks     []*block
}

type attribute struct {
	name   string
	syntax hclsyntax.Expression
	at     hcl.Range
}

type block struct {
	body
	kind   string
	labels []string
	at     hcl.Range
}

func nativeBody(parsed *hclsyntax.Body) body {
	var b body
	for _, a := range parsed.Attributes {
		b.attributes = append(b.attributes, &attribute{a.Name, a.Expr, a.NameRange})
	}
	slices.SortFunc(b.attributes, func(x, y *attribute) int { return x.at.Start.Byte - y.at.Start.Byte })
	for _, nested := range parsed.Blocks {
		b.blocks = append(b.blocks, &block{nativeBody(nested.Body), nested.Type, nested.Labels, nested.TypeRange})
	}
	return b
}

func (b *body) find(name string) *attribute {
	for _, a := range b.attributes {
		if a.name == name {
			return a
		}
	}
	return nil
}

// take removes an attribute and returns it, or nil.
func (b *body) take(name string) *attribute {
	found := b.find(name)
	b.attributes = slices.DeleteFunc(b.attributes, func(a *attribute) bool { return a == found })
	return found
}

// takeBlocks removes the blocks of a kind and returns them.
func (b *body) takeBlocks(kind string) (taken []*block) {
	b.blocks = slices.DeleteFunc(b.blocks, func(nested *block) bool {
		if nested.kind == kind {
			taken = append(taken, nested)
		}
		return nested.kind == kind
	})
	return taken
}

// generates returns the kind of the blocks that b stands for.
func (b *block) generates() string {
	if b.kind == "dynamic" && len(b.labels) == 1 {
		return b.labels[0]
	}
	return b.kind
}
