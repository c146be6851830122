package connect

import (
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/value"
)

// Record returns an endpoint as state keeps it for a destroy step. A local file inside the script's
// folder dir is kept by its path from there, so that another checkout finds its own.
func (e *Endpoint) Record(c *codec.Codec, dir string) *record.Endpoint {
	if e == nil {
		return nil
	}
	arguments := e.Arguments
	for _, name := range KindOf(e.Kind).localFiles {
		file := arguments.Get(name)
		if path := file.AsString(); file.Kind() == value.KindString && folders.RelativeInside(dir, path) != path {
			arguments = value.With(arguments, name, value.Path(path).SecretLike(file))
		}
	}
	return &record.Endpoint{Kind: e.Kind, Arguments: c.Encode(arguments), Machines: e.Machines, Jump: e.Jump.Record(c, dir)}
}

// FromRecord reads what [Endpoint.Record] returned, and masks the secrets in it.
func FromRecord(stored *record.Endpoint, c *codec.Codec, secrets *vault.Vault, records *record.Records) (*Endpoint, error) {
	if stored == nil {
		return nil, nil
	}
	arguments, err := c.Decode(stored.Arguments)
	if err != nil {
		return nil, err
	}
	secrets.Hide(arguments)
	e := &Endpoint{Kind: stored.Kind, Arguments: arguments, Machines: stored.Machines}
	for _, id := range e.Machines {
		if machine := records.Find(id); machine != nil {
			e.Name = machine.Address
		}
	}
	e.Jump, err = FromRecord(stored.Jump, c, secrets, records)
	return e, err
}
