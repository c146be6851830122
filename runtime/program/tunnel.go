package program

import "github.com/starprov/starprov/runtime/diag"

// TunnelHost is where the local end of every tunnel listens.
const TunnelHost = "127.0.0.1"

// TunnelPort returns the port of the local end of a tunnel, through a connection's machine to host and
// port. Only a provider's Config and the arguments of a [LocalExec] may read it. They get the real port
// when they need it; until then it is a number that is the same in every run, and is no port.
func TunnelPort(pos diag.Pos, through *Connection, host, port *Expr) *Expr {
	inputs := []*Expr{host, port}
	for hop := through; hop != nil; hop = hop.Jump {
		inputs = append(inputs, hop.Arguments)
		if hop.Owner != nil {
			inputs = append(inputs, newExpr(Parts{Op: OpLife, Pos: pos, Target: hop.Owner, Name: "connection"}))
		}
	}
	return newExpr(Parts{Op: OpTunnelPort, Pos: pos, Inputs: inputs, Through: through})
}
