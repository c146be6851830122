package declare

import (
	"errors"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func tunnelBuiltin() eval.Builtin {
	return eval.Builtin{
		Name: "tunnel", Returns: "a tunnel", Run: newTunnel, Yields: true,
		Doc: "Forwards a local port through a machine, for a provider or `local_exec`. It is open while they need it. The port differs from run to run, which changes no plan.",
		Params: []param.Param{
			{Name: "connection", Type: param.Connection, Required: true, Doc: "The machine to go through, over SSH."},
			{Name: "host", Type: param.String, Required: true, Doc: "The far end's name or address, as that machine sees it."},
			{Name: "port", Type: param.Port, Required: true, Doc: "The far end's port."},
		},
		Attributes: []param.Param{
			{Name: "host", Type: param.String, Doc: "The local end's address: `\"127.0.0.1\"`."},
			{Name: "port", Type: param.Int, Doc: "The local end's port. It can be passed on or put into text, and not computed with."},
		},
		Example: `db = tunnel(ssh("bastion.example.com"), "db.internal", 5432)` + "\n" +
			`null_resource("schema", provision = [local_exec("psql -h %s -p %d -f schema.sql" % (db.host, db.port))])`,
	}
}

type tunnelHandle struct {
	eval.Handle
	port *deferred.Value
}

func newTunnel(c *eval.Call) (starlark.Value, error) {
	host, hostErr := c.Expr("host")
	port, portErr := c.Expr("port")
	if err := errors.Join(hostErr, portErr, c.NotEmpty("host")); err != nil {
		return nil, err
	}
	through := connectionArgument(c, "connection")
	if through == nil {
		return nil, deferred.ErrReported
	}
	if program.CannotForward(through.Kind) {
		return nil, c.Errorf("connection", "a tunnel cannot go through %s(...)", program.ConnectionName(through.Kind)).Hint(`go through a machine that has SSH: tunnel(ssh("bastion"), ...)`)
	}
	local := deferred.New(program.TunnelPort(c.Pos, through, host, port), "a tunnel's port", "int")
	return &tunnelHandle{eval.NewHandle("tunnel", "tunnel(...)"), local}, nil
}

func (h *tunnelHandle) Fields() ([]string, bool) { return []string{"host", "port"}, true }

func (h *tunnelHandle) Field(_ *deferred.Engine, name string) (starlark.Value, error) {
	switch name {
	case "host":
		return starlark.String(program.TunnelHost), nil
	case "port":
		return h.port, nil
	}
	return nil, nil
}
