package program

import (
	"cmp"
	"context"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/value"
)

// Expr is a value that may not be known until apply: what it reads, and how to compute it from that.
// It is immutable. Whatever uses an Expr waits for all that it reads, and an Expr that many use is
// computed once. Wherever a [Program] holds an Expr, nil stands for null.
type Expr struct {
	_ [0]func() // not comparable: Exprs are told apart by their addresses
	// parts is nil for a constant. Most Exprs are constants, which are so a fraction of the size.
	parts    *Parts
	constant value.Value
}

// Parts is what an [Expr] is made of: the arguments of the function that its Op names.
// It is for starprov's own use, and may change.
type Parts struct {
	Op      Op
	Pos     diag.Pos
	Value   value.Value
	Inputs  []*Expr
	Keys    []string
	Compute Func
	// Name is that of an attribute or a result, and Target what has it.
	Name      string
	Target    Declaration
	DependsOn []Declaration
	// Through is the connection of a tunnel.
	Through *Connection
	// Typed is the resource of a TypeOf, which is not waited for.
	Typed *Resource
}

// PartsOf returns what e, which must not be nil, is made of. The caller must not change it.
// It is for starprov's own use, and may change.
func PartsOf(e *Expr) *Parts { return cmp.Or(e.parts, &constantParts) }

// constantParts stands for the parts of every constant. [Expr.Constant] gives the value.
var constantParts = Parts{Op: opConst}

// newExpr returns an Expr and its parts in one allocation.
func newExpr(parts Parts) *Expr {
	both := &struct {
		expr  Expr
		parts Parts
	}{parts: parts}
	both.expr.parts = &both.parts
	return &both.expr
}

// Op says which function made an [Expr].
// It is for starprov's own use, and may change.
type Op uint8

// The operations.
// It is for starprov's own use, and may change.
const (
	opConst Op = iota
	OpList
	OpMap
	OpCall
	OpReadFiles
	OpAttribute
	OpTaskResult
	OpModuleField
	OpModuleResult
	OpTunnelPort
	// OpLife is the id of a resource's life.
	OpLife
	OpExample
	OpPartial
	OpType
)

// Func computes a value from known inputs. It may be called more than once, and concurrently with
// others. An error that is not a *Diagnostic is reported at the Expr's position.
type Func func(ctx context.Context, inputs []value.Value) (value.Value, error)

// Const returns an Expr that is always v.
func Const(v value.Value) *Expr { return &Expr{constant: v} }

// ListOf returns a list, whose known items stay known while others are not.
func ListOf(items ...*Expr) *Expr {
	if constants, ok := constantsOf(items); ok {
		return Const(value.List(constants...))
	}
	return newExpr(Parts{Op: OpList, Inputs: items})
}

// MapOf returns a map from keys to values, whose known values stay known while others are not.
func MapOf(keys []string, values []*Expr) *Expr {
	if constants, ok := constantsOf(values); ok {
		return Const(value.MapFrom(keys, constants))
	}
	return newExpr(Parts{Op: OpMap, Keys: keys, Inputs: values})
}

// constantsOf returns the values of exprs, if all are constants.
func constantsOf(exprs []*Expr) ([]value.Value, bool) {
	constants := make([]value.Value, len(exprs))
	for i, e := range exprs {
		constant, ok := e.Constant()
		if !ok {
			return nil, false
		}
		constants[i] = constant
	}
	return constants, true
}

// Call returns the result of a pure function, which is called once all its inputs are wholly known.
// If anything in them is secret, so is the result.
func Call(pos diag.Pos, compute Func, inputs ...*Expr) *Expr {
	return newExpr(Parts{Op: OpCall, Pos: pos, Compute: compute, Inputs: inputs})
}

// ReadFiles is like [Call] for a function that reads local files. It also waits for dependsOn, and
// stays unknown while anything that it waits for may still write files.
func ReadFiles(pos diag.Pos, compute Func, dependsOn []Declaration, inputs ...*Expr) *Expr {
	return newExpr(Parts{Op: OpReadFiles, Pos: pos, Compute: compute, Inputs: inputs, DependsOn: dependsOn})
}

// Attribute returns an attribute of r. Its name is checked against r's schema, and reported at pos.
func Attribute(pos diag.Pos, r *Resource, name string) *Expr {
	return newExpr(Parts{Op: OpAttribute, Pos: pos, Target: r, Name: name})
}

// AllAttributes is the name under which [Attribute] gives the map of them all.
// It is for starprov's own use, and may change.
const AllAttributes = "*"

// TaskField names something that a task's run gives.
type TaskField string

// The results of a task.
const (
	Stdout   TaskField = "stdout"
	Stderr   TaskField = "stderr"
	ExitCode TaskField = "exit_code"
	// Returned is what the task's last operation returned.
	Returned TaskField = "result"
	// LatestRun changes each time the task runs. It is what a task stands for in triggers.
	LatestRun TaskField = "run"
)

// TaskResult returns a result of t.
func TaskResult(pos diag.Pos, t *Task, field TaskField) *Expr {
	return newExpr(Parts{Op: OpTaskResult, Pos: pos, Target: t, Name: string(field)})
}

// ModuleField returns value, read as an attribute of m: its users also wait for the whole of m.
func ModuleField(pos diag.Pos, m *Module, v *Expr) *Expr {
	return newExpr(Parts{Op: OpModuleField, Pos: pos, Target: m, Inputs: []*Expr{v}})
}

// ModuleResult returns a result of a late module's [Expansion]. Its users wait for the whole of m.
func ModuleResult(pos diag.Pos, m *Module, name string) *Expr {
	return newExpr(Parts{Op: OpModuleResult, Pos: pos, Target: m, Name: name})
}

// Constant returns the value of an Expr that needs no computing.
func (e *Expr) Constant() (value.Value, bool) {
	if e == nil {
		return value.Value{}, true
	}
	return e.constant, e.parts == nil
}

// FieldOf returns the Expr under key in a MapOf or a constant map, or nil.
// It is for starprov's own use, and may change.
func FieldOf(e *Expr, key string) *Expr {
	if v, ok := e.Constant(); ok {
		field := v.Get(key)
		if field.IsNull() {
			return nil
		}
		return Const(field)
	}
	for i := range e.parts.Keys {
		if e.parts.Keys[i] == key {
			return e.parts.Inputs[i]
		}
	}
	return nil
}
