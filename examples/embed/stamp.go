package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// stamp makes steps of a new kind. Unlike banner, which only spells a file step, it has code of its own at apply.
var stamp = starlarkapi.StepBuiltin(starlarkapi.Builtin{
	Name:   "stamp",
	Doc:    "Records on the machine which state it is in.",
	Params: []starlarkapi.Param{{Name: "state", Type: starlarkapi.TypeString, Required: true}},
}, stamper{})

// stamper is the runtime.StepRunner for those steps.
type stamper struct{}

// Check also sees a state that is not known yet, whose text is empty.
func (stamper) Check(arguments runtime.Value) error {
	if strings.Contains(arguments.Get("state").AsString(), "\n") {
		return &runtime.Diagnostic{Summary: "a state is one line", Argument: "state"}
	}
	return nil
}

func (stamper) Title(arguments runtime.Value) string { return arguments.Get("state").String() }

func (stamper) Run(ctx context.Context, call runtime.StepCall) (changed bool, err error) {
	state := call.Arguments.Get("state").AsString()
	sent, err := call.Conn.Upload(ctx, comm.Upload{Destination: "stamp", Entries: comm.Bytes([]byte(state + "\n")), Sudo: call.Sudo})
	if err != nil {
		return false, err
	}
	fmt.Fprintln(call.Stdout, "the machine is", state)
	return sent.Copied > 0, nil
}
