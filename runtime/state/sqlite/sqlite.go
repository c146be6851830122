// Package sqlite keeps a state in a local SQLite file.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/fault"
)

const (
	applicationID = 0x53505256 // "SPRV"
	pageSize      = 8192
)

// Open returns the unencrypted state at path. The file and its folder are made by the first Lock.
func Open(path string) state.Store { return state.New(NewBackend(path), state.Options{}) }

// NewBackend returns the file at path, for [state.New].
func NewBackend(path string) state.Backend { return backend{path} }

type backend struct{ path string }

func (b backend) Location() string { return b.path }
func (b backend) subject() string  { return "state " + b.path }
func (backend) Close() error       { return nil }

// realPath follows links, as SQLite does, so that every name of a file has the same lock and log.
func (b backend) realPath() string {
	path := b.path
	for range 16 {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

func connect(path, parameters string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_pragma=busy_timeout(30000)&" + parameters}
	db, err := sql.Open("sqlite", uri.String())
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

func (b backend) Head(ctx context.Context) (head []byte, err error) {
	err = b.read(ctx, func(db *sql.DB) error {
		var rows int
		if err := db.QueryRowContext(ctx, `SELECT count(*), max(data) FROM head`).Scan(&rows, &head); err != nil || rows == 1 {
			return err
		}
		return fault.Damaged(b.subject(), "its head is missing")
	})
	return head, err
}

func (b backend) Segments(ctx context.Context, names []string) ([][]byte, error) {
	contents := make([][]byte, len(names))
	return contents, b.read(ctx, func(db *sql.DB) error {
		for i, name := range names {
			err := db.QueryRowContext(ctx, `SELECT data FROM segments WHERE name = ?`, name).Scan(&contents[i])
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		return nil
	})
}

// read calls query, unless there is no file.
//
// An ordinary reader would create the write-ahead log and its index. So without a log the file is read
// as if it could not change, and read again if it did.
func (b backend) read(ctx context.Context, query func(*sql.DB) error) (err error) {
	path := b.realPath()
	for range 10 {
		before, statErr := os.Stat(path)
		switch {
		case errors.Is(statErr, fs.ErrNotExist):
			return nil
		case statErr != nil:
			return b.explain("read", statErr)
		case !before.Mode().IsRegular():
			return hint.With(fmt.Errorf("%s is not a file", b.subject()), "name a file, such as "+filepath.Join(b.path, "main.db"))
		case before.Size() == 0:
			return fault.Damaged(b.subject(), "the file is empty")
		}
		logged := hasLog(path)
		switch {
		case logged:
			err = b.query(ctx, path, "mode=ro", query)
			if cannotOpen(err) && hasLog(path) {
				err = b.queryCopy(ctx, path, query)
			}
		case before.Size()%pageSize == 0:
			err = b.query(ctx, path, "mode=ro&immutable=1", query)
		default:
			err = b.query(ctx, path, "mode=ro&immutable=1", query)
			if err == nil {
				err = fault.Damaged(b.subject(), "the file is cut short")
			}
		}
		if logged && err == nil || logged == hasLog(path) && unchanged(path, before) {
			break
		}
	}
	return b.explain("read", err)
}

func hasLog(path string) bool {
	_, err := os.Stat(path + "-wal")
	return err == nil
}

func unchanged(path string, before fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && now.Size() == before.Size() && now.ModTime().Equal(before.ModTime())
}

func (b backend) query(ctx context.Context, path, parameters string, query func(*sql.DB) error) error {
	db, err := connect(path, parameters)
	if err != nil {
		return err
	}
	defer db.Close()
	var application, format int
	if err := db.QueryRowContext(ctx, `SELECT * FROM pragma_application_id, pragma_user_version`).Scan(&application, &format); err != nil {
		return err
	}
	switch {
	case application != applicationID:
		return fault.Damaged(b.subject(), "it is a SQLite file, but not one of starprov's")
	case format > state.Format:
		return fault.Newer(b.subject(), format, state.Format)
	}
	return query(db)
}

// queryCopy reads a log whose index is missing from a folder where none can be made.
func (b backend) queryCopy(ctx context.Context, path string, query func(*sql.DB) error) error {
	dir, err := os.MkdirTemp("", "starprov-state-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(path + suffix)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "copy"+suffix), data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return b.query(ctx, filepath.Join(dir, "copy"), "mode=ro", query)
}
