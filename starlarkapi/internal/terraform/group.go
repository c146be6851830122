package terraform

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// maxInstances is as many resources or modules as a script may have.
const maxInstances = 200_000

// The results of a late block's module.
const (
	instancesResult = "instances"
	objectsResult   = "objects"
)

// group is the instances of a resource block or a module block.
type group struct {
	// node is the one instance, a tuple or an object of them or, if the block is late, a term.
	node term.Node
	// declarations is what to wait for, to wait for the whole block.
	declarations []runtime.Declaration
	// module is the one that the instances are in.
	module *runtime.Module
	// late is nil unless only a plan or an apply can tell which instances there are.
	late *runtime.Module
	// after is what each instance waits for because a count or a for_each reads it, or nil.
	after *runtime.Expr

	dependsOn *waits
	objects   *runtime.Expr
}

// waits is a block's depends_on.
type waits struct {
	declarations []runtime.Declaration
	// reads is nil if it names no variable or local. all stands for both.
	reads, all *runtime.Expr
}

// makeInstance declares one instance, and queues the rest of it. The declaration is nil if it needs none.
type makeInstance func(g *group, at *site) (term.Node, runtime.Declaration)

// group returns the instances of a block. Their addresses start with stem.
func (s *scope) group(kind, name string, block *config.Repeated, stem string, instance makeInstance) *group {
	if g := s.groups[block]; g != nil {
		return g
	}
	g := &group{module: s.module, after: s.after}
	g.node = s.named(kind, name, block.At, func() term.Node {
		s.expand(g, block, stem, instance)
		s.groups[block] = g
		return g.node
	})
	return g
}

func (s *scope) expand(g *group, block *config.Repeated, stem string, instance makeInstance) {
	repeat := cmp.Or(block.Count, block.ForEach)
	if repeat == nil {
		g.node = g.add(instance, &site{unit: s.unit, scope: s})
		return
	}
	pos := config.Pos(repeat.At)
	over := s.node(repeat)
	// In `cond ? [] : x`, only the type of x makes a set of the tuple, and that may not be known yet.
	if whole := over.Whole(pos); block.ForEach != nil && !whole.IsConstant() && whole.Static.Type().IsTupleType() && whole.Static.IsWhollyKnown() {
		over = whole.Apply(pos, asSet)
	}
	keysOf := forEachKeys
	if block.Count != nil {
		keysOf = count
	}
	failures := s.failures
	keys := s.derive(repeat.At, keysOf, over.Whole(pos))
	switch {
	case s.failures > failures:
		g.node = keys
	case keys.Static.IsKnown():
		if !keys.IsConstant() {
			g.after = both(g.after, keys.Expr())
		}
		g.fill(s.unit, s, block, keys.Static, over, instance)
	default:
		keyedStem := s.keyed + stem + "["
		s.lateStems = append(s.lateStems, keyedStem)
		g.late = &runtime.Module{Pos: pos, Parent: s.module, Name: stem + program.SpreadSuffix, Inputs: keys.Expr()}
		g.late.Expand = func(ctx context.Context, known runtime.Value) (*runtime.Expansion, error) {
			inner := &group{module: g.late, after: g.after}
			expand := func(u *unit) { inner.fill(u, s, block, term.Typed(known, cty.DynamicPseudoType), over, instance) }
			return s.expandLate(ctx, g.late, keyedStem, expand, func() map[string]*runtime.Expr {
				return map[string]*runtime.Expr{instancesResult: inner.node.Whole(pos).TypedExpr(), objectsResult: inner.objectReads(pos)}
			})
		}
		s.hasRoom(repeat.At, s.into.CheckRoomForModule())
		s.into.Declared.Modules = append(s.into.Declared.Modules, g.late)
		g.node = term.Resumed(pos, runtime.ModuleResult(pos, g.late, instancesResult))
		g.declarations = []runtime.Declaration{g.late}
	}
}

func (g *group) add(instance makeInstance, at *site) term.Node {
	node, declaration := instance(g, at)
	if declaration != nil {
		g.declarations = append(g.declarations, declaration)
	}
	return node
}

// fill makes the instances, from a count or the keys of the collection over.
func (g *group) fill(u *unit, s *scope, block *config.Repeated, keys cty.Value, over term.Node, instance makeInstance) {
	var names []string
	var nodes []term.Node
	if block.Count != nil {
		length, _ := keys.AsBigFloat().Int64()
		for i := int64(0); i < length && !u.isStopped(); i++ {
			nodes = append(nodes, g.add(instance, &site{unit: u, scope: s, key: cty.NumberIntVal(i)}))
		}
		g.node = term.Tuple(nodes)
		return
	}
	for _, key := range keys.Elements() {
		if u.isStopped() {
			break
		}
		names = append(names, key.AsString())
		nodes = append(nodes, g.add(instance, &site{unit: u, scope: s, key: key, value: u.element(block.ForEach.At, over, key)}))
	}
	g.node = term.Object(names, nodes)
}

// instance returns the instance with a key, which may be cty.NilVal, or nil if there is none or the block is late.
func (g *group) instance(key cty.Value) term.Node {
	switch node := g.node.(type) {
	case *term.Term:
	case *term.Collection:
		if key != cty.NilVal {
			return node.Part(runtime.Pos{}, key)
		}
	default:
		if key == cty.NilVal {
			return node
		}
	}
	return nil
}

// element returns each.value.
func (u *unit) element(at hcl.Range, over term.Node, key cty.Value) term.Node {
	if part := over.Part(config.Pos(at), key); part != nil {
		return part
	}
	whole := over.Whole(config.Pos(at))
	if whole.Static.Type().IsSetType() {
		return term.Constant(key)
	}
	return u.derive(at, func(_ context.Context, inputs []cty.Value) (cty.Value, error) {
		if inputs[0].Type().IsSetType() {
			return key, nil
		}
		v, problems := hcl.Index(inputs[0], key, &at)
		return v, asError(problems)
	}, whole)
}

func count(_ context.Context, inputs []cty.Value) (cty.Value, error) {
	given, _ := inputs[0].Unmark()
	number, err := convert.Convert(given, cty.Number)
	switch {
	case err != nil || given.IsNull():
		return cty.NilVal, fmt.Errorf("count must be a number, and is %s", config.Describe(given))
	case !number.IsKnown():
		return cty.DynamicVal, nil
	case !number.AsBigFloat().IsInt() || number.AsBigFloat().Sign() < 0:
		return cty.NilVal, &runtime.Diagnostic{Summary: "count must be a whole number that is not negative"}
	case number.AsBigFloat().Cmp(big.NewFloat(maxInstances)) > 0:
		return cty.NilVal, fmt.Errorf("count is more than %d, which is the limit", maxInstances)
	}
	return number, nil
}

func asSet(v cty.Value) cty.Value {
	set, err := convert.Convert(v, cty.Set(cty.String))
	if err != nil {
		return v
	}
	return set
}

var errTooManyKeys = fmt.Errorf("for_each has more than %d keys, which is the limit", maxInstances)

func hasTooManyKeys(collection cty.Value) bool {
	return !collection.IsMarked() && collection.IsKnown() && !collection.IsNull() && collection.LengthInt() > maxInstances
}

// forEachKeys returns a tuple of strings, or an unknown.
func forEachKeys(_ context.Context, inputs []cty.Value) (cty.Value, error) {
	over, t := inputs[0], inputs[0].Type()
	switch {
	case over.IsMarked():
		return cty.NilVal, &runtime.Diagnostic{
			Summary: "for_each is sensitive, and its keys would show in addresses",
			Hint:    "if they may, use nonsensitive(toset(keys(...)))",
		}
	case over.IsNull(), t != cty.DynamicPseudoType && !t.IsMapType() && !t.IsObjectType() && !t.IsSetType():
		return cty.NilVal, &runtime.Diagnostic{
			Summary: "for_each must be a map or a set of strings, and is " + config.Describe(over),
			Hint:    "toset(...) makes a set of a list",
		}
	case hasTooManyKeys(over):
		return cty.NilVal, errTooManyKeys
	case !over.IsKnown() || t.IsSetType() && !over.IsWhollyKnown():
		return cty.DynamicVal, nil
	}
	var keys []cty.Value
	for key := range over.Elements() {
		if key.Type() != cty.String || key.IsNull() {
			return cty.NilVal, fmt.Errorf("the members of a set in for_each must be strings, and one is %s", config.Describe(key))
		}
		keys = append(keys, key)
	}
	return cty.TupleVal(keys), nil
}

// both returns what waits for two expressions, of which any may be nil.
func both(a, b *runtime.Expr) *runtime.Expr {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return runtime.ListOf(a, b)
}

// waits returns the depends_on of a block in s.
func (g *group) waits(s *scope, block *config.Repeated) *waits {
	if g.dependsOn != nil {
		return g.dependsOn
	}
	declarations, reads := s.dependencies(block.DependsOn)
	g.dependsOn = &waits{declarations: slices.Clip(declarations)}
	if len(reads) > 0 {
		g.dependsOn.reads = runtime.ListOf(reads...)
	}
	if len(declarations)+len(reads) > 0 {
		g.dependsOn.all = term.Null().After(config.Pos(block.At), declarations, reads...).Expr()
	}
	return g.dependsOn
}

// objectReads returns an expression that reads the block's resources, and nothing else.
func (g *group) objectReads(pos runtime.Pos) *runtime.Expr {
	switch {
	case g.objects != nil:
	case g.late != nil:
		g.objects = runtime.ModuleResult(pos, g.late, objectsResult)
	default:
		var reads []*runtime.Expr
		for _, declaration := range g.declarations {
			if resource, ok := declaration.(*runtime.Resource); ok {
				reads = append(reads, program.Attributes(pos, resource))
			}
		}
		g.objects = runtime.ListOf(reads...)
	}
	return g.objects
}
