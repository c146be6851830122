package main

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/stateserver"
)

func init() { scriptCommands["postgres"] = postgresCommand }

var databases sync.Map // *testscript.TestScript to *stateserver.Server

// postgresCommand gives a script a real PostgreSQL server on 127.0.0.1.
//
//	postgres start      sets $PSQL, $PGUSER, $PGPASSWORD, $PGDATABASE and $DB_PORT
//	postgres ask QUERY  prints the one text that a query gives
func postgresCommand(ts *testscript.TestScript, negated bool, args []string) {
	server, isStarted := databases.Load(ts)
	if isStarted {
		needArgs(ts, negated, len(args) == 2 && args[0] == "ask", "postgres ask QUERY")
		var answer string
		ts.Check(server.(*stateserver.Server).SQL(context.Background(), args[1], &answer))
		fmt.Fprintln(ts.Stdout(), answer)
		return
	}
	needArgs(ts, negated, len(args) == 1 && args[0] == "start", "postgres start")
	started, err := stateserver.StartPostgres(testOf(ts))
	ts.Check(err)
	databases.Store(ts, started)
	ts.Defer(func() {
		started.Close()
		databases.Delete(ts)
	})
	_, port, _ := net.SplitHostPort(started.Address)
	ts.Setenv("DB_PORT", port)
	ts.Setenv("PSQL", started.Program("psql"))
	ts.Setenv("PGUSER", stateserver.User)
	ts.Setenv("PGPASSWORD", stateserver.Password)
	ts.Setenv("PGDATABASE", stateserver.Database)
}
