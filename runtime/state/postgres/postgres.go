// Package postgres keeps states in two tables of a PostgreSQL database.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/fault"
	"github.com/starprov/starprov/runtime/state/internal/remote"
)

type backend struct {
	config   *pgx.ConnConfig
	name     string
	location string
	timing   remote.Timing

	mu     sync.Mutex
	reader *pgx.Conn
}

// NewBackend returns the state at a URL such as postgres://user@host/database?state=NAME, for
// [state.New]. It does not connect yet. What the URL leaves out comes from the PG variables and the
// password file, as for psql.
func NewBackend(location string) (state.Backend, error) {
	location, hosts := cutHosts(location)
	address, query, timing, err := remote.ParseURL(location)
	if err != nil {
		return nil, err
	}
	b := &backend{name: cmp.Or(query.Get("state"), "default"), timing: timing}
	shown := *address
	if shown.User != nil {
		shown.User = url.User(shown.User.Username())
	}
	if query.Has("state") {
		if query.Get("state") == "" {
			return nil, hint.With(errors.New("state= in the state's URL is empty"), "give the state a name, or leave the parameter out")
		}
		shown.RawQuery = url.Values{"state": {b.name}}.Encode()
	}
	b.location = withHosts(&shown, hosts)
	query.Del("state")
	if address.Path == "" {
		address.Path = "/" // without it, a URL that has no host loses its slashes
	}
	b.config, err = parseConfig(withHosts(address, hosts), address.Hostname() != "", query)
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		invalid.ConnString = b.location
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// hostsPlaceholder stands in a URL for hosts that net/url refuses.
const hostsPlaceholder = "hosts.invalid"

// cutHosts takes out of a URL a list of hosts, or a socket's folder such as %2Frun%2Fpostgresql.
func cutHosts(location string) (rest, hosts string) {
	const host = `(?:\[[^]/?@]*\]|[^][/?#@:,]*)(?::\d*)?`
	parts := regexp.MustCompile(`^(\w+://(?:[^/?]*@)?)(` + host + `(?:,` + host + `)*)([/?].*)?$`).FindStringSubmatch(location)
	if parts == nil || !strings.ContainsAny(parts[2], "%,") {
		return location, ""
	}
	return parts[1] + hostsPlaceholder + parts[3], parts[2]
}

// withHosts undoes cutHosts.
func withHosts(address *url.URL, hosts string) string {
	if hosts == "" {
		return address.String()
	}
	start := (&url.URL{Scheme: address.Scheme, User: address.User, Host: hostsPlaceholder}).String()
	return strings.TrimSuffix(start, hostsPlaceholder) + hosts + strings.TrimPrefix(address.String(), start)
}

func (b *backend) Location() string { return b.location }

func (b *backend) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hangUp(b.reader)
	return nil
}

func (b *backend) hangUp(conn *pgx.Conn) {
	if conn != nil {
		_ = b.timing.Within(context.Background(), 0, conn.Close) // the socket is closed either way
	}
}

func (b *backend) Head(ctx context.Context) (head []byte, err error) {
	err = b.read(ctx, 0, func(ctx context.Context, conn *pgx.Conn) error {
		var damaged bool
		err := conn.QueryRow(ctx, `SELECT (SELECT data FROM starprov_heads WHERE state = $1),
			NOT EXISTS (SELECT FROM starprov_heads WHERE state = $1) AND EXISTS (SELECT FROM starprov_segments WHERE state = $1)`,
			b.name).Scan(&head, &damaged)
		if sqlState(err) == undefinedTable {
			err = conn.QueryRow(ctx, `SELECT (to_regclass('starprov_heads') IS NULL) <> (to_regclass('starprov_segments') IS NULL)`).Scan(&damaged)
			if err == nil && !damaged {
				return b.checkSchema(ctx, conn)
			}
		}
		if damaged {
			return fault.Damaged("state "+b.location, "its head or one of its tables is missing")
		}
		return err
	})
	return head, err
}

// checkSchema keeps tables that this user does not see from passing for a new state. The server leaves
// out of the search path, in silence, a schema that is missing or closed to the user, and by default it
// gives each user who has a schema tables of their own.
func (b *backend) checkSchema(ctx context.Context, conn *pgx.Conn) error {
	var noSchema bool
	var unseen []string
	// Whoever chose a search path means no schema but those in it.
	err := conn.QueryRow(ctx, `SELECT current_schema() IS NULL, ARRAY (
		SELECT nspname::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace,
			regexp_split_to_array(current_setting('search_path'), '[", ]+') AS path
		WHERE relname = 'starprov_heads' AND NOT pg_table_is_visible(pg_class.oid) AND path && ARRAY['$user', nspname::text] ORDER BY 1)`).Scan(&noSchema, &unseen)
	switch {
	case err != nil:
		return err
	case len(unseen) > 0:
		return hint.With(fmt.Errorf("starprov's tables are in the schema %s, which this user does not see", strings.Join(unseen, " and ")),
			"name this state's schema with search_path=SCHEMA in its URL; the user needs USAGE on it")
	case noSchema:
		return hint.With(errors.New("its search_path has no schema that this user may use"), "create the schema, or grant USAGE on it")
	}
	return nil
}

func (b *backend) Segments(ctx context.Context, names []string) ([][]byte, error) {
	const which = ` FROM starprov_segments WHERE state = $1 AND name = ANY ($2)`
	var size int64
	err := b.read(ctx, 0, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT coalesce(sum(length(data)), 0)`+which, b.name, names).Scan(&size)
	})
	if err != nil {
		return nil, err
	}
	contents := make([][]byte, len(names))
	return contents, b.read(ctx, size, func(ctx context.Context, conn *pgx.Conn) error {
		var name string
		var data []byte
		rows, _ := conn.Query(ctx, `SELECT name, data`+which, b.name, names)
		_, err := pgx.ForEachRow(rows, []any{&name, &data}, func() error {
			contents[slices.Index(names, name)] = data
			return nil
		})
		return err
	})
}

// read calls query on the reading connection, and once more on a new one if that had gone stale.
func (b *backend) read(ctx context.Context, size int64, query func(context.Context, *pgx.Conn) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.explain("read", b.timing.Within(ctx, size, func(ctx context.Context) (err error) {
		if b.reader != nil && !b.reader.IsClosed() {
			err = query(ctx, b.reader)
			if err == nil || !b.reader.IsClosed() {
				return err
			}
		}
		b.reader, err = pgx.ConnectConfig(ctx, b.config)
		if err != nil {
			return err
		}
		return query(ctx, b.reader)
	}))
}

const undefinedTable = "42P01"

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

var hints = map[string]string{
	"28000": "check the user, and the server's pg_hba.conf",
	"28P01": "give the password in PGPASSWORD or ~/.pgpass",
	"3D000": "create the database first; starprov makes only its tables",
	"42501": "the user needs CREATE on the schema for the first apply, and all rights on starprov_heads and starprov_segments",
	"42704": "check the parameters in the state's URL; a state is named with state=NAME",
	"25006": "name the primary server, not a read-only replica",
	"53100": "the server's disk is full; what the state held is unharmed",
}

// explain words err, which came of trying to "read", "lock" or "write".
func (b *backend) explain(verb string, err error) error {
	_, locked := errors.AsType[*state.LockedError](err)
	if err == nil || locked || errors.Is(err, state.ErrDamaged) || errors.Is(err, state.ErrLockLost) {
		return err
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = fmt.Errorf("cannot %s state %s: %s", verb, b.location, failure.Message)
		if advice := hints[failure.Code]; advice != "" {
			return hint.With(err, advice)
		}
		return err
	}
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		// The driver lists every attempt, with TLS and without; the last line has the reason.
		reason := strings.TrimSpace(err.Error()[strings.LastIndexByte(err.Error(), '\n')+1:])
		return hint.With(fmt.Errorf("cannot %s state %s: %s", verb, b.location, reason), "check that the server is up, and that psql reaches it")
	}
	return fmt.Errorf("cannot %s state %s: %w", verb, b.location, err)
}
