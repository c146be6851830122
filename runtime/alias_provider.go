package runtime

import "github.com/starprov/starprov/runtime/provider"

// Provider manages the resources of some types. See [provider.Provider].
type Provider = provider.Provider

// ErrNoAnswer is wrapped by the error of a call that got no answer, as when a plugin crashes. See
// [provider.ErrNoAnswer].
var ErrNoAnswer = provider.ErrNoAnswer

// ProviderFactory returns a new, unconfigured provider. See [provider.ProviderFactory].
type ProviderFactory = provider.ProviderFactory

// ProviderRequest names the provider that a script, or a record in state, needs. See
// [provider.ProviderRequest].
type ProviderRequest = provider.ProviderRequest

// ResourceType names a type of resource or data source, such as "aws_instance". See [provider.ResourceType].
type ResourceType = provider.ResourceType

// Schema is what the runtime needs to know of a type. See [provider.Schema].
type Schema = provider.Schema

// Traits is what a plan needs to know of an attribute. See [provider.Traits].
type Traits = provider.Traits

// Object is a resource as its provider knows it. See [provider.Object].
type Object = provider.Object

// PlanRequest asks what it takes to bring a resource in line with its arguments. See [provider.PlanRequest].
type PlanRequest = provider.PlanRequest

// Proposal is the answer to a PlanRequest. See [provider.Proposal].
type Proposal = provider.Proposal

// ApplyRequest carries out a Proposal that was made from wholly known arguments. See
// [provider.ApplyRequest].
type ApplyRequest = provider.ApplyRequest

// ConfigValidator is a Provider that can check its own configuration without credentials. See
// [provider.ConfigValidator].
type ConfigValidator = provider.ConfigValidator

// DataProvider is a Provider with data sources. See [provider.DataProvider].
type DataProvider = provider.DataProvider

// FunctionProvider is a Provider with functions. See [provider.FunctionProvider].
type FunctionProvider = provider.FunctionProvider

// Importer is a Provider that can adopt existing objects. See [provider.Importer].
type Importer = provider.Importer

// Recoverer is a Provider that can find what an interrupted Apply created. See [provider.Recoverer].
type Recoverer = provider.Recoverer

// Checksummer is a Provider that is a program of its own. See [provider.Checksummer].
type Checksummer = provider.Checksummer

// MachineProvider is a Provider whose resources are machines that it knows how to reach. See
// [provider.MachineProvider].
type MachineProvider = provider.MachineProvider

// Communicator turns the known arguments of a [Connection] into a way to reach its machine. See
// [provider.Communicator].
type Communicator = provider.Communicator

// StepRunner is a kind of step that a program adds. See [provider.StepRunner].
type StepRunner = provider.StepRunner

// LocalStepRunner is a StepRunner that may work on this machine. See [provider.LocalStepRunner].
type LocalStepRunner = provider.LocalStepRunner

// StepCall is one attempt at a step. See [provider.StepCall].
type StepCall = provider.StepCall
