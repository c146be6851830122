package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"filippo.io/age"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/faultproxy"
	"github.com/starprov/starprov/internal/testenv/stateserver"
)

func init() {
	scriptCommands["store"] = scriptStore
	scriptCommands["agekey"] = scriptAgeKey
}

// testStore is a kind of store. Its states are told apart by name.
type testStore interface {
	// location says how to reach a state; a server is reached at address.
	location(address, name string) string
	// bytesOf returns all that is stored of a state.
	bytesOf(name string) ([]byte, error)
	// replaceInHead changes stored text behind starprov's back.
	replaceInHead(name, old, replacement string) error
}

// TestStores runs testdata/stores/*.txtar, and the kills, on each kind of store. A script finds its
// state at $STATE, which is also its variable "location"; [remote] holds for a server.
func TestStores(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { testStoreKind(t, sqliteStore(t.TempDir()), "") })
	t.Run("postgres", func(t *testing.T) {
		server := startServer(t, stateserver.StartPostgres)
		testStoreKind(t, postgresStore{server}, server.Address)
	})
	t.Run("s3", func(t *testing.T) {
		server := startServer(t, stateserver.StartS3)
		testStoreKind(t, s3Store{server}, server.Address)
	})
}

func startServer(t *testing.T, start func(testing.TB) (*stateserver.Server, error)) *stateserver.Server {
	server, err := start(t)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func testStoreKind(t *testing.T, kind testStore, address string) {
	t.Parallel()
	params := scriptParams(filepath.Join("testdata", "stores"))
	params.Condition = func(name string) (bool, error) {
		if name != "remote" {
			return false, fmt.Errorf("unknown condition %q", name)
		}
		return address != "", nil
	}
	params.Setup = func(env *testscript.Env) (err error) {
		stored, reachedAt := &scriptState{testStore: kind, name: filepath.Base(env.WorkDir)}, ""
		if address != "" {
			if stored.proxy, err = faultproxy.Start(address, 0, faultproxy.Odds{}); err != nil {
				return err
			}
			env.Defer(stored.proxy.Close)
			reachedAt = stored.proxy.Addr().String()
		}
		env.Values[scriptState{}] = stored
		for name, value := range storeEnv(kind.location(reachedAt, stored.name)) {
			env.Setenv(name, value)
		}
		return setUpScript(env)
	}
	testscript.Run(t, params)
	t.Run("kill", func(t *testing.T) { testKills(t, kind, address) })
}

func storeEnv(location string) map[string]string {
	env := stateserver.S3Environment()
	env["STATE"], env["STARPROV_VAR_location"] = location, location
	return env
}

type scriptState struct {
	testStore
	name  string
	proxy *faultproxy.Proxy
}

// scriptStore works on what is behind $STATE.
//
//	store down|up          cuts every connection to the server, or lets them pass again
//	store dump FILE        writes all its bytes to a file
//	store replace OLD NEW  changes its head; both texts have one length
func scriptStore(ts *testscript.TestScript, negated bool, args []string) {
	stored, ok := ts.Value(scriptState{}).(*scriptState)
	needArgs(ts, negated, ok && len(args) > 0, "store VERB, in testdata/stores")
	switch verb := args[0]; {
	case verb == "down":
		stored.proxy.Set(faultproxy.Odds{Cut: 1})
	case verb == "up":
		stored.proxy.Set(faultproxy.Odds{})
	case verb == "dump" && len(args) == 2:
		data, err := stored.bytesOf(stored.name)
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(args[1]), data, 0o600))
	case verb == "replace" && len(args) == 3:
		ts.Check(stored.replaceInHead(stored.name, args[1], args[2]))
	default:
		ts.Fatalf("store cannot %v", args)
	}
}

// scriptAgeKey sets $NAME to a new recipient and $NAME_KEY to its key, for each NAME.
func scriptAgeKey(ts *testscript.TestScript, negated bool, names []string) {
	needArgs(ts, negated, len(names) > 0, "agekey NAME...")
	for _, name := range names {
		identity, err := age.GenerateX25519Identity()
		ts.Check(err)
		ts.Setenv(name, identity.Recipient().String())
		ts.Setenv(name+"_KEY", identity.String())
	}
}

// sqliteStore is a folder.
type sqliteStore string

func (s sqliteStore) location(_, name string) string { return filepath.Join(string(s), name+".db") }

func (s sqliteStore) bytesOf(name string) ([]byte, error) {
	data, err := os.ReadFile(s.location("", name))
	log, _ := os.ReadFile(s.location("", name) + "-wal") // only a killed run leaves one
	return append(data, log...), err
}

func (s sqliteStore) replaceInHead(name, old, replacement string) error {
	data, err := s.bytesOf(name)
	if err != nil {
		return err
	}
	return os.WriteFile(s.location("", name), bytes.ReplaceAll(data, []byte(old), []byte(replacement)), 0o600)
}

type postgresStore struct{ *stateserver.Server }

func (postgresStore) location(address, name string) string {
	return stateserver.PostgresURL(address, name)
}

func (s postgresStore) bytesOf(name string) (data []byte, err error) {
	err = s.SQL(context.Background(), fmt.Sprintf(`SELECT string_agg(data, '' ORDER BY data) FROM (
		SELECT data FROM starprov_heads WHERE state = '%s' UNION ALL SELECT data FROM starprov_segments WHERE state = '%[1]s') AS parts`, name), &data)
	return data, err
}

func (s postgresStore) replaceInHead(name, old, replacement string) error {
	return s.SQL(context.Background(), fmt.Sprintf(
		`UPDATE starprov_heads SET data = decode(replace(encode(data, 'escape'), '%s', '%s'), 'escape') WHERE state = '%s'`, old, replacement, name))
}

type s3Store struct{ *stateserver.Server }

func (s3Store) location(address, name string) string { return stateserver.S3URL(address, name) }

func (s s3Store) bytesOf(name string) (data []byte, err error) {
	listing, err := s.Request(context.Background(), http.MethodGet, "?list-type=2&prefix="+name+"/", nil)
	if err != nil {
		return nil, err
	}
	for _, key := range regexp.MustCompile(`<Key>(.*?)</Key>`).FindAllSubmatch(listing, -1) {
		object, err := s.Request(context.Background(), http.MethodGet, "/"+string(key[1]), nil)
		if err != nil {
			return nil, err
		}
		// The line of the lease changes whenever the lock is taken.
		data = append(data, regexp.MustCompile(`^.*"nonce".*\n`).ReplaceAll(object, nil)...)
	}
	return data, nil
}

func (s s3Store) replaceInHead(name, old, replacement string) error {
	head, err := s.Request(context.Background(), http.MethodGet, "/"+name+"/head", nil)
	if err == nil {
		_, err = s.Request(context.Background(), http.MethodPut, "/"+name+"/head", bytes.ReplaceAll(head, []byte(old), []byte(replacement)))
	}
	return err
}
