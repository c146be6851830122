package program

import "github.com/starprov/starprov/runtime/diag"

// Requirement is a condition that must hold. It fails a plan that knows it to be false. If only apply
// can know, it fails then, and holds back what waits for it.
type Requirement struct {
	Pos    diag.Pos
	Module *Module // nil at the top level
	// Condition gives a boolean. Message gives a string, and is computed only if that is false.
	Condition, Message *Expr
	DependsOn          []Declaration
}

// Address returns "require", after its module's address. A graph numbers those of one module: "require.2".
func (r *Requirement) Address() string { return r.Module.prefix() + "require" }

func (r *Requirement) position() diag.Pos { return r.Pos }

// Forgotten says that resources which the script no longer declares are forgotten, and not deleted.
type Forgotten struct {
	Pos diag.Pos
	// Address is the whole address of a resource or a module, or a glob.
	Address string
}
