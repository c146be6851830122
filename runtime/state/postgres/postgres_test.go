package postgres_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/stateserver"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/remotetest"
	"github.com/starprov/starprov/runtime/state/postgres"
)

var must, refuses = remotetest.Must, remotetest.Refuses

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

func TestServer(t *testing.T) {
	server, err := stateserver.StartPostgres(t)
	must(t, err)
	t.Cleanup(server.Close)
	store := remotetest.Store{Server: server, URL: stateserver.PostgresURL, NewBackend: postgres.NewBackend,
		Stored: func(t *testing.T, name string) (all []byte) {
			must(t, server.SQL(t.Context(), fmt.Sprintf(`SELECT string_agg(part, '' ORDER BY part) FROM (
				SELECT token::bytea || coalesce(data, '') FROM starprov_heads WHERE state = '%s'
				UNION SELECT data FROM starprov_segments WHERE state = '%[1]s') AS parts (part)`, name), &all))
			return all
		}}
	location := stateserver.PostgresURL(server.Address, "prod")

	t.Run("LoadMakesNoTable", func(t *testing.T) {
		_, err := store.Open(t, location, state.Options{}).Load(t.Context())
		must(t, err)
		var tables int
		must(t, server.SQL(t.Context(), `SELECT count(*) FROM pg_tables WHERE tablename LIKE 'starprov%'`, &tables))
		if tables != 0 {
			t.Errorf("there are %d tables", tables)
		}
	})
	t.Run("UnseenTablesAreNoEmptyState", func(t *testing.T) {
		must(t, server.SQL(t.Context(), `CREATE USER ada PASSWORD '`+stateserver.Password+`'; CREATE SCHEMA AUTHORIZATION ada;
			CREATE USER bob PASSWORD '`+stateserver.Password+`'; CREATE SCHEMA AUTHORIZATION bob`))
		as := func(user, parameters string) *state.DB {
			return store.Open(t, strings.Replace(location, stateserver.User, user, 1)+parameters, state.Options{})
		}
		must(t, as("ada", "").Import(t.Context(), state.Holder{}, 0, &state.Snapshot{}, false))
		_, err := as("bob", "").Lock(t.Context(), state.Holder{}, 0)
		refuses(t, err, "in the schema ada")
		_, err = as("bob", "&search_path=ada,bob").Load(t.Context())
		refuses(t, err, "in the schema ada")
		_, err = as("bob", "&search_path=adda").Load(t.Context())
		refuses(t, err, "no schema that this user may use")
		_, err = as("bob", "&search_path=bob").Load(t.Context())
		must(t, err)
		must(t, server.SQL(t.Context(), `DROP SCHEMA ada CASCADE`))
	})
	t.Run("Restart", func(t *testing.T) {
		db := store.Open(t, location, state.Options{})
		lock, err := db.Lock(t.Context(), state.Holder{}, 0)
		must(t, err)
		must(t, lock.Commit(t.Context(), state.Batch{"a": []byte("1")}))
		server.Stop()
		_, err = store.Open(t, location, state.Options{}).Load(t.Context())
		refuses(t, err, "connection refused")
		must(t, server.Start())
		must(t, lock.Commit(t.Context(), state.Batch{"b": []byte("2")}))
		_, err = db.Lock(t.Context(), state.Holder{}, 0)
		refuses(t, err, "is locked by")
		must(t, lock.Unlock(t.Context()))
		snapshot, err := db.Load(t.Context())
		must(t, err)
		if len(snapshot.Records) != 2 {
			t.Errorf("got %q", snapshot.Records)
		}
	})
	t.Run("Refusals", func(t *testing.T) {
		for change, text := range map[[2]string]string{
			{"-password", "-wrong"}:  "password authentication failed",
			{"/postgres?", "/nope?"}: `database "nope" does not exist`,
			{"state=", "stat="}:      `"stat"`,
		} {
			_, err := store.Open(t, strings.Replace(location, change[0], change[1], 1), state.Options{}).Load(t.Context())
			refuses(t, err, text)
		}
	})
	t.Run("ReaderCanPlan", func(t *testing.T) {
		must(t, server.SQL(t.Context(), `CREATE USER reader PASSWORD '`+stateserver.Password+`'; GRANT SELECT ON starprov_heads, starprov_segments TO reader`))
		db := store.Open(t, strings.Replace(location, stateserver.User, "reader", 1), state.Options{})
		_, err := db.Load(t.Context())
		must(t, err)
		_, err = db.Lock(t.Context(), state.Holder{}, 0)
		refuses(t, err, "permission denied")
	})
	// testdata/format1.sql was dumped from the first release, and is never to be made again.
	t.Run("Format1", func(t *testing.T) {
		dump, err := os.ReadFile("testdata/format1.sql")
		must(t, err)
		must(t, server.SQL(t.Context(), `CREATE SCHEMA format1; SET search_path = format1;`+string(dump)))
		db := store.Open(t, location+"&search_path=format1", state.Options{})
		lock := remotetest.LockFormat1(t, db)
		// Releases that chose different keys would not keep each other out.
		var free bool
		must(t, server.SQL(t.Context(), `SELECT pg_try_advisory_lock(x'6754af9632a2745e'::bigint # 'format1.starprov_heads'::regclass::oid::bigint)`, &free))
		must(t, lock.Unlock(t.Context()))
		if free {
			t.Error("the lock has another key")
		}
	})
	t.Run("Suite", store.Run)
}

func TestLocationShowsNoPassword(t *testing.T) {
	for location, want := range map[string]string{
		"postgres://ada:hunter2@db/ops?state=prod&sslmode=disable": "postgres://ada@db/ops?state=prod",
		"postgresql://db/ops?password=hunter2&sslpassword=hunter2": "postgresql://db/ops",
		"postgres://ada:x@hunter2@db/ops":                          "postgres://ada@db/ops",
		"postgres://ada:hunter2@%2Frun%2Fpg/ops?state=prod":        "postgres://ada@%2Frun%2Fpg/ops?state=prod",
		"postgres://ada:a,%40hunter2@one:1,[::1]:2":                "postgres://ada@one:1,[::1]:2",
		"postgres:///ops?host=/run/postgresql":                     "postgres:///ops",
	} {
		if backend, err := postgres.NewBackend(location); err != nil || backend.Location() != want {
			t.Errorf("%s: got %v, %v", location, backend, err)
		}
	}
	for location, text := range map[string]string{
		"postgres://ada:12/hunter2@db/ops":              "not valid",
		"postgres://ada:12?hunter2@db/ops":              "not valid",
		"postgres://ada:1,hunter2/x@db/ops":             "not valid",
		"postgres://ada:#hunter2@db/ops":                "not valid",
		"postgres://ada:%hunter2@db/ops":                "not valid",
		"postgres://db/ops?password=hunter2&sslmode=no": "sslmode",
		"postgres://ada:hunter2@db/ops?lease=3":         "must be a duration",
		"postgres://ada:hunter2@db/ops?state=":          "is empty",
	} {
		_, err := postgres.NewBackend(location)
		refuses(t, err, text)
	}
}
