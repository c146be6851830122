package terraform

import (
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// require checks conditions, and returns what has to be waited for where they cannot be checked yet.
func (s *site) require(conditions []config.Condition, what string) (waits []runtime.Declaration) {
	for _, condition := range conditions {
		requirement := &runtime.Requirement{}
		if !s.fillRequirement(requirement, condition, what) {
			s.into.Declared.Requirements = append(s.into.Declared.Requirements, requirement)
			waits = append(waits, requirement)
		}
	}
	return waits
}

// fillRequirement completes a requirement, and reports whether it has been decided already.
func (s *site) fillRequirement(requirement *runtime.Requirement, condition config.Condition, what string) (isDecided bool) {
	pos := config.Pos(condition.Test.At)
	requirement.Pos, requirement.Module = pos, s.scope.module
	test := s.as(condition.Test, cty.Bool, "the condition")
	holds, _ := test.Static.Unmark()
	switch {
	case holds.IsKnown() && holds.IsNull():
		s.report(config.Problem(condition.Test.At, "", "the condition is null, and must be true or false"))
		return true
	case holds.IsKnown() && holds.True():
		return true
	}
	message := s.as(condition.Message, cty.String, "error_message").Apply(pos, func(v cty.Value) cty.Value {
		if v.IsMarked() || !v.IsKnown() || v.IsNull() {
			return cty.StringVal(what + " (its message is secret, or not known yet)")
		}
		return cty.StringVal(what + ": " + v.AsString())
	})
	if holds.IsKnown() && !requirement.OnlyWarns {
		s.report(config.Problem(condition.Test.At, "", "%s", term.Plain(message.Static).AsString()))
		return true
	}
	requirement.Condition, requirement.Message = test.Expr(), message.Expr()
	return false
}

// declareCheck declares the assertions of a check block, for which nothing waits.
func (s *scope) declareCheck(name string) {
	for _, assertion := range s.config.Checks.Get(name).Assertions {
		requirement := &runtime.Requirement{OnlyWarns: true}
		if !s.fillRequirement(requirement, assertion, s.address+"check."+name+" fails") {
			s.into.Declared.Requirements = append(s.into.Declared.Requirements, requirement)
		}
	}
}
