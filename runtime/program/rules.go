package program

import (
	"context"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/value"
)

// Requirement is a condition that must hold. It fails a plan that knows it to be false. If only apply
// can know, it fails then, and holds back what waits for it.
type Requirement struct {
	Pos    diag.Pos
	Module *Module // nil at the top level
	// Condition gives a boolean. Message gives a string, and is computed only if that is false.
	Condition, Message *Expr
	DependsOn          []Declaration
	// OnlyWarns makes its Message a warning. It then fails nothing, and a destroy does not check it.
	OnlyWarns bool
}

// Address returns "require", after its module's address. A graph numbers those of one module: "require.2".
func (r *Requirement) Address() string { return r.Module.prefix() + "require" }

func (r *Requirement) position() diag.Pos { return r.Pos }

// Unadopted warns that resources may exist already, in the state of another tool.
type Unadopted struct {
	// Warning is shown by a plan that may create some, if state has none of Resources or, if there are none,
	// no resource at all. An apply then fails with it.
	Warning   *diag.Diagnostic
	Resources []*Resource
}

// Forgotten says that resources which the script no longer declares are forgotten, and not deleted.
type Forgotten struct {
	Pos diag.Pos
	// Address is the whole address of a resource or a module, or a glob.
	Address string
	// Offered says that Address names a block of a Terraform module, and so all its instances. It is no
	// error if one of their addresses is declared: that is not forgotten.
	Offered bool
}

// Policy judges each change of every plan, and each resource and task again just before it is acted on.
type Policy struct {
	Pos  diag.Pos
	Name string
	// Judge is given a map with the fields that the builtin policy describes. It holds unknown values, and
	// its secrets are plain. Judge may be called concurrently, and any number of times for one change. Its
	// error says that the policy itself has failed.
	Judge func(ctx context.Context, change value.Value) (Verdict, error)
}

// Verdict is what a [Policy] says of a change. The zero Verdict allows it.
type Verdict struct {
	// Refusal, if not nil, says why the change is refused.
	Refusal *diag.Diagnostic
	// Needs names an unknown part of the change, without which the policy cannot tell.
	Needs string
}

// Example returns an Expr that is v. Where that is not known, a check and a simulation take standIn for it.
func Example(pos diag.Pos, v *Expr, standIn value.Value) *Expr {
	return newExpr(Parts{Op: OpExample, Pos: pos, Value: standIn, Inputs: []*Expr{v}})
}
