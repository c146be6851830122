package config

import (
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/internal/tfaddress"
)

// Target is the Terraform address of a module, a resource, or an instance of either.
type Target struct {
	At    hcl.Range
	Parts []TargetPart
}

// TargetPart is the call of a module or, as the last part, a resource.
type TargetPart struct {
	// Type is empty for a module, and starts with "data." for a data source.
	Type, Name string
	// Key is cty.NilVal if there is none.
	Key cty.Value
}

// Last returns the last part.
func (t Target) Last() TargetPart { return t.Parts[len(t.Parts)-1] }

// ParseTarget reads an address such as module.m["a"].aws_instance.web[0].
func ParseTarget(text string) (Target, error) {
	traversal, problems := hclsyntax.ParseTraversalAbs([]byte(text), "", hcl.InitialPos)
	if problems.HasErrors() {
		return Target{}, errNoAddress
	}
	return targetOf(traversal)
}

var errNoAddress = errors.New("this is not the address of a resource or a module")

func targetOf(traversal hcl.Traversal) (Target, error) {
	target := Target{At: traversal.SourceRange()}
	word := func() (name string) {
		if len(traversal) == 0 {
			return ""
		}
		switch t := traversal[0].(type) {
		case hcl.TraverseRoot:
			name = t.Name
		case hcl.TraverseAttr:
			name = t.Name
		}
		traversal = traversal[1:]
		return name
	}
	for len(traversal) > 0 {
		part := TargetPart{Type: word()}
		if part.Type == "data" {
			part.Type += "." + word()
		}
		part.Name = word()
		if part.Name == "" || part.Type == "" || len(target.Parts) > 0 && target.Last().Type != "" {
			return Target{}, errNoAddress
		}
		if part.Type == "module" {
			part.Type = ""
		}
		if len(traversal) > 0 {
			if index, isKey := traversal[0].(hcl.TraverseIndex); isKey {
				part.Key, traversal = index.Key, traversal[1:]
			}
		}
		target.Parts = append(target.Parts, part)
	}
	return target, nil
}

// KeyedAddress returns a target's address in starprov, from m on and in keyed form. It is the one that `state import` gives.
func (m *Module) KeyedAddress(target Target) string {
	var parts []string
	for _, part := range target.Parts {
		if part.Type != "" {
			parts = append(parts, Keyed(BuiltInAs(part.Type)+"."+m.nameOf(part.Type, part.Name), part.Key))
			break
		}
		parts = append(parts, Keyed(part.Name, part.Key))
		if call := m.Calls.Get(part.Name); call != nil {
			m = call.Module
		} else {
			m = &Module{}
		}
	}
	return strings.Join(parts, "/")
}

// hasBlock reports whether the block that a target names is declared, whatever its keys are.
func (m *Module) hasBlock(target Target) bool {
	for _, part := range target.Parts {
		if part.Type != "" {
			return m.Resources.Get(part.Type+"."+part.Name) != nil
		}
		call := m.Calls.Get(part.Name)
		if call == nil {
			return false
		}
		m = call.Module
	}
	return true
}

// BuiltInAs returns the type that a resource has in starprov.
func BuiltInAs(resourceType string) string {
	if resourceType == TypeData {
		return TypeNull
	}
	return resourceType
}

const dataSuffix = "-data"

// nameOf keeps a terraform_data apart from a null_resource of the same name.
func (m *Module) nameOf(resourceType, name string) string {
	if resourceType == TypeData && m.Resources.Get(TypeNull+"."+name) != nil {
		return name + dataSuffix
	}
	return name
}

// WithKey returns the name of an instance. key is a string, a whole number or cty.NilVal.
func WithKey(name string, key cty.Value) string { return tfaddress.Flat(Keyed(name, key)) }

// Keyed is [WithKey] in keyed form.
func Keyed(name string, key cty.Value) string {
	switch key.Type() {
	case cty.Number:
		index, _ := key.AsBigFloat().Int(nil)
		return tfaddress.WithIndex(name, index.String())
	case cty.String:
		return tfaddress.WithKey(name, key.AsString())
	}
	return name
}
