package program

// TypeOutputs is the data source, with no provider, whose attributes are another state's outputs. Its
// arguments are "location" and "passphrase", for the runtime's Options.OpenState.
const TypeOutputs = "outputs"

// ReadsOutputs reports whether r is the data source [TypeOutputs].
// It is for starprov's own use, and may change.
func ReadsOutputs(r *Resource) bool { return r.Data && r.Type == TypeOutputs && r.Provider == nil }
