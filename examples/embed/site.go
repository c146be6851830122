package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// site is a kind of connection, as ssh(...) is. The argument named host says which machine it is.
var site = starlarkapi.Builtin{
	Name:   "site",
	Doc:    "Connects to a folder below the working folder.",
	Params: []starlarkapi.Param{{Name: "host", Type: starlarkapi.TypeString, Required: true}},
	Run: func(call *starlarkapi.Call) (starlark.Value, error) {
		arguments, err := call.Arguments()
		if err != nil {
			return nil, err
		}
		return call.Connection("site", arguments)
	},
}

func newSite(arguments runtime.Value) (comm.Dialer, error) {
	name := arguments.Get("host").AsString()
	if !filepath.IsLocal(name) {
		return nil, fmt.Errorf("%q is not the name of a site", name)
	}
	path, err := filepath.Abs(filepath.Join(comm.OwnFolder, "sites", name))
	return folder(path), err
}

// folder is a comm.Dialer. One for a real transport returns its own comm.Conn, which package
// comm/commtest can check.
type folder string

func (f folder) Dial(context.Context, func(string)) (comm.Conn, error) {
	if err := os.MkdirAll(string(f), 0o755); err != nil {
		return nil, err
	}
	return local.New(string(f)), nil
}
