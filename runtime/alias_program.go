package runtime

import "github.com/starprov/starprov/runtime/program"

// Program is an evaluated script. See [program.Program].
type Program = program.Program

// Declarations is what a script, or one late module, declares. See [program.Declarations].
type Declarations = program.Declarations

// Declaration is a *Resource, a *Task, a *Module or a *Requirement: something to wait for. See [program.Declaration].
type Declaration = program.Declaration

// The resource types that need no provider.
const (
	TypeInstance = program.TypeInstance
	TypeNull     = program.TypeNull
)

// Resource declares a resource or a data source. See [program.Resource].
type Resource = program.Resource

// Lifecycle adjusts how a resource is created and deleted. See [program.Lifecycle].
type Lifecycle = program.Lifecycle

// ProviderConfig declares one configured provider. See [program.ProviderConfig].
type ProviderConfig = program.ProviderConfig

// RunPolicy says when a task that has succeeded runs again. See [program.RunPolicy].
type RunPolicy = program.RunPolicy

// The run policies. The empty one is RunOnChange.
const (
	RunOnChange = program.RunOnChange
	RunOnce     = program.RunOnce
	RunAlways   = program.RunAlways
)

// Task declares steps to run, in order, for a resource. See [program.Task].
type Task = program.Task

// StepKind names a kind of step as scripts spell it. See [program.StepKind].
type StepKind = program.StepKind

// The kinds of step.
const (
	RemoteExec = program.RemoteExec
	LocalExec  = program.LocalExec
	File       = program.File
	Download   = program.Download
	WaitFor    = program.WaitFor
	Reboot     = program.Reboot

	AnsibleModule = program.AnsibleModule
)

// Step is one step. See [program.Step].
type Step = program.Step

// Reactions is what follows from a step's outcome. See [program.Reactions].
type Reactions = program.Reactions

// Connection says how to reach a machine. See [program.Connection].
type Connection = program.Connection

// Rollout is shared by tasks of which only some may run at once. See [program.Rollout].
type Rollout = program.Rollout

// Module groups declarations under one address. See [program.Module].
type Module = program.Module

// Expansion is what a late module turned out to declare. See [program.Expansion].
type Expansion = program.Expansion

// Output declares a value to keep in state under a name. See [program.Output].
type Output = program.Output

// Move renames a resource, a task or a module in state. See [program.Move].
type Move = program.Move

// Variable is an input and the value that it was given. See [program.Variable].
type Variable = program.Variable

// Source is a file that evaluation read. See [program.Source].
type Source = program.Source

// StateSettings says where state lives and who may read it. See [program.StateSettings].
type StateSettings = program.StateSettings

// Expr is a value that may not be known until apply: what it reads, and how to compute it from that. See
// [program.Expr].
type Expr = program.Expr

// Func computes a value from known inputs. See [program.Func].
type Func = program.Func

// Const returns an Expr that is always v. See [program.Const].
func Const(v Value) *Expr { return program.Const(v) }

// ListOf returns a list, whose known items stay known while others are not. See [program.ListOf].
func ListOf(items ...*Expr) *Expr { return program.ListOf(items...) }

// MapOf returns a map from keys to values, whose known values stay known while others are not. See
// [program.MapOf].
func MapOf(keys []string, values []*Expr) *Expr { return program.MapOf(keys, values) }

// Call returns the result of a pure function, which is called once all its inputs are wholly known. See
// [program.Call].
func Call(pos Pos, compute Func, inputs ...*Expr) *Expr { return program.Call(pos, compute, inputs...) }

// ReadFiles is like [Call] for a function that reads local files. See [program.ReadFiles].
func ReadFiles(pos Pos, compute Func, dependsOn []Declaration, inputs ...*Expr) *Expr {
	return program.ReadFiles(pos, compute, dependsOn, inputs...)
}

// Attribute returns an attribute of r. See [program.Attribute].
func Attribute(pos Pos, r *Resource, name string) *Expr { return program.Attribute(pos, r, name) }

// TunnelPort returns the port of the local end of a tunnel, for a provider's Config or a [LocalExec].
func TunnelPort(pos Pos, through *Connection, host, port *Expr) *Expr {
	return program.TunnelPort(pos, through, host, port)
}

// TaskField names something that a task's run gives. See [program.TaskField].
type TaskField = program.TaskField

// The results of a task.
const (
	Stdout    = program.Stdout
	Stderr    = program.Stderr
	ExitCode  = program.ExitCode
	LatestRun = program.LatestRun
)

// TaskResult returns a result of t. See [program.TaskResult].
func TaskResult(pos Pos, t *Task, field TaskField) *Expr { return program.TaskResult(pos, t, field) }

// ModuleField returns value, read as an attribute of m: its users also wait for the whole of m. See
// [program.ModuleField].
func ModuleField(pos Pos, m *Module, value *Expr) *Expr { return program.ModuleField(pos, m, value) }

// ModuleResult returns a result of a late module's [Expansion]. See [program.ModuleResult].
func ModuleResult(pos Pos, m *Module, name string) *Expr { return program.ModuleResult(pos, m, name) }

// Operate is the kind of step that runs an [Operation]. See [program.Operate].
const Operate = program.Operate

// Returned is what a task's last operation returned.
const Returned = program.Returned

// Operation is code that looks at a host, and does the steps that are needed. See [program.Operation].
type Operation = program.Operation

// Host is the machine as one run of an [Operation] sees it. See [program.Host].
type Host = program.Host

// Thing is something on a machine that an [Operation] declares. See [program.Thing].
type Thing = program.Thing

// Origin says how a [Thing] came to be. See [program.Origin].
type Origin = program.Origin

// The origins.
const (
	JustMade = program.JustMade
	Made     = program.Made
	Found    = program.Found
	Removed  = program.Removed
)
