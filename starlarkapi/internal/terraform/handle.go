package terraform

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// handle is what terraform_module returns.
type handle struct {
	eval.Handle
	root *scope
	// outputs holds those that have been read.
	outputs map[string]starlark.Value
}

// namedHandle is the handle of a module that has an address, and so can be waited for.
type namedHandle struct{ *handle }

func (h namedHandle) Declaration() runtime.Declaration { return h.root.module }

func newHandle(root *scope, isProject bool) starlark.Value {
	h := &handle{Handle: eval.NewHandle("terraform_module", "the Terraform project"), root: root, outputs: map[string]starlark.Value{}}
	if isProject {
		return h
	}
	h.Handle = eval.NewHandle("terraform_module", root.module.Address())
	return namedHandle{h}
}

func (h *handle) Fields() (names []string, complete bool) {
	return slices.Concat(h.root.config.Outputs.Names, []string{"provider", "resource"}), true
}

func (h *handle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	if name != "provider" && name != "resource" {
		return h.Item(engine, name)
	}
	e := eval.Of(engine.Thread)
	if e == nil {
		return nil, deferred.Errorf("a deferred function cannot call %s(...)", name).Hint("call it outside, and pass in what is needed")
	}
	return e.Project.Method("terraform_module."+name, name, h), nil
}

func (h *handle) Item(engine *deferred.Engine, name string) (starlark.Value, error) {
	output := h.root.config.Outputs.Get(name)
	if output == nil {
		return nil, nil
	}
	if eval.Of(engine.Thread) == nil { // such functions run concurrently
		return nil, deferred.Errorf("a deferred function cannot read the output %s", name).Hint("read it outside, and pass it in")
	}
	if h.outputs[name] == nil {
		pos := config.Pos(output.At)
		v, err := forScript(engine, pos, h.root.address+"output."+name, h.root.readOutput(pos, name).Whole(pos))
		if err != nil {
			return nil, err
		}
		h.outputs[name] = v
	}
	return h.outputs[name], nil
}

func findResource(c *eval.Call) (starlark.Value, error) {
	address := c.Text("address")
	target, err := config.ParseTarget(address)
	if err != nil || target.Last().Type == "" {
		return nil, c.Errorf("address", "%q is not the address of a resource", address).Hint(`write it as Terraform does: "aws_instance.web[0]"`)
	}
	if target.Last().Type == "data."+config.TypeRemoteState {
		return nil, c.Errorf("address", "a terraform_remote_state is no resource here").Hint("read the other state with outputs(...)")
	}
	var node term.Node = c.Receiver.(*handle).root
	for _, part := range target.Parts {
		in, ok := node.(*scope)
		if !ok {
			return nil, deferred.ErrReported
		}
		name := cmp.Or(part.Type, "module") + "." + part.Name
		g := in.groupOf(part)
		if g == nil {
			names := in.config.Resources.Names
			if part.Type == "" {
				names = in.config.Calls.Names
			}
			return nil, c.Errorf("address", "the module has no %s", name).Hint(runtime.DidYouMean(part.Name, names)).Hint(runtime.DidYouMean(name, names))
		}
		node, err = g.instanceFor(c, name, part.Key)
		if err != nil {
			return nil, err
		}
	}
	found, ok := node.(*instance)
	if !ok {
		return nil, deferred.ErrReported
	}
	return declare.HandleOf(found.resource), nil
}

func (g *group) instanceFor(c *eval.Call, name string, key cty.Value) (term.Node, error) {
	instances, isRepeated := g.node.(*term.Collection)
	_, hasFailed := g.node.(*term.Term)
	switch {
	case g.late != nil:
		return nil, c.Errorf("address", "which instances %s has is not known before the plan", name).Note(g.late.Pos, "this decides it").
			Hint("pass in what decides it as a known value, or read the module's outputs in a module(..., late = True)")
	case hasFailed:
		return nil, deferred.ErrReported
	case !isRepeated && key == cty.NilVal:
		return g.node, nil
	case !isRepeated:
		return nil, c.Errorf("address", "%s has no count or for_each", name).Hint("leave its key out")
	case key == cty.NilVal:
		return nil, c.Errorf("address", "%s has a count or a for_each", name).Hint(`add a key, as in [0] or ["blue"]`)
	}
	if node := instances.Part(c.Pos, key); node != nil {
		return node, nil
	}
	return nil, c.Errorf("address", "%s has no instance [%s]; it has %d", name, term.Plain(key), len(g.declarations))
}

func findProvider(c *eval.Call) (starlark.Value, error) {
	if err := c.NotEmpty("name"); err != nil {
		return nil, err
	}
	root := c.Receiver.(*handle).root
	at := &site{unit: root.newUnit(c.Eval), scope: root}
	called := hcl.Range{Filename: c.Pos.File, Start: hcl.Pos{Line: c.Pos.Line, Column: c.Pos.Column}}
	return declare.HandleOfProvider(at.provider(root.config.ProviderKey(c.Text("name")), called)), at.stop
}
