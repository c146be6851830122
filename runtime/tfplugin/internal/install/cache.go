package install

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/hint"
)

// Cache is the absolute path of the folder that holds downloads, and results that are slow to get.
type Cache string

func (c Cache) downloads() string { return filepath.Join(string(c), "providers") }

func (c Cache) memoPath(key []string) string {
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	return filepath.Join(string(c), "provider-facts", hex.EncodeToString(sum[:]))
}

// Recall returns what Remember kept under a key, unless that is missing or damaged.
func (c Cache) Recall(key ...string) ([]byte, bool) {
	data, err := os.ReadFile(c.memoPath(key))
	if err != nil || len(data) < crc32.Size {
		return nil, false
	}
	sum, data := data[:crc32.Size], data[crc32.Size:]
	return data, binary.BigEndian.Uint32(sum) == crc32.ChecksumIEEE(data)
}

// Remember keeps data under a key if it can. A cache that cannot be written only costs time.
func (c Cache) Remember(data []byte, key ...string) {
	path := c.memoPath(key)
	if os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	sum := binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
	_ = fsutil.Replace(path, append(sum, data...), fsutil.ReplaceOptions{NoSync: true})
}

// hashOnce computes a hash of files anew only when the size or time of one has changed.
func (c Cache) hashOnce(folder string, names []string, compute func() (string, error)) (string, error) {
	key := []string{"hash", folder}
	for _, name := range names {
		info, err := os.Stat(filepath.Join(folder, name))
		if err != nil {
			return "", err
		}
		key = append(key, fmt.Sprintln(name, info.Size(), info.ModTime().UnixNano()))
	}
	if hash, ok := c.Recall(key...); ok {
		return string(hash), nil
	}
	hash, err := compute()
	if err == nil {
		c.Remember([]byte(hash), key...)
	}
	return hash, err
}

func (c Cache) hashFolder(ctx context.Context, folder string) (string, error) {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return "", err
	}
	names, err := dirhash.DirFiles(folder, "")
	if err != nil {
		return "", err
	}
	return c.hashOnce(folder, names, func() (string, error) {
		return dirhash.Hash1(names, func(name string) (io.ReadCloser, error) {
			file, err := os.Open(filepath.Join(folder, name))
			return cancellable{ctx, file}, err
		})
	})
}

func (c Cache) hashArchive(ctx context.Context, path string) (string, error) {
	return c.hashOnce(path, []string{""}, func() (string, error) {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		sum := sha256.New()
		_, err = io.Copy(sum, cancellable{ctx, file})
		return archiveHash(hex.EncodeToString(sum.Sum(nil))), err
	})
}

// cancellable stops reading a large file when its context ends.
type cancellable struct {
	ctx context.Context
	io.ReadCloser
}

func (c cancellable) Read(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.ReadCloser.Read(data)
}

// origin is remembered for each folder that was unpacked from a download, by the folder's hash.
type origin struct {
	// Archive is the "zh:" hash of the archive that it came from, if that is known.
	Archive string `json:"archive"`
	// AllArchives has those of every platform, if it came from a registry.
	AllArchives []string `json:"signed"`
}

// open hashes a copy of a provider, unpacking it first if need be.
func (c Cache) open(ctx context.Context, source Source, from place) (found *Package, err error) {
	found = &Package{Source: source, Version: from.version}
	folder := from.path
	if from.packed {
		found.origin.Archive, folder, err = c.unpackOnce(ctx, from.path)
		if err != nil {
			return nil, err
		}
	}
	found.Executable = findExecutable(source, folder)
	if found.Executable == "" {
		return nil, fmt.Errorf("%s holds no program named %s%s", from.path, executablePrefix, source.Type)
	}
	found.Checksum, err = c.hashFolder(ctx, folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s %s: %w", source, from.version, err)
	}
	if record, ok := c.Recall("origin", found.Checksum); ok && !from.packed {
		_ = json.Unmarshal(record, &found.origin) // Recall has checked it, and a copy needs no origin
	}
	return found, nil
}

func (c Cache) unpackOnce(ctx context.Context, archive string) (hash, folder string, err error) {
	hash, err = c.hashArchive(ctx, archive)
	if err != nil {
		return "", "", err
	}
	folder = filepath.Join(string(c), "providers-unpacked", strings.TrimPrefix(hash, "zh:"))
	if _, err := os.Stat(folder); err == nil {
		return hash, folder, nil
	}
	release, err := reserve(ctx, folder)
	if err != nil {
		return "", "", err
	}
	defer release()
	if _, err := os.Stat(folder); err == nil {
		return hash, folder, nil
	}
	return hash, folder, unpack(ctx, archive, folder)
}

// reserve keeps other runs from filling a folder, and makes the names beside it the caller's own.
func reserve(ctx context.Context, folder string) (release func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Hour, fmt.Errorf("another starprov has been filling %s for an hour", folder))
	defer cancel()
	guard := flock.New(folder + ".busy")
	err = os.MkdirAll(filepath.Dir(folder), 0o755)
	if err == nil {
		_, err = guard.TryLockContext(ctx, 50*time.Millisecond)
	}
	switch {
	case err == nil:
		return func() { _ = guard.Unlock() }, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	return nil, hint.With(fmt.Errorf("cannot write to the cache: %w", err), "set STARPROV_CACHE_DIR to a writable folder")
}
