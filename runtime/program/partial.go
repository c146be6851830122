package program

import "github.com/starprov/starprov/runtime/diag"

// Partial is like [Call] for a function that also takes inputs which are not wholly known, and that says
// itself which parts of its result are unknown or secret. Its users also wait for dependsOn.
// It is for starprov's own use, and may change.
func Partial(pos diag.Pos, compute Func, dependsOn []Declaration, inputs ...*Expr) *Expr {
	return newExpr(Parts{Op: OpPartial, Pos: pos, Compute: compute, Inputs: inputs, DependsOn: dependsOn})
}

// Attributes returns a map of all the attributes that r's provider gives it.
// It is for starprov's own use, and may change.
func Attributes(pos diag.Pos, r *Resource) *Expr { return Attribute(pos, r, AllAttributes) }

// TypeOf returns the Type of the schema of r's type, or null where there is none, as in a test. It reads nothing of r.
// It is for starprov's own use, and may change.
func TypeOf(r *Resource) *Expr { return newExpr(Parts{Op: OpType, Pos: r.Pos, Typed: r}) }

// AdoptedTask names the task that stands for Terraform's provisioners. If it is to run once, it counts
// as done for an object that was adopted from Terraform's state.
// It is for starprov's own use, and may change.
const AdoptedTask = "provisioners"

// DestroyTask names the task that stands for Terraform's provisioners with when = destroy.
// It is for starprov's own use, and may change.
const DestroyTask = "destroy-provisioners"

// InputArgument is the one argument that a null resource may have. State keeps it, as an attribute of that name.
// It is for starprov's own use, and may change.
const InputArgument = "input"

// SpreadSuffix ends the name of a late module that gives its members no prefix. They are the instances of
// one block: "aws_instance.web-*" declares aws_instance.web-0, and "site-*" the module site-eu.
// It is for starprov's own use, and may change.
const SpreadSuffix = "-*"
