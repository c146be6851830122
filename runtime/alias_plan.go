package runtime

import "github.com/starprov/starprov/runtime/plan"

// Action is what a change does. See [plan.Action].
type Action = plan.Action

// The actions.
const (
	Create   = plan.Create
	Update   = plan.Update
	Replace  = plan.Replace
	Delete   = plan.Delete
	Forget   = plan.Forget
	Rename   = plan.Rename
	Read     = plan.Read
	Run      = plan.Run
	MayRun   = plan.MayRun
	Deferred = plan.Deferred
)

// Plan says what an apply would do. See [plan.Plan].
type Plan = plan.Plan

// LeftOut counts the changes that targets and excludes leave out. See [plan.LeftOut].
type LeftOut = plan.LeftOut

// Change is what happens to one resource or task. See [plan.Change].
type Change = plan.Change

// The types of the changes that are not a resource's.
const (
	TypeTask   = plan.TypeTask
	TypeModule = plan.TypeModule
)

// AttributeChange is the change of one value. See [plan.AttributeChange].
type AttributeChange = plan.AttributeChange

// Member is a member of a provider's set. See [plan.Member].
type Member = plan.Member

// MaskedText is a text before and after a change, without its secrets. See [plan.MaskedText].
type MaskedText = plan.MaskedText

// StepChange describes a step, and how it differs from its last successful run. See [plan.StepChange].
type StepChange = plan.StepChange

// Group is a set of tasks that read one another's resources, and so run in waves. See [plan.Group].
type Group = plan.Group

// SavedPlan is a reviewed plan, kept to be applied later through [Options.Saved]. See [plan.SavedPlan].
type SavedPlan = plan.SavedPlan

// ParseSavedPlan reads what Marshal wrote. See [plan.ParseSavedPlan].
func ParseSavedPlan(data []byte) (*SavedPlan, error) { return plan.ParseSavedPlan(data) }

// Graph shows what waits for what, as the script declares it. See [plan.Graph].
type Graph = plan.Graph

// GraphNode is a declaration, or a join that stands between many readers and the many that they read. See
// [plan.GraphNode].
type GraphNode = plan.GraphNode

// GraphEdge says that the node at index To waits for the one at From. See [plan.GraphEdge].
type GraphEdge = plan.GraphEdge

// Wait is something that is waited for, why, and where the script says so. See [plan.Wait].
type Wait = plan.Wait

// Mocks stands in for providers and hosts. See [plan.Mocks].
type Mocks = plan.Mocks

// Simulation is a first apply, as far as it can be worked out from mocks. See [plan.Simulation].
type Simulation = plan.Simulation

// SimulatedResource is a resource with its values. See [plan.SimulatedResource].
type SimulatedResource = plan.SimulatedResource

// SimulatedTask is a task with its values. See [plan.SimulatedTask].
type SimulatedTask = plan.SimulatedTask

// SimulatedStep is a step with its arguments, and those of its connection if it has one. See
// [plan.SimulatedStep].
type SimulatedStep = plan.SimulatedStep

// StepRole says when a step of a task runs. See [plan.Role].
type StepRole = plan.Role

// The roles of the steps that react to others.
const (
	RoleNotified = plan.Notified
	RoleRescue   = plan.Rescue
	RoleAlways   = plan.Always
)

// Forecast is [plan.Forecast].
type Forecast = plan.Forecast

// Answer is [plan.Answer].
type Answer = plan.Answer

// Difference is [plan.Difference].
type Difference = plan.Difference

// The answers of a live plan.
const (
	AnswerUnchanged  = plan.Unchanged
	AnswerWillChange = plan.WillChange
	AnswerMayChange  = plan.MayChange
)

// Prune removes what a task has made, and nothing declares any more. See [plan.Prune].
const Prune = plan.Prune

// Removal is a thing on a machine that has left the script. See [plan.Removal].
type Removal = plan.Removal
