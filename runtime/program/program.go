package program

import (
	"context"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/value"
)

// Program is an evaluated script. It is plain data, which planning and applying never change.
type Program struct {
	Declarations

	// Dir is the absolute path of the main script's folder, where relative local paths start.
	Dir string
	// Libraries maps the absolute folders of loaded libraries to names that are the same in every
	// checkout. Plans and fingerprints use the names.
	Libraries map[string]string
	Variables []Variable
	// Sources holds every file that evaluation read, under the name that a Pos gives it.
	Sources map[string]Source
	// State is what the script says of its state; nil means the default.
	State *StateSettings
	// Unopened lists what is encrypted, lacks its key, and could change what is declared. A program that
	// has any can be checked, and is refused by all that reads state.
	Unopened []*diag.Diagnostic
}

// Declarations is what a script, or one late module, declares. Every list is in declaration order.
type Declarations struct {
	Providers []*ProviderConfig
	Resources []*Resource
	Tasks     []*Task
	Modules   []*Module
	Outputs   []*Output
	Moves     []Move
	// Secrets lists the values that were made secret, to be masked even where no Expr holds them.
	Secrets []value.Value
	// NearbyPaths lists the absolute paths outside Dir that the script reaches from its own folders.
	// They move with the checkout, so plans and fingerprints name them from Dir.
	NearbyPaths []string
	// Groups names sets of resources, for a limit. Those of one name are one group.
	Groups []HostGroup
	// Warnings are shown by each check and plan.
	Warnings []*diag.Diagnostic
	// Unadopted counts only in the program itself, not in an expansion.
	Unadopted []Unadopted

	Requirements []*Requirement
	// Policies counts only in the program itself, not in an expansion.
	Policies  []*Policy
	Forgotten []Forgotten
}

// HostGroup is a name for machines.
type HostGroup struct {
	Name    string
	Members []*Resource
}

// Declaration is a *Resource, a *Task, a *Module or a *Requirement: something to wait for.
type Declaration interface {
	Address() string
	position() diag.Pos
}

// The resource types that need no provider.
const (
	TypeInstance = "instance"
	TypeNull     = "null_resource"
)

// Resource declares a resource or a data source.
type Resource struct {
	Pos        diag.Pos
	Module     *Module // nil at the top level
	Type, Name string
	Data       bool
	// Keyed is the address of a resource of a Terraform module, with each key of a count or a for_each in
	// brackets: site["eu"]/aws_instance.web[0]. It is for starprov's own use, and may change.
	Keyed string
	// OnlyWarns makes it a warning if a data source cannot be read. Its attributes are then unknown.
	OnlyWarns bool
	// Provider is nil for TypeInstance and TypeNull. Several resources share one.
	Provider *ProviderConfig
	// Arguments is a map, for the provider. An instance takes its own from its Connection.
	Arguments *Expr
	// ArgumentPos places single arguments, where that is known.
	ArgumentPos map[string]diag.Pos
	// Triggers is a map. A change in it replaces the resource. Without a schema attribute of that
	// name, it can be read back as the attribute "triggers".
	Triggers *Expr
	// Identity, if not nil, says which machine an instance is, in place of its host and port.
	Identity *Expr
	// HostName is what an inventory calls the resource. A limit knows any other by its Name.
	HostName string
	// Connection is the default for the resource's tasks. It may read the resource itself.
	Connection *Connection
	DependsOn  []Declaration
	Lifecycle  Lifecycle
	// After is waited for as if it were read.
	After *Expr
	// ReadAfter, if not nil, takes the place of a data source's Arguments in saying whose changes put its
	// reading off. What it reads must be waited for.
	ReadAfter *Expr
}

// Lifecycle adjusts how a resource is created and deleted.
type Lifecycle struct {
	PreventDestroy      bool
	CreateBeforeDestroy bool
	// IgnoreChanges lists arguments, or dotted paths into them ("tags.Name"), whose changes are
	// left alone once the resource exists. "*" stands for all.
	IgnoreChanges []string
	// ImportID is the id of an existing object to adopt instead of creating one.
	ImportID *Expr
	// Claims is a list of values that no other resource may claim.
	Claims *Expr
	// ReplaceWith lists the changes in other resources that replace this one.
	ReplaceWith []ReplaceCause
}

// ReplaceCause is an update or a replacement of any resource that Reads reads. With a dotted Path, only
// a change there counts.
type ReplaceCause struct {
	Reads *Expr
	Path  string
}

// Address returns "type.name", after "data." for a data source and after its module's address.
func (r *Resource) Address() string {
	if r.Data {
		return r.Module.prefix() + "data." + r.Type + "." + r.Name
	}
	return r.Module.prefix() + r.Type + "." + r.Name
}

// ProviderConfig declares one configured provider.
type ProviderConfig struct {
	Pos diag.Pos
	// Source is as the script wrote it ("hashicorp/aws"), or a key of runtime.Options.Providers.
	Source  string
	Version string // a constraint; empty means any
	Alias   string
	// Config is a map.
	Config      *Expr
	ArgumentPos map[string]diag.Pos
	DependsOn   []Declaration
}

// RunPolicy says when a task that has succeeded runs again.
type RunPolicy string

// The run policies. The empty one is RunOnChange.
const (
	RunOnChange RunPolicy = "on_change"
	RunOnce     RunPolicy = "once"
	RunAlways   RunPolicy = "always"
)

// Task declares steps to run, in order, for a resource.
type Task struct {
	Pos      diag.Pos
	Resource *Resource
	// Module is where the task was declared, which need not be where its resource was.
	Module *Module
	Name   string
	Steps  []*Step
	// Connection, if not nil, is used instead of the resource's.
	Connection *Connection
	DependsOn  []Declaration
	// Triggers is a map. A change in it runs the task again.
	Triggers *Expr
	Run      RunPolicy
	Rollout  *Rollout
	// Watch, if not nil, makes the task run only if one of these has changed something since it last succeeded.
	Watch []*Task
	// Rescue runs after a step has failed, and Always last in either case. Neither holds a destroy step.
	Rescue, Always []*Step
	// Prune makes the task own what it creates, which is removed once nothing declares it.
	Prune bool
}

// Address returns "type.name:task".
func (t *Task) Address() string { return t.Resource.Address() + ":" + t.Name }

// StepKind names a kind of step as scripts spell it: one of those below, or a key of the runtime's Options.Steps.
type StepKind string

// The kinds of step.
const (
	RemoteExec StepKind = "remote_exec"
	LocalExec  StepKind = "local_exec"
	File       StepKind = "file"
	Download   StepKind = "download"
	WaitFor    StepKind = "wait_for"
	Reboot     StepKind = "reboot"
	// AnsibleModule runs a module of the installation that `ansible` on PATH belongs to.
	AnsibleModule StepKind = "ansible_module"
)

// Step is one step. Tasks may share it.
type Step struct {
	Pos  diag.Pos
	Kind StepKind
	// Arguments is a MapOf the step's arguments, under the names and in the forms that scripts use,
	// without `connection` and `when`. Null is the same as left out.
	Arguments *Expr
	// Connection, if not nil, is used instead of the task's.
	Connection *Connection
	// OnDestroy makes the step run before its resource is deleted, and at no other time.
	OnDestroy bool
	// Standard names the function of the built-in library that made the step, if one did. It stands
	// in for the step's commands, which a new release may correct without running anything again.
	Standard string
	// Operation is set if the kind is [Operate].
	Operation *Operation
	// Reactions is nil if nothing follows from the step's outcome.
	Reactions *Reactions
}

// Connection says how to reach a machine.
type Connection struct {
	Pos diag.Pos
	// Kind is "ssh", "winrm", [ConnectionLocal], [ConnectionContainer] or a key of
	// runtime.Options.Communicators. It is empty for the connection
	// that Owner's provider gives, as a [provider.MachineProvider].
	Kind string
	// Arguments is a MapOf the arguments, under the names and in the forms that scripts use, without
	// `jump`. Its "host" and "port" say which machine it is.
	Arguments *Expr
	Jump      *Connection
	// Owner is set when this is a resource's own connection, read to be used elsewhere. Using it
	// then counts as reading Owner, and Owner is the machine.
	Owner *Resource
}

// Rollout is shared by tasks of which only some may run at once.
type Rollout struct {
	Pos         diag.Pos
	Batch       int
	MaxFailures int
	// Sizes, if not nil, takes the place of Batch.
	Sizes *BatchSize
}

// Module groups declarations under one address.
type Module struct {
	Pos       diag.Pos
	Parent    *Module
	Name      string
	DependsOn []Declaration
	// Inputs is waited for by all that a late module declares.
	Inputs *Expr
	// Expand, if not nil, makes the module late. It is called once Inputs is wholly known, never
	// concurrently with another Expand, and anew in every plan or apply of the Program.
	Expand func(ctx context.Context, inputs value.Value) (*Expansion, error)
	// Samples, if not nil, gives resources that Expand may declare, with constant arguments that are unknown
	// wherever they may differ. A check that cannot call Expand validates these. Their providers need not be declared.
	Samples func() []*Resource
	// NextTask is the first task of the same Declarations that was declared after a late module, or
	// nil. The module's tasks take their place before it.
	NextTask *Task
	// Provisions lists the resources outside a late module that it may declare tasks on. Their later
	// tasks wait until it is expanded.
	Provisions []*Resource
	// Watches lists the tasks outside a late module that its tasks may watch. What they change before
	// it is expanded is kept for those.
	Watches []*Task
}

// Expansion is what a late module turned out to declare.
type Expansion struct {
	Declarations
	// Results holds the module's attributes.
	Results map[string]*Expr
	// Sources holds the files that only the expansion read.
	Sources map[string]Source
}

// Address returns the module's name, after those of the modules around it: "outer/inner".
func (m *Module) Address() string { return m.Parent.prefix() + m.Name }

func (m *Module) prefix() string {
	if m == nil {
		return ""
	}
	if strings.HasSuffix(m.Name, SpreadSuffix) {
		return m.Parent.prefix()
	}
	return m.Address() + "/"
}

func (r *Resource) position() diag.Pos { return r.Pos }

func (t *Task) position() diag.Pos { return t.Pos }

func (m *Module) position() diag.Pos { return m.Pos }

// Output declares a value to keep in state under a name.
type Output struct {
	Pos   diag.Pos
	Name  string
	Value *Expr
}

// Move renames a resource, a task or a module in state. Both addresses are whole.
type Move struct {
	Pos      diag.Pos
	From, To string
	// Offered makes it no error if From is declared, or To is not or is taken: nothing moves then. Both are
	// then written as [Resource.Keyed] is, and may end in "[*]" to move each instance under its own key.
	Offered bool
}

// Variable is an input and the value that it was given.
type Variable struct {
	Pos    diag.Pos
	Name   string
	Help   string
	Secret bool
	Value  value.Value
	// Unread marks a secret that a source holds and evaluation has not used. It is masked only if it is not short.
	Unread bool
}

// Source is a file that evaluation read.
type Source struct {
	// SHA256 is the hash of its content, in hex. For a script, that is after decoding, so that a
	// checkout's line ends do not count.
	SHA256 string
	// Text is a script's text, with secret literals masked, to quote in errors.
	Text string
}

// StateSettings says where state lives and who may read it.
type StateSettings struct {
	Pos diag.Pos
	// Location is a URL or an absolute path; empty means the default place.
	Location   string
	Recipients []string
}
