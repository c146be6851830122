package runtime

import "context"

// Expr is a value that may not be known until apply: what it reads, and how to compute it from that.
// It is immutable. Whatever uses an Expr waits for all that it reads, and an Expr that many use is
// computed once. Wherever a [Program] holds an Expr, nil stands for null.
type Expr struct {
	op      exprOp
	pos     Pos
	value   Value
	inputs  []*Expr
	keys    []string
	compute Func
	name    string // of an attribute or a result
	target  Declaration
	waits   []Declaration
}

type exprOp uint8

const (
	opConst exprOp = iota
	opList
	opMap
	opCall
	opReadFiles
	opAttribute
	opTaskResult
	opModuleField
	opModuleResult
)

// Func computes a value from known inputs. It may be called more than once, and concurrently with
// others. An error that is not a *Diagnostic is reported at the Expr's position.
type Func func(ctx context.Context, inputs []Value) (Value, error)

// Const returns an Expr that is always v.
func Const(v Value) *Expr { return &Expr{op: opConst, value: v} }

// ListOf returns a list, whose known items stay known while others are not.
func ListOf(items ...*Expr) *Expr { return fold(&Expr{op: opList, inputs: items}) }

// MapOf returns a map from keys to values, whose known values stay known while others are not.
func MapOf(keys []string, values []*Expr) *Expr {
	return fold(&Expr{op: opMap, keys: keys, inputs: values})
}

func fold(e *Expr) *Expr {
	items := make([]Value, len(e.inputs))
	for i, input := range e.inputs {
		var ok bool
		if items[i], ok = input.Constant(); !ok {
			return e
		}
	}
	return Const(e.assemble(items))
}

func (e *Expr) assemble(items []Value) Value {
	if e.op == opMap {
		return container(KindMap, e.keys, items)
	}
	return List(items...)
}

// Call returns the result of a pure function, which is called once all its inputs are wholly known.
// If anything in them is secret, so is the result.
func Call(pos Pos, compute Func, inputs ...*Expr) *Expr {
	return &Expr{op: opCall, pos: pos, compute: compute, inputs: inputs}
}

// ReadFiles is like [Call] for a function that reads local files. It also waits for dependsOn, and
// stays unknown while anything that it waits for may still write files.
func ReadFiles(pos Pos, compute Func, dependsOn []Declaration, inputs ...*Expr) *Expr {
	return &Expr{op: opReadFiles, pos: pos, compute: compute, inputs: inputs, waits: dependsOn}
}

// Attribute returns an attribute of r. Its name is checked against r's schema, and reported at pos.
func Attribute(pos Pos, r *Resource, name string) *Expr {
	return &Expr{op: opAttribute, pos: pos, target: r, name: name}
}

// TaskField names something that a task's run gives.
type TaskField string

// The results of a task.
const (
	Stdout   TaskField = "stdout"
	Stderr   TaskField = "stderr"
	ExitCode TaskField = "exit_code"
	// LatestRun changes each time the task runs. It is what a task stands for in triggers.
	LatestRun TaskField = "run"
)

// TaskResult returns a result of t.
func TaskResult(pos Pos, t *Task, field TaskField) *Expr {
	return &Expr{op: opTaskResult, pos: pos, target: t, name: string(field)}
}

// ModuleField returns value, read as an attribute of m: its users also wait for the whole of m.
func ModuleField(pos Pos, m *Module, value *Expr) *Expr {
	return &Expr{op: opModuleField, pos: pos, target: m, inputs: []*Expr{value}}
}

// ModuleResult returns a result of a late module's [Expansion]. Its users wait for the whole of m.
func ModuleResult(pos Pos, m *Module, name string) *Expr {
	return &Expr{op: opModuleResult, pos: pos, target: m, name: name}
}

// Constant returns the value of an Expr that needs no computing.
func (e *Expr) Constant() (Value, bool) {
	if e == nil {
		return Value{}, true
	}
	return e.value, e.op == opConst
}

// field returns the Expr under key in a MapOf or a constant map, or nil.
func (e *Expr) field(key string) *Expr {
	if value, ok := e.Constant(); ok {
		if value = value.Get(key); value.IsNull() {
			return nil
		}
		return Const(value)
	}
	for i := range e.keys {
		if e.keys[i] == key {
			return e.inputs[i]
		}
	}
	return nil
}
