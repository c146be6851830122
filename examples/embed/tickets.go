package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/starprov/starprov/runtime"
)

// tickets is a provider of one type, tickets_ticket: a file named by its id that holds its title.
type tickets struct{ dir string }

func newTickets(_ context.Context, request runtime.ProviderRequest) (runtime.Provider, error) {
	return tickets{filepath.Join(request.Dir, ".starprov", "tickets")}, nil
}

func ticket(id, title runtime.Value) *runtime.Object {
	return &runtime.Object{Attributes: runtime.Map(runtime.Field{Key: "id", Value: id}, runtime.Field{Key: "title", Value: title})}
}

func (t tickets) path(of *runtime.Object) string {
	return filepath.Join(t.dir, of.Attributes.Get("id").AsString())
}

func (tickets) Schema(_ context.Context, of runtime.ResourceType) (*runtime.Schema, error) {
	if of != (runtime.ResourceType{Name: "tickets_ticket"}) {
		return nil, fmt.Errorf("there is no %s", of.Name)
	}
	return &runtime.Schema{Attributes: []string{"id", "title"}}, nil
}

func (tickets) Validate(_ context.Context, _ runtime.ResourceType, arguments runtime.Value) error {
	if kind := arguments.Get("title").Kind(); kind != runtime.KindString && kind != runtime.KindUnknown {
		return &runtime.Diagnostic{Summary: "a ticket needs a title, as a string", Argument: "title"}
	}
	return nil
}

func (tickets) Configure(context.Context, runtime.Value) error { return nil }
func (tickets) Close() error                                   { return nil }

func (t tickets) Read(_ context.Context, _ string, prior *runtime.Object) (*runtime.Object, error) {
	title, err := os.ReadFile(t.path(prior))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return ticket(prior.Attributes.Get("id"), runtime.String(string(title))), err
}

func (tickets) Plan(_ context.Context, request runtime.PlanRequest) (*runtime.Proposal, error) {
	title := request.Arguments.Get("title")
	if request.Prior == nil {
		return &runtime.Proposal{Object: *ticket(runtime.Unknown(), title), Changed: true}, nil
	}
	prior := request.Prior.Attributes
	return &runtime.Proposal{Object: *ticket(prior.Get("id"), title), Changed: !title.Equal(prior.Get("title"))}, nil
}

func (t tickets) Apply(_ context.Context, request runtime.ApplyRequest) (*runtime.Object, error) {
	if request.Proposal == nil {
		return nil, os.Remove(t.path(request.Prior))
	}
	// The token is the same for the whole life of a resource.
	title := request.Arguments.Get("title")
	made := ticket(runtime.String("T-"+request.Token), title)
	if err := errors.Join(os.MkdirAll(t.dir, 0o755), os.WriteFile(t.path(made), []byte(title.AsString()), 0o644)); err != nil {
		return request.Prior, err
	}
	return made, nil
}
