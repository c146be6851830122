package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/starprov/starprov/runtime"
)

// decode reads a module's top-level blocks.
func (d *decoder) decode(all *body) {
	for _, a := range all.attributes {
		d.fail(a.at, "put it in a locals block", "the argument %s is in no block", a.name)
	}
	for _, b := range all.takeBlocks("terraform") { // first, since they say what providers' names mean
		d.settings(b)
	}
	decoders := map[string]func(*block){
		"variable": d.variable, "locals": d.locals, "output": d.output, "resource": d.resource, "data": d.resource,
		"module": d.call, "provider": d.provider, "moved": d.moved, "removed": d.removed, "import": d.importBlock, "check": d.check,
	}
	for _, b := range all.blocks {
		decode := decoders[b.kind]
		switch {
		case decode == nil:
			d.fail(b.at, runtime.DidYouMean(b.kind, []string{"variable", "locals", "output", "resource", "data", "module", "provider", "terraform"}),
				"a block of type %s is not supported", b.kind)
		case d.hasLabels(b, labelCount("", b.kind)):
			decode(b)
		}
	}
	for _, address := range d.module.Resources.Names {
		r := d.module.Resources.Get(address)
		r.Name = d.module.nameOf(r.Type, r.Name)
	}
	d.settleRemovals()
	d.checkReferences()
}

func (d *decoder) settings(b *block) {
	for _, providers := range b.takeBlocks("required_providers") {
		for _, a := range providers.attributes {
			d.requiredProvider(a)
		}
	}
	for _, backend := range b.takeBlocks("backend") {
		if d.hasLabels(backend, 1) {
			d.module.Backend = &Backend{backend.at, backend.labels[0]}
		}
	}
	for _, cloud := range b.takeBlocks("cloud") {
		d.module.Backend = &Backend{cloud.at, cloud.kind}
	}
	b.takeBlocks("provider_meta") // it only tells a provider's maker who uses the module
	d.refuseRest(b, "required_version")
}

func (d *decoder) requiredProvider(a *attribute) {
	pairs, problems := hcl.ExprMap(a.syntax)
	if problems.HasErrors() {
		d.module.required[a.name] = requirement{version: d.text(a)}
		return
	}
	fields := &block{kind: "required_providers"}
	for _, pair := range pairs {
		name := d.text(&attribute{"a key", pair.Key.(hclsyntax.Expression), a.at})
		fields.attributes = append(fields.attributes, &attribute{name, pair.Value.(hclsyntax.Expression), pair.Key.Range()})
	}
	d.module.required[a.name] = requirement{d.text(fields.take("source")), d.text(fields.take("version"))}
	for _, alias := range d.list(fields.take("configuration_aliases")) {
		d.module.Aliases = append(d.module.Aliases, d.providerKey(alias))
	}
	d.refuseRest(fields)
}

func (d *decoder) providerKey(x hcl.Expression) ProviderKey {
	if text, problems := x.Value(nil); !problems.HasErrors() && text.Type() == cty.String && text.IsKnown() && !text.IsNull() {
		return d.module.ProviderKey(text.AsString())
	}
	written := d.dotted(x)
	if strings.Count(written, ".") > 1 {
		d.fail(x.Range(), "write a name, or name.alias", "an instance of a provider's configuration is not supported")
	}
	return d.module.ProviderKey(written)
}

func (d *decoder) provider(b *block) {
	p := &Provider{At: b.at, Key: d.module.ProviderKey(b.labels[0])}
	p.Key.Alias = d.text(b.take("alias"))
	d.loader.constrain(p.Key.Source, d.text(b.take("version")))
	if forEach := b.take("for_each"); forEach != nil {
		d.fail(forEach.at, "call the module in a loop of the script, with a provider(...) for each", "for_each is not supported in a provider block")
	}
	p.Arguments = d.arguments(&b.body, place{})
	if d.isFirst(strings.TrimSuffix("provider "+b.labels[0]+"."+p.Key.Alias, "."), b.at) {
		d.module.Providers = append(d.module.Providers, p)
	}
}

func (d *decoder) variable(b *block) {
	v := &Variable{At: b.at, Type: cty.DynamicPseudoType, Nullable: d.flag(b.take("nullable"), true)}
	isEphemeral := d.flag(b.take("ephemeral"), false)
	v.IsSensitive = d.flag(b.take("sensitive"), false) || isEphemeral
	if a := b.take("type"); a != nil {
		v.Type, v.Defaults = d.variableType(a)
	}
	if a := b.take("default"); a != nil {
		var err error
		v.Default, err = v.Convert(d.constant(a, cty.DynamicPseudoType))
		if err != nil {
			d.fail(a.at, "", "the default of var.%s does not fit its type: %v", b.labels[0], err)
		} else if v.Default.IsNull() && !v.Nullable {
			d.fail(a.at, "remove it", "the default of var.%s is null, which nullable = false forbids", b.labels[0])
		}
	}
	v.Validations = d.conditions(b, "validation", place{})
	v.Deprecation = d.text(b.take("deprecated"))
	d.refuseRest(b, "description")
	add(d, &d.module.Variables, "var.", b.labels[0], b.at, v)
}

func (d *decoder) variableType(a *attribute) (cty.Type, *typeexpr.Defaults) {
	switch hcl.ExprAsKeyword(a.syntax) {
	case "list":
		return cty.List(cty.DynamicPseudoType), nil
	case "map":
		return cty.Map(cty.DynamicPseudoType), nil
	}
	t, defaults, problems := typeexpr.TypeConstraintWithDefaults(a.syntax)
	if d.report(problems) {
		return cty.DynamicPseudoType, nil
	}
	return t, defaults
}

// Convert gives a value the variable's type, with the defaults of its optional attributes.
func (v *Variable) Convert(given cty.Value) (cty.Value, error) {
	if v.Defaults != nil && !given.IsNull() {
		given = v.Defaults.Apply(given)
	}
	return convert.Convert(given, v.Type)
}

func (d *decoder) locals(b *block) {
	for _, a := range b.attributes {
		add(d, &d.module.Locals, "local.", a.name, a.at, &Local{a.at, d.compile(a, place{})})
	}
	b.attributes = nil
	d.refuseRest(b)
}

func (d *decoder) output(b *block) {
	o := &Output{At: b.at, Value: d.compile(d.required(b, "value"), place{}), DependsOn: d.references(b.take("depends_on"), place{})}
	isEphemeral := d.flag(b.take("ephemeral"), false)
	o.IsSensitive = d.flag(b.take("sensitive"), false) || isEphemeral
	o.Preconditions = d.conditions(b, "precondition", place{})
	o.Deprecation = d.text(b.take("deprecated"))
	d.refuseRest(b, "description")
	add(d, &d.module.Outputs, "output.", b.labels[0], b.at, o)
}

func (d *decoder) check(b *block) {
	firstRef := len(d.refs)
	var data *block
	for i, nested := range b.takeBlocks("data") {
		switch {
		case i > 0:
			d.fail(nested.at, "give it a check block of its own", "a check block takes only one data block")
		case d.hasLabels(nested, 2):
			data = nested
			d.dataOfCheck(data)
		}
	}
	c := &Check{Assertions: d.conditions(b, "assert", place{})}
	if len(c.Assertions) == 0 {
		d.fail(b.at, "", "a check block needs an assert block")
	}
	for _, ref := range d.refs[firstRef:] {
		ref.isInItsCheck = data != nil && ref.Name == addressOf(data)
	}
	d.refuseRest(b)
	add(d, &d.module.Checks, "check.", b.labels[0], b.at, c)
}

func (d *decoder) dataOfCheck(b *block) {
	if repeat := cmp.Or(b.find("count"), b.find("for_each")); repeat != nil {
		d.fail(repeat.at, "move the data block out of the check block", "the data source of a check cannot have %s", repeat.name)
	}
	d.resource(b)
	d.module.Resources.Get(addressOf(b)).IsInCheck = true
}

// repeated takes what resources and calls share, but for their arguments, and returns the place of those.
func (d *decoder) repeated(b *block) (Repeated, place) {
	r := Repeated{At: b.at, Name: b.labels[len(b.labels)-1]}
	r.Count = d.compile(b.take("count"), place{})
	r.ForEach = d.compile(b.take("for_each"), place{})
	if r.ForEach != nil {
		r.ForEach.IsForEach = true
	}
	if r.Count != nil && r.ForEach != nil {
		d.fail(r.ForEach.At, "keep one of them", "count and for_each cannot both be given")
	}
	r.DependsOn = d.references(b.take("depends_on"), place{})
	return r, place{count: r.Count != nil, each: r.ForEach != nil}
}

func (d *decoder) call(b *block) {
	repeated, in := d.repeated(b)
	call := &Call{Repeated: repeated, Module: &Module{}, Providers: map[ProviderKey]ProviderKey{}}
	add(d, &d.module.Calls, "module.", call.Name, b.at, call)
	from := d.required(b, "source")
	address, version := d.text(from), d.text(b.take("version"))
	if address == "" {
		if from != nil {
			d.fail(from.at, `write a folder, as in "./network"`, "source must be a string that is not empty")
		}
		return
	}
	called := d.loader.Load(d.module.Dir, address, version, Pos(from.at))
	if called == nil {
		return
	}
	call.Module = called
	if a := b.take("providers"); a != nil {
		pairs, problems := hcl.ExprMap(a.syntax)
		d.report(problems)
		for _, pair := range pairs {
			call.Providers[called.ProviderKey(d.dotted(pair.Key))] = d.providerKey(pair.Value)
		}
	}
	d.refuseRest(&block{kind: b.kind, labels: b.labels, body: body{blocks: b.blocks}})
	call.Arguments = d.arguments(&body{attributes: b.attributes}, in)
	d.checkCall(call)
}

func (d *decoder) checkCall(call *Call) {
	variables := &call.Module.Variables
	for _, argument := range call.Arguments {
		if variables.Get(argument.Name) == nil {
			d.fail(argument.At, runtime.DidYouMean(argument.Name, variables.Names), "module.%s has no variable %s", call.Name, argument.Name)
		}
	}
	for _, name := range variables.Names {
		if variables.Get(name).Default == cty.NilVal && call.Arguments.Get(name) == nil {
			d.fail(call.At, "", "module.%s needs a value for its variable %s", call.Name, name)
		}
	}
	for _, i := range call.Module.Imports {
		d.fail(i.To.At, "move it to the module that the script calls", "a module that another calls cannot have an import block")
	}
}

func (d *decoder) target(a *attribute) (target Target, ok bool) {
	if a == nil {
		return Target{}, false
	}
	traversal, problems := hcl.AbsTraversalForExpr(a.syntax)
	target, err := targetOf(traversal)
	if problems.HasErrors() || err != nil || len(target.Parts) == 0 {
		d.fail(a.at, `write it without quotes, as in module.app.aws_instance.web["blue"]`, "%s must be the address of a resource or a module", a.name)
		return Target{}, false
	}
	return target, true
}

func (d *decoder) moved(b *block) {
	from, hasFrom := d.target(d.required(b, "from"))
	to, hasTo := d.target(d.required(b, "to"))
	d.refuseRest(b)
	switch {
	case !hasFrom || !hasTo:
	case BuiltInAs(from.Last().Type) != BuiltInAs(to.Last().Type):
		d.fail(b.at, "forget it with a removed block, and adopt it with an import block", "a move from %s to %s is not supported",
			cmp.Or(from.Last().Type, "a module"), cmp.Or(to.Last().Type, "a module"))
	default:
		d.module.Moves = append(d.module.Moves, Move{from, to})
	}
}

func (d *decoder) importBlock(b *block) {
	i := &Import{ForEach: d.compile(b.take("for_each"), place{})}
	in := place{each: i.ForEach != nil}
	i.ID = d.compile(d.required(b, "id"), in)
	to := d.required(b, "to")
	if a := b.take("provider"); a != nil {
		i.Provider = d.providerKey(a.syntax)
	}
	d.refuseRest(b)
	if to == nil {
		return
	}
	traversal, keys := withUnknownKeys(to.syntax)
	for _, key := range keys {
		i.Keys = append(i.Keys, d.compileSyntax(key, in))
	}
	to.syntax = &hclsyntax.ScopeTraversalExpr{Traversal: traversal}
	var ok bool
	i.To, ok = d.target(to)
	if ok {
		d.module.Imports = append(d.module.Imports, i)
	}
}

// withUnknownKeys returns an address with an unknown in the place of each key that is computed, and those keys.
// It is nil if x is no address.
func withUnknownKeys(x hclsyntax.Expression) (traversal hcl.Traversal, keys []hclsyntax.Expression) {
	var rest hcl.Traversal
	switch x := x.(type) {
	case *hclsyntax.IndexExpr:
		traversal, keys = withUnknownKeys(x.Collection)
		rest, keys = hcl.Traversal{hcl.TraverseIndex{Key: cty.DynamicVal, SrcRange: x.BracketRange}}, append(keys, x.Key)
	case *hclsyntax.RelativeTraversalExpr:
		traversal, keys = withUnknownKeys(x.Source)
		rest = x.Traversal
	default:
		traversal, _ = hcl.AbsTraversalForExpr(x)
	}
	if traversal == nil {
		return nil, nil
	}
	return slices.Concat(traversal, rest), keys
}
