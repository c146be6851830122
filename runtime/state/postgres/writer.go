package postgres

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/remote"
)

// The statements run as one transaction, and the lock keeps two first applies from colliding.
const schema = `
	SELECT pg_advisory_xact_lock(hashtext('starprov schema'));
	CREATE TABLE IF NOT EXISTS starprov_heads (state text PRIMARY KEY, token text NOT NULL, holder text, data bytea);
	CREATE TABLE IF NOT EXISTS starprov_segments (state text, name text, data bytea NOT NULL, PRIMARY KEY (state, name))`

// lockKey is the advisory lock of state $1. The table's id keeps schemas apart.
const lockKey = `('x' || left(encode(sha256(convert_to($1, 'UTF8')), 'hex'), 16))::bit(64)::bigint # 'starprov_heads'::regclass::oid::bigint`

// writer holds an advisory lock, which the server frees when the session ends. Each holder also
// writes a token into the head's row. It fences every write, and shows after a broken connection
// whether anyone else has held the lock meanwhile.
type writer struct {
	backend *backend
	keeper  *remote.Keeper
	token   string
	conn    *pgx.Conn
}

func (b *backend) TryLock(ctx context.Context, holder state.Holder) (state.Writer, error) {
	w := &writer{backend: b, token: rand.Text()}
	if err := b.timing.Within(ctx, 0, func(ctx context.Context) error { return w.claim(ctx, holder) }); err != nil {
		b.hangUp(w.conn)
		return nil, b.explain("lock", err)
	}
	w.keeper = remote.Keep(b.timing, w.fenced(0, `SELECT FROM starprov_heads WHERE state = $1 AND token = $2`))
	return w, nil
}

// connect opens a session that the server ends after a lease of silence, and tries the lock in it.
func (w *writer) connect(ctx context.Context) (held bool, err error) {
	w.conn, err = pgx.ConnectConfig(ctx, w.backend.config)
	if err != nil {
		return false, err
	}
	// Servers before version 14 have no idle_session_timeout; there the keepalives notice a dead machine.
	_, err = w.conn.Exec(ctx, `
		SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
			('idle_session_timeout', $1), ('tcp_keepalives_idle', '15'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
			('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))
		) AS settings (name, wanted) USING (name)`, strconv.FormatInt(w.backend.timing.Lease.Milliseconds(), 10))
	if err != nil {
		return false, err
	}
	err = w.conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(`+lockKey+`)`, w.backend.name).Scan(&held)
	return held, err
}

func (w *writer) claim(ctx context.Context, holder state.Holder) error {
	held, err := w.connect(ctx)
	if sqlState(err) == undefinedTable {
		if _, err := w.conn.Exec(ctx, schema); err != nil {
			return err
		}
		w.backend.hangUp(w.conn)
		held, err = w.connect(ctx)
	}
	if err != nil {
		return err
	}
	if !held {
		_, other, err := w.owner(ctx)
		if err != nil {
			return err
		}
		return &state.LockedError{Location: w.backend.location, Holder: other}
	}
	text, err := json.Marshal(holder)
	if err != nil {
		return err
	}
	_, err = w.conn.Exec(ctx, `INSERT INTO starprov_heads VALUES ($1, $2, $3) ON CONFLICT (state) DO UPDATE SET token = $2, holder = $3`,
		w.backend.name, w.token, string(text))
	return err
}

// owner returns the latest holder's token and, unless it has unlocked, who that is.
func (w *writer) owner(ctx context.Context) (token string, holder state.Holder, err error) {
	err = w.conn.QueryRow(ctx, `SELECT token, coalesce(holder, '{}')::json FROM starprov_heads WHERE state = $1`, w.backend.name).Scan(&token, &holder)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return token, holder, err
}

func (w *writer) lockLost() error {
	return fmt.Errorf("%w: another run has taken %s", state.ErrLockLost, w.backend.location)
}

// resume replaces a broken connection.
func (w *writer) resume(ctx context.Context) error {
	if w.conn != nil && !w.conn.IsClosed() {
		return nil
	}
	held, err := w.connect(ctx)
	var token string
	if err == nil {
		token, _, err = w.owner(ctx)
	}
	switch {
	case err != nil:
	case token != w.token:
		err = w.lockLost()
	case !held:
		err = errors.New("the connection broke, and the server has not yet freed its lock")
	default:
		return nil
	}
	w.backend.hangUp(w.conn)
	return err
}

// fenced returns a request that runs statement, which must touch a row if $2 is the token of state $1.
func (w *writer) fenced(size int, statement string, arguments ...any) func(context.Context) error {
	return func(ctx context.Context) error {
		return w.backend.timing.Within(ctx, int64(size), func(ctx context.Context) error {
			if err := w.resume(ctx); err != nil {
				return err
			}
			result, err := w.conn.Exec(ctx, statement, append([]any{w.backend.name, w.token}, arguments...)...)
			if err == nil && result.RowsAffected() == 0 {
				return w.lockLost()
			}
			return err
		})
	}
}

func (w *writer) Lost() <-chan struct{} { return w.keeper.Lost() }

func (w *writer) Write(ctx context.Context, update state.Update) error {
	for name, data := range update.Add {
		err := w.keeper.Do(ctx, w.fenced(len(data), `
			INSERT INTO starprov_segments SELECT state, $3, $4 FROM starprov_heads WHERE state = $1 AND token = $2
			ON CONFLICT (state, name) DO UPDATE SET data = excluded.data`, name, data))
		if err != nil {
			return w.backend.explain("write", err)
		}
	}
	err := w.keeper.Do(ctx, w.fenced(len(update.Head), `
		WITH head AS (UPDATE starprov_heads SET data = $3 WHERE state = $1 AND token = $2 RETURNING state),
		swept AS (DELETE FROM starprov_segments WHERE $4::text[] IS NOT NULL AND state IN (TABLE head) AND name <> ALL ($4))
		TABLE head`, update.Head, update.Keep))
	if err == nil && update.Purge {
		err = w.keeper.Do(ctx, w.purge)
	}
	return w.backend.explain("write", err)
}

// purge rewrites the tables without their dead rows. The server skips a table that the user does
// not own, or that is in use; autovacuum then frees the rows for reuse.
func (w *writer) purge(ctx context.Context) error {
	const typicalTables = 16 << 20
	return w.backend.timing.Within(ctx, typicalTables, func(ctx context.Context) error {
		if err := w.resume(ctx); err != nil {
			return err
		}
		_, err := w.conn.Exec(ctx, `VACUUM (FULL, SKIP_LOCKED) starprov_heads, starprov_segments`)
		return err
	})
}

// Unlock cannot fail: hanging up frees the lock too, only a moment later.
func (w *writer) Unlock(ctx context.Context) error {
	_ = w.keeper.Stop(ctx, func(ctx context.Context) error {
		if err := w.fenced(0, `UPDATE starprov_heads SET holder = NULL WHERE state = $1 AND token = $2`)(ctx); err != nil {
			return err
		}
		return w.fenced(0, `SELECT pg_advisory_unlock_all() FROM starprov_heads WHERE state = $1 AND token = $2`)(ctx)
	})
	w.backend.hangUp(w.conn)
	return nil
}
