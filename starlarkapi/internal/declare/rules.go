package declare

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// Rules is the family of builtins that say what a plan may do.
type Rules struct{}

// Group implements [eval.Family].
func (Rules) Group() string { return "Rules" }

// Builtins implements [eval.Family].
func (Rules) Builtins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "require", Run: declareRequirement, Yields: true,
		Doc:     "Fails the plan if a condition is false, or the apply as soon as a deferred one turns out so. It is checked whether or not anything uses it, and whatever flags leave out.",
		Returns: "a requirement, which `depends_on` takes",
		Params: []param.Param{
			{Name: "condition", Type: param.Bool, Required: true, Doc: "What must be true; deferred or not."},
			{Name: "message", Type: param.String, Required: true, Doc: "What the error says."},
		},
		Example: "web = loopback.instance(\"web\")\n" +
			"is_local = require(web.private_ip.startswith(\"127.\"), \"web must be on loopback\")\n" +
			`web.provision("setup", [remote_exec("uptime")], depends_on = [is_local])`,
	}, {
		Name: "removed", Run: declareRemoved, Yields: true,
		Doc: "Forgets a resource that has left the script, and does not delete it. No destroy step runs, and nothing is pruned. Inside a module, the address starts at that module; a late one cannot call it.",
		Params: []param.Param{
			{Name: "address", Type: param.String, Required: true, Immediate: true, Doc: "The address of a resource or a module in state, or a glob."},
		},
		Example: `removed("aws_s3_bucket.logs")`,
	}, policyBuiltin(), exampleBuiltin()}
}

type requirementHandle struct {
	eval.Handle
	requirement *runtime.Requirement
}

func (h *requirementHandle) Declaration() runtime.Declaration { return h.requirement }

func declareRequirement(c *eval.Call) (starlark.Value, error) {
	condition, conditionErr := c.Expr("condition")
	message, messageErr := c.Expr("message")
	if err := cmp.Or(conditionErr, messageErr, c.NotEmpty("message")); err != nil {
		return nil, err
	}
	// What follows may rely on the condition, and fail with a worse error before any plan is made.
	if text, isKnown := c.Argument("message").(starlark.String); isKnown && c.Argument("condition") == starlark.False {
		return nil, deferred.Errorf("a requirement does not hold: %s", string(text)).At(c.Pos)
	}
	requirement := &runtime.Requirement{Pos: c.Pos, Module: c.Eval.Module, Condition: condition, Message: message}
	c.Eval.Declared.Requirements = append(c.Eval.Declared.Requirements, requirement)
	return &requirementHandle{eval.NewHandle("requirement", "require(...)"), requirement}, nil
}

func declareRemoved(c *eval.Call) (starlark.Value, error) {
	if err := c.NotEmpty("address"); err != nil {
		return nil, err
	}
	address := strings.TrimSuffix(c.Text("address"), "/")
	if strings.Contains(address, ":") {
		return nil, c.Errorf("address", "%s is a task, and only a resource or a module can be removed", address).
			Hint("a task that leaves the script is forgotten, and its destroy steps do not run")
	}
	if _, err := path.Match(address, ""); err != nil {
		return nil, c.Errorf("address", "%s is neither an address nor a glob", address).Hint("`starprov state list` prints the addresses")
	}
	if c.Eval.Module != nil {
		address = c.Eval.Module.Address() + "/" + address
	}
	if c.Eval.Late {
		return nil, c.Errorf("", "a late module cannot declare what is removed, since a destroy may be unable to call it").
			Hint(fmt.Sprintf("write removed(%q) outside it", address))
	}
	c.Eval.Declared.Forgotten = append(c.Eval.Declared.Forgotten, runtime.Forgotten{Pos: c.Pos, Address: address})
	return starlark.None, nil
}
