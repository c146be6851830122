// Package stacks reads the outputs of another script's state.
package stacks

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// Opener is the runtime's Options.OpenState.
type Opener = func(location, passphrase string) (state.Store, error)

// Outputs returns a map of the outputs of the state that a data source's arguments name. It takes no lock
// and writes nothing. One that cannot be read is unknown, and its origin says why.
func Outputs(ctx context.Context, open Opener, arguments value.Value, secrets *vault.Vault) (value.Value, error) {
	records, err := load(ctx, open, arguments)
	if err != nil {
		failure := *diag.Diagnostics(err)[0]
		failure.Summary = "cannot read another state's outputs: " + failure.Summary
		if strings.HasSuffix(arguments.Get("location").AsString(), ".tfstate") {
			failure.Hint = "outputs(...) reads only starprov's state; a terraform_module reads Terraform's, through remote_states"
		}
		return value.Unknown(), &failure
	}
	theirs, err := vault.New(records.Table, nil)
	if err != nil {
		return value.Unknown(), err
	}
	// That state has only the names of its secret variables. Ours of the same names stand for them.
	theirs.Undeclared = func(name string) (string, bool) {
		v, err := secrets.Variable(name)
		if v.Kind() == value.KindString {
			return v.AsString(), true
		}
		return string(value.AppendJSON(nil, v)), err == nil
	}
	outputs := (&lives.Store{Records: records, Secrets: theirs, Codec: codec.New(records.Table, theirs, "")}).Outputs()
	for i, output := range outputs {
		if !output.Value.IsKnown() {
			outputs[i].Value = value.UnknownFrom(whyUnreadable(records, output.Key))
		}
	}
	return value.Map(outputs...), nil
}

func load(ctx context.Context, open Opener, arguments value.Value) (*record.Records, error) {
	location := arguments.Get("location")
	switch {
	case open == nil:
		return nil, &diag.Diagnostic{Summary: "this program opens no other state", Hint: "set OpenState in runtime.Options"}
	case location.AsString() == "":
		return nil, &diag.Diagnostic{Summary: "its location is not a path or a URL"}
	}
	store, err := open(location.AsString(), arguments.Get("passphrase").AsString())
	if err != nil {
		return nil, err
	}
	if closer, isOpen := store.(io.Closer); isOpen {
		defer closer.Close()
	}
	snapshot, err := store.Load(ctx)
	if err != nil {
		return nil, err
	}
	if snapshot.Serial == 0 && len(snapshot.Records) == 0 {
		return nil, &diag.Diagnostic{
			Summary: "there is no state at that location",
			Hint:    "apply that stack first, and give the location that its state(...) has; without one, it is .starprov/main.db in its folder",
		}
	}
	return record.Load(snapshot)
}

func whyUnreadable(records *record.Records, name string) string {
	output, err := record.Read[record.Output](records.Table, record.OutputPrefix+name)
	if err != nil || len(output.Secrets) == 0 {
		return "its record is damaged"
	}
	return "it is made from the secret variable " + strings.Join(slices.Sorted(maps.Keys(output.Secrets)), ", ") +
		", whose value no state keeps, and which is not given here as that stack had it"
}
