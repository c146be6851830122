package terraform

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/functions"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// site is where expressions are evaluated: in an instance of a module, and maybe for an instance of a block.
type site struct {
	*unit
	scope *scope
	// address tells the instance from all others.
	address string
	// key is count.index or each.key, and value each.value.
	key   cty.Value
	value term.Node
	self  term.Node
	// isProvisioning is set for provisioners and connections, which may read a file that the apply makes.
	isProvisioning bool
}

// evaluate returns the value of an expression, which is null if that is nil.
func (s *site) evaluate(e *config.Expr) *term.Term {
	if e == nil {
		return term.Null()
	}
	return s.node(e).Whole(config.Pos(e.At))
}

func (s *site) node(e *config.Expr) term.Node {
	if e.Varies || s.key == cty.NilVal {
		return s.compute(e)
	}
	key := sharedKey{s.scope, e}
	if s.shared[key] == nil {
		s.shared[key] = s.compute(e)
	}
	return s.shared[key]
}

func (s *site) compute(e *config.Expr) term.Node {
	if e.IsTuple || e.IsObject {
		items := make([]term.Node, len(e.Items))
		for i, item := range e.Items {
			items[i] = s.node(item)
		}
		if e.IsObject {
			return term.Object(e.Keys, items)
		}
		return term.Tuple(items)
	}
	bindings := make([]config.Binding, len(e.Refs))
	inputs := make([]*term.Term, len(e.Refs))
	for i, ref := range e.Refs {
		// An attribute that a type or another state lacks must be an error that try(...) sees.
		isEnd := func(node term.Node) bool {
			return ref.IsTried && (isStack(node) || ref.Kind != "resource" && isProvided(node))
		}
		node, taken := s.follow(ref, bindings, isEnd)
		if len(e.Refs) == 1 && ref == e.AsRef() && taken == len(ref.Steps) {
			return node
		}
		inputs[i] = node.Whole(config.Pos(ref.SrcRange))
		bindings[i] = config.Binding{Value: inputs[i].Static, Taken: taken}
		if ref == e.AsRef() && taken == len(ref.Steps) && !slices.ContainsFunc(inputs[:i], isNotConstant) {
			return node
		}
	}
	fileMayCome, fileMayChange := s.expectsFile(e, inputs)
	functionsFor := s.functionsOf(e, fileMayChange)
	result, err := term.Derive(config.Pos(e.At), func(ctx context.Context, values []cty.Value) (cty.Value, error) {
		_, _, isActing := program.ApplyOf(ctx)
		if fileMayChange && !isActing {
			return cty.DynamicVal, nil
		}
		bound := slices.Clone(bindings)
		for i, v := range values {
			bound[i].Value = v
		}
		v, problems := e.Evaluate(functionsFor(ctx), bound)
		if fileMayCome && !isActing && slices.ContainsFunc(problems, lacksFile) {
			return cty.DynamicVal, nil
		}
		// go-cty sorts a set whenever it is looked into, so one that is too large is refused before that.
		if e.IsForEach && !problems.HasErrors() && v.Type().IsSetType() && hasTooManyKeys(v) {
			return cty.NilVal, errTooManyKeys
		}
		return v, asError(problems)
	}, inputs...)
	// Two results of a condition may fit together only once the types of resources' attributes are known.
	if err == nil || errors.Is(err, errResultsDiffer) && slices.ContainsFunc(inputs, isNotConstant) {
		return result
	}
	s.fail(e.At, err)
	return term.Failed()
}

func isProvided(node term.Node) bool {
	n, ok := node.(*instance)
	return ok && n.resource.Provider != nil
}

// expectsFile says what the apply may yet do to a file that a provisioner reads. One whose path is computed may
// be missing until then. One whose path comes from another resource is that resource's to write, and is not read sooner.
func (s *site) expectsFile(e *config.Expr, inputs []*term.Term) (mayCome, mayChange bool) {
	for i, ref := range e.Refs {
		if s.isProvisioning && ref.IsInPath && ref.Kind != "path" {
			mayCome = true
			mayChange = mayChange || ref.Kind != "self" && !inputs[i].Static.IsWhollyKnown()
		}
	}
	return mayCome, mayChange
}

// lacksFile reports whether a function did not find a file.
func lacksFile(problem *hcl.Diagnostic) bool {
	call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](problem)
	return ok && errors.Is(call.FunctionCallError(), fs.ErrNotExist)
}

func isNotConstant(t *term.Term) bool { return !t.IsConstant() }

var errResultsDiffer = errors.New("the results of a condition differ in type")

func asError(diagnostics hcl.Diagnostics) error {
	var all []error
	for _, problem := range config.Problems(diagnostics) {
		if problem.Summary == "inconsistent conditional result types" {
			problem.Cause = errResultsDiffer
		}
		all = append(all, problem)
	}
	return errors.Join(all...)
}

// follow takes as many steps of a reference as lead to a node of their own, and stops early at one that isEnd.
func (s *site) follow(ref *config.Ref, bindings []config.Binding, isEnd func(term.Node) bool) (node term.Node, taken int) {
	pos := config.Pos(ref.SrcRange)
	node = s.root(ref)
	for _, step := range ref.Steps {
		if isEnd(node) {
			break
		}
		var next term.Node
		if key, isKnown := step.Key(s.functions, bindings); isKnown {
			next = node.Part(pos, key)
		} else if collection, ok := node.(*term.Collection); ok && step.IsSplat() && step.Name != "" {
			next = collection.Splat(pos, step.Name)
		}
		if next == nil {
			break
		}
		node = next
		taken++
	}
	return node, taken
}

func (s *site) root(ref *config.Ref) term.Node {
	switch ref.Kind {
	case "var":
		return s.scope.variable(ref.Name)
	case "local":
		return s.scope.local(ref.Name)
	case "module":
		return s.scope.call(ref.Name).node
	case "resource":
		return s.scope.resource(ref.Name).node
	case "self":
		return s.self
	case "terraform":
		return text(s.workspace)
	case "path":
		switch ref.Name {
		case "module":
			return text(s.files.pathOf(s.scope.config.Dir))
		case "root":
			return text(s.rootPath)
		}
		return text(filepath.ToSlash(s.files.local.Dir))
	}
	if ref.Name == "value" {
		return s.value
	}
	return term.Constant(s.key)
}

func text(s string) *term.Term { return term.Constant(cty.StringVal(s)) }

// functionsOf returns what gives the functions for one evaluation of e. With readsAnew they pass over what was read before.
func (s *site) functionsOf(e *config.Expr, readsAnew bool) func(context.Context) *hcl.EvalContext {
	usual, local := s.functions, s.files
	if readsAnew {
		local = &files{local: local.local}
		usual = functions.Context(functions.Environment{Files: local})
	}
	if !e.NeedsApply && len(e.ProviderCalls) == 0 {
		return func(context.Context) *hcl.EvalContext { return usual }
	}
	place := s.address + " " + e.At.String()
	providers := map[config.ProviderCall]*runtime.ProviderConfig{}
	for _, call := range e.ProviderCalls {
		providers[call] = s.provider(s.scope.config.ProviderKey(call.Provider), e.At)
	}
	return func(ctx context.Context) *hcl.EvalContext {
		all := usual
		if started, seed, isActing := program.ApplyOf(ctx); isActing && e.NeedsApply {
			all = functions.Context(functions.Environment{Files: local, Apply: &functions.Apply{Started: started, Seed: seed + place}})
		}
		all = all.NewChild()
		all.Functions = map[string]function.Function{}
		for call, provider := range providers {
			all.Functions[call.String()] = providerFunction(ctx, provider, call.Name)
		}
		return all
	}
}

func providerFunction(ctx context.Context, provider *runtime.ProviderConfig, name string) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Name: "arguments", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(arguments []cty.Value, _ cty.Type) (cty.Value, error) {
			if term.IsStatic(ctx) {
				return cty.DynamicVal, nil
			}
			result, err := program.CallFunction(ctx, provider, name, slices.Collect(term.Plain(cty.TupleVal(arguments)).Items()))
			return term.Typed(result, cty.DynamicPseudoType), err
		},
	})
}

// derive is [term.Derive], and reports its error.
func (u *unit) derive(at hcl.Range, compute term.Func, inputs ...*term.Term) *term.Term {
	result, err := term.Derive(config.Pos(at), compute, inputs...)
	if err != nil {
		u.fail(at, err)
		return term.Failed()
	}
	return result
}

// as returns the value of an expression as one of a type. what names it in an error.
func (s *site) as(e *config.Expr, want cty.Type, what string) *term.Term {
	if e == nil {
		return term.Constant(cty.NullVal(want))
	}
	given := s.evaluate(e)
	if given.Static.Type().Equals(want) {
		return given
	}
	return s.derive(e.At, func(_ context.Context, v []cty.Value) (cty.Value, error) {
		converted, err := convert.Convert(v[0], want)
		if err != nil {
			return cty.NilVal, fmt.Errorf("%s is of the wrong type: %w", what, err)
		}
		return converted, nil
	}, given)
}

// arguments returns a map of arguments for a provider, and their places.
func (s *site) arguments(arguments config.Arguments) (*runtime.Expr, map[string]runtime.Pos) {
	keys := make([]string, len(arguments))
	values := make([]*runtime.Expr, len(arguments))
	places := make(map[string]runtime.Pos, len(arguments))
	for i, argument := range arguments {
		keys[i], values[i] = argument.Name, s.evaluate(argument.Value).Expr()
		places[argument.Name] = config.Pos(argument.At)
	}
	return runtime.MapOf(keys, values), places
}

func sensitive(v cty.Value) cty.Value { return v.Mark(functions.Sensitive) }
