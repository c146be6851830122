package plan

import (
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Action is what a change does.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update" // for a task: its destroy steps are recorded, and nothing runs
	Replace Action = "replace"
	Delete  Action = "delete"
	// Forget drops the record of something that stays or is gone already: a task, an instance, a lost object.
	Forget Action = "forget"
	// Prune removes from a machine what a task has made, and nothing declares any more.
	Prune  Action = "prune"
	Rename Action = "move"
	Read   Action = "read"
	Run    Action = "run"
	// MayRun is for a task that runs only if its inputs, not known yet, turn out to have changed.
	MayRun Action = "may_run"
	// Deferred is for work that cannot be planned until earlier work is done.
	Deferred Action = "deferred"
)

// Plan says what an apply would do. It is the same from run to run and from one checkout to another,
// and every text in it has its secrets masked.
type Plan struct {
	// Changes has one entry for each resource, task or late module that changes, each after what
	// it waits for, and deletions last.
	Changes []*Change
	// Groups lists the tasks that run in waves, for the groups that have something to do.
	Groups []Group
	// Outputs lists the outputs that change; Path is the output's name.
	Outputs  []AttributeChange
	Warnings []*diag.Diagnostic
	// FollowUp is set on a plan made in the middle of an apply, for work that was deferred.
	FollowUp bool
	// LeftOut is nil unless targets, excludes or a limit were given.
	LeftOut *LeftOut
	// Live says that the hosts were looked at. Errors then names those that could not be, and the steps
	// that would fail; their tasks are not started.
	Live   bool
	Errors []*diag.Diagnostic
	// HostsUnseen is set on an empty plan that has hosts, and is not live.
	HostsUnseen bool
	// Partial is set on a plan that was read from an earlier release's file. Its changes have only addresses and actions.
	Partial bool

	binding func() saved.Binding
}

// LeftOut counts the changes that a plan would also have without its targets, excludes and limit.
type LeftOut struct {
	Changes int
	// AtLeast says that some of what is left out could not be planned, so there may be more.
	AtLeast bool
}

// Empty reports whether there is nothing to do.
func (p *Plan) Empty() bool { return len(p.Changes) == 0 && len(p.Outputs) == 0 }

// The types of the changes that are not a resource's.
const (
	TypeTask   = "task"
	TypeModule = "module"
)

// Change is what happens to one resource or task.
type Change struct {
	Address string
	Action  Action
	Reason  string
	// Type is a resource's or a data source's type, such as "aws_vpc" or "instance", or else [TypeTask] or [TypeModule].
	Type string
	// Provider is the source of a resource's provider, in lower case and without the default registry and
	// "hashicorp/": "aws", "cyrilgdn/postgresql". It is empty for the built-in types.
	Provider string
	// Before and After are a resource's whole attributes, with "triggers" among them if it has any, or a task's
	// "triggers". Before is null for what is new, and After for what goes. After is unknown for deferred work,
	// and holds the arguments of a data source. Secrets in both are marked, and print as a note.
	Before, After value.Value
	// Pos is zero for what the script no longer declares.
	Pos diag.Pos
	// MovedFrom is the address that state has it under, if that is another.
	MovedFrom string
	// ImportID is set when an existing object is adopted.
	ImportID string
	// CreateFirst says that a replacement is created before the old object is deleted.
	CreateFirst bool
	// Uncertain says that a Replace, Delete, Forget or Prune may happen: it does only if what is not known
	// yet turns out to call for it.
	Uncertain bool
	// Attributes lists what changes in a resource, or in a task's triggers.
	Attributes []AttributeChange
	// Steps lists a task's steps, or the destroy steps that run before a resource is deleted.
	Steps []StepChange
	// Drift says that an object, or a task's host, differs from what is declared, though no edit of the script made it so.
	Drift bool
	// Removals lists the things that a task with prune no longer declares, in the order that they go. For a
	// Prune, Steps holds what that notifies.
	Removals []Removal
}

// Removal is a thing on a machine that has left the script.
type Removal struct {
	// Key names it, as in "user bob" or "file /etc/motd".
	Key, Host string
	// Stays says that it is not removed, and Uncertain that it is only if nothing turns out to declare it.
	// Reason says why, or what else may keep it.
	Stays, Uncertain bool
	Reason           string
	// Steps is what removes it. A file step's things need none.
	Steps []StepChange
}

// AttributeChange is the change of one value. Null stands for absent.
type AttributeChange struct {
	// Path is dotted: "tags.Name", "ebs_block_device.0.volume_size".
	Path          string
	Before, After value.Value
	ForcesReplace bool
	// Outside says that something else than starprov made the value Before. The last apply left it as Recorded.
	Outside  bool
	Recorded value.Value
	// Member, if not nil, is the member of a set that goes or comes as a whole, and that this value is part of.
	Member *Member
	// Masked, if not nil, is what may be shown of a text that is secret because it holds a secret.
	Masked *MaskedText
}

// Member is a member of a provider's set.
type Member struct {
	// Set is the dotted path of the set, and Index the member's place in it: after the change if it is Added, and else before.
	Set   string
	Index int
	Value value.Value
	Added bool
}

// MaskedText is a text before and after a change, with "(secret)" in place of each secret. In Before that
// also stands for each line that After lacks.
type MaskedText struct {
	Before, After string
}

// StepChange describes a step, and how it differs from its last successful run.
type StepChange struct {
	Kind program.StepKind
	Pos  diag.Pos
	// Title is one line: the step's name, or what it works on.
	Title string
	// Host is where it runs, as far as that is known; it is empty for this machine.
	Host      string
	OnDestroy bool
	// Role is empty for the task's own steps. Owed marks a notified step that an earlier run left to do.
	Role Role
	Owed bool
	// Options lists the other arguments that say what the step does, each as "name = value".
	Options []string
	// Text is the commands, the script or the small text file; for a folder or another file, a line
	// with a hash for each file. A note in parentheses stands for what is secret or not known yet.
	Text string
	// Changed says that the step differs from its last run. Before and OptionsBefore are then as
	// they were in that run, and empty for a step that is new.
	Changed       bool
	Before        string
	OptionsBefore []string
	// Removed says that the step ran last time and is no longer declared.
	Removed bool
	// Live is nil unless the plan is live and the step is part of a run in which nothing fails.
	Live *Forecast
	// Pruned says of such a step that some change has what it declared among its Removals.
	Pruned bool
	// Moved says that the step is as it was, but now comes after one that it came before.
	Moved bool
}

// Group is a set of tasks that read one another's resources, and so run in waves.
type Group struct {
	// Waves holds the addresses of the tasks in each wave.
	Waves [][]string
}
