package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"go.starlark.net/starlark"

	textutil "github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/internal/tfaddress"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// remoteState is what the script gives for a terraform_remote_state.
type remoteState struct {
	// content is its outputs, or the text of a Terraform state.
	content *term.Term
	// stack is set if they are those of outputs(...).
	stack  *runtime.Resource
	pos    runtime.Pos
	isUsed bool
}

// readRemoteStates takes the argument remote_states.
func (p *project) readRemoteStates(c *eval.Call) error {
	pairs, err := c.NamedValues("remote_states")
	if err != nil {
		return err
	}
	pos := c.PosOf("remote_states")
	for _, pair := range pairs {
		given := &remoteState{stack: declare.OutputsOf(pair[1]), pos: pos}
		p.remoteStates[string(pair[0].(starlark.String))] = given
		if given.stack != nil {
			given.content = term.Of(pos, program.Attributes(pos, given.stack), cty.DynamicVal)
			continue
		}
		expr, err := c.Engine.ToExpr(pair[1])
		if err != nil {
			return c.Place("remote_states", err)
		}
		given.content = fromScript(c.Eval, pos, expr).Whole(pos)
	}
	return nil
}

// Whole implements [term.Node].
func (r *remoteState) Whole(runtime.Pos) *term.Term { return r.content }

// Part implements [term.Node] for a stack. A saved plan is then bound only to the outputs that are read.
func (r *remoteState) Part(pos runtime.Pos, key cty.Value) term.Node {
	if key.Type() != cty.String || key.AsString() == program.AllAttributes {
		return nil
	}
	return term.Of(pos, runtime.Attribute(pos, r.stack, key.AsString()), cty.DynamicVal)
}

func isStack(node term.Node) bool {
	_, ok := node.(*remoteState)
	return ok
}

// warnOfUnusedRemoteStates catches a misspelt name, for which a block would go on reading a file that is out of date.
func (u *unit) warnOfUnusedRemoteStates() {
	for _, name := range slices.Sorted(maps.Keys(u.remoteStates)) {
		dir, base := path.Split(name)
		address := u.rootPrefix + dir + "data." + config.TypeRemoteState + "." + base
		mayDeclare := func(stem string) bool { return strings.HasPrefix(address, tfaddress.Flat(stem)) }
		if given := u.remoteStates[name]; !given.isUsed && !slices.ContainsFunc(u.lateStems, mayDeclare) {
			u.into.Warn(&runtime.Diagnostic{Pos: given.pos, Summary: "no terraform_remote_state is named " + name})
		}
	}
}

// remoteState returns an instance of a terraform_remote_state, which declares nothing.
func (s *site) remoteState(g *group, block *config.Resource) term.Node {
	names := []string{"backend", "config", "workspace", "defaults"}
	var attributes []term.Node
	for _, name := range names {
		attributes = append(attributes, s.evaluate(block.Arguments.Get(name)))
	}
	return term.Object(append(names, "outputs"), append(attributes, s.remoteOutputs(g, block)))
}

func (s *site) remoteOutputs(g *group, block *config.Resource) term.Node {
	name := strings.TrimPrefix(s.scope.address, s.rootPrefix) + config.WithKey(block.Name, s.key)
	given := s.remoteStates[name]
	if given == nil {
		given = &remoteState{content: s.localState(name, block)}
	}
	given.isUsed = true
	defaults, after := s.evaluate(block.Arguments.Get("defaults")), g.waits(s.scope, &block.Repeated).all
	if given.stack != nil && defaults.IsNull() && after == nil {
		return given
	}
	outputs := s.derive(block.At, func(_ context.Context, v []cty.Value) (cty.Value, error) {
		return outputsIn(v[0], v[1])
	}, given.content, defaults)
	if after == nil {
		return outputs
	}
	return outputs.After(config.Pos(block.At), nil, after)
}

// localState returns the text of the state that a block names, if that is in a local backend.
func (s *site) localState(name string, block *config.Resource) *term.Term {
	backend := textOf(s.argument(block.Arguments, "backend", cty.String).Static)
	if backend != "local" {
		hint := fmt.Sprintf("say what it reads: remote_states = {%q: outputs(...)}, or the text of Terraform's state", name)
		s.report(config.Problem(block.At, hint, "a terraform_remote_state reads only the local backend by itself"))
		return term.Failed()
	}
	local := s.files
	return s.derive(block.At, func(_ context.Context, v []cty.Value) (cty.Value, error) {
		if !cty.TupleVal(v).IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		settings := term.Plain(v[0])
		file := localStatePath(settings.Get("path").AsString(), settings.Get("workspace_dir").AsString(), textOf(v[1]))
		content, err := local.ReadFile(file)
		if err != nil {
			return cty.NilVal, fmt.Errorf("cannot read the state in %s: %w", file, err)
		}
		content, err = textutil.Decode(content)
		return cty.StringVal(string(content)), err
	}, s.evaluate(block.Arguments.Get("config")), s.argument(block.Arguments, "workspace", cty.String))
}

// localStatePath returns where Terraform's local backend keeps a state. Any argument may be empty.
func localStatePath(file, workspacesDir, workspace string) string {
	const usual = "terraform.tfstate"
	if workspace == "" || workspace == "default" {
		return cmp.Or(file, usual)
	}
	return path.Join(cmp.Or(workspacesDir, usual+".d"), workspace, usual)
}

// outputsIn returns the outputs that content is or holds, with defaults for those that it lacks.
func outputsIn(content, defaults cty.Value) (cty.Value, error) {
	content, marks := content.Unmark()
	defaults, defaultsMarks := defaults.Unmark()
	if !content.IsKnown() || !defaults.IsKnown() {
		return cty.DynamicVal, nil
	}
	outputs := map[string]cty.Value{}
	if !defaults.IsNull() {
		if !isMap(defaults.Type()) {
			return cty.NilVal, fmt.Errorf("defaults must be an object, and is %s", config.Describe(defaults))
		}
		for name, v := range defaults.Elements() {
			outputs[name.AsString()] = v.WithMarks(defaultsMarks)
		}
	}
	switch {
	case !content.IsNull() && content.Type() == cty.String:
		stored, err := parseOutputs(content.AsString())
		if err != nil {
			return cty.NilVal, err
		}
		maps.Copy(outputs, stored)
	case !content.IsNull() && isMap(content.Type()):
		maps.Copy(outputs, content.AsValueMap())
	default:
		return cty.NilVal, fmt.Errorf("what remote_states gives for this must be outputs(...), a dict or a string, and is %s", config.Describe(content))
	}
	return cty.ObjectVal(outputs).WithMarks(marks), nil
}

// parseOutputs returns the outputs in a Terraform state. Its errors quote nothing of that.
func parseOutputs(state string) (map[string]cty.Value, error) {
	var file struct {
		Version int
		Outputs map[string]struct {
			Value     json.RawMessage
			Type      json.RawMessage
			Sensitive bool
		}
	}
	const version = 4
	if err := json.Unmarshal([]byte(state), &file); err != nil || file.Version != version {
		return nil, &runtime.Diagnostic{
			Summary: "what this reads is no Terraform state of version 4, or is encrypted",
			Hint:    "give it what `terraform state pull` prints",
		}
	}
	outputs := map[string]cty.Value{}
	for name, output := range file.Outputs {
		t, err := ctyjson.UnmarshalType(output.Type)
		if err == nil {
			outputs[name], err = ctyjson.Unmarshal(output.Value, t)
		}
		if err != nil {
			return nil, errors.New("the output " + name + " is damaged in the state that this reads")
		}
		if output.Sensitive {
			outputs[name] = sensitive(outputs[name])
		}
	}
	return outputs, nil
}
