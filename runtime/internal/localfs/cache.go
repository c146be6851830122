// Package localfs lists and hashes the local files that steps and triggers read, and keeps a run from
// using one that has changed behind its plan's back.
package localfs

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/starprov/starprov/comm"
)

// Tree is a file or a folder, as it was when it was listed.
type Tree struct {
	Entries []comm.Entry
	// Digest covers names, kinds, run bits and content, and not where the tree is.
	Digest [sha256.Size]byte
}

// NewTree returns the tree of entries.
func NewTree(entries []comm.Entry) *Tree {
	hash := sha256.New()
	for _, entry := range entries {
		line := binary.BigEndian.AppendUint32([]byte(entry.Path+"\x00"+entry.Target+"\x00"), uint32(entry.Mode))
		hash.Write(append(line, entry.SHA256[:]...))
	}
	return &Tree{entries, [sha256.Size]byte(hash.Sum(nil))}
}

// Cache remembers hashes for one run. The zero Cache is ready, and may be used concurrently.
type Cache struct {
	epoch  atomic.Int64
	flight singleflight.Group
	mu     sync.Mutex
	hashes map[string]hashed
	trees  map[string]*Tree
}

type hashed struct {
	sum   comm.Sums
	info  fs.FileInfo
	epoch int64
	// changed is the file's change time, or zero if that is too recent to prove anything.
	changed time.Time
}

// settleTime is how old a change time must be before any further write is sure to move it.
const settleTime = 2 * time.Second

// Touched notes that local files may have been written.
func (c *Cache) Touched() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch.Add(1)
	c.trees = nil
}

// Recent is like Scan, but may return what an earlier call found if nothing was Touched since.
func (c *Cache) Recent(ctx context.Context, root string, exclude []string) (*Tree, error) {
	key := root + "\x00" + strings.Join(exclude, "\x00")
	c.mu.Lock()
	tree, epoch := c.trees[key], c.epoch.Load()
	c.mu.Unlock()
	if tree != nil {
		return tree, nil
	}
	tree, err := c.Scan(ctx, root, exclude)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && epoch == c.epoch.Load() {
		if c.trees == nil {
			c.trees = map[string]*Tree{}
		}
		c.trees[key] = tree
	}
	return tree, err
}

// Scan lists root as it is now. It reads only the files that may have changed since it last did.
func (c *Cache) Scan(ctx context.Context, root string, exclude []string) (*Tree, error) {
	entries, err := comm.Scan(ctx, root, exclude, c.hash)
	if err != nil {
		return nil, err
	}
	return NewTree(entries), nil
}

func (c *Cache) hash(ctx context.Context, name string, info fs.FileInfo) (comm.Sums, error) {
	epoch := c.epoch.Load()
	for {
		if sum, ok := c.lookup(name, info, epoch); ok {
			return sum, nil
		}
		// Many hosts ask for one large file at once. One reads it, and the others look again.
		var own *hashed
		_, err, _ := c.flight.Do(name, func() (_ any, err error) {
			own, err = c.read(ctx, name, info)
			return nil, err
		})
		if err != nil {
			return comm.Sums{}, err
		} else if own != nil {
			return own.sum, nil
		}
	}
}

func (c *Cache) lookup(name string, info fs.FileInfo, epoch int64) (comm.Sums, bool) {
	c.mu.Lock()
	known, ok := c.hashes[name]
	c.mu.Unlock()
	if !ok || !os.SameFile(known.info, info) || known.info.Size() != info.Size() || !known.info.ModTime().Equal(info.ModTime()) {
		return known.sum, false
	}
	// A build may keep a file's size and time, so after one only the change time is proof.
	return known.sum, known.epoch >= epoch || !known.changed.IsZero() && known.changed.Equal(changeTime(name))
}

func (c *Cache) read(ctx context.Context, name string, info fs.FileInfo) (*hashed, error) {
	result := hashed{info: info, epoch: c.epoch.Load()}
	if changed := changeTime(name); time.Since(changed) > settleTime {
		result.changed = changed
	}
	var err error
	result.sum, err = comm.HashFile(ctx, name, info)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hashes == nil {
		c.hashes = map[string]hashed{}
	}
	c.hashes[name] = result
	return &result, nil
}
