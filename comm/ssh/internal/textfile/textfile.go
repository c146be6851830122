// Package textfile reads SSH's small text files however an editor saved them, and once each.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/starprov/starprov/internal/text"
)

// MaxSize is the size of the largest file that is read.
const MaxSize = 64 << 20

// Clean turns UTF-8, or UTF-16 with a byte order mark, into UTF-8 with plain line ends.
func Clean(data []byte) (string, error) {
	decoded, err := text.Decode(data)
	return cleaner.Replace(string(decoded)), err
}

// A no-break space comes with text copied from a web page.
var cleaner = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "")

// Cache parses each file once, and again if it changes: a run may itself write keys and host lists.
// The zero Cache is ready, and safe for concurrent use.
type Cache[T any] struct {
	mu    sync.Mutex
	files map[string]parsed[T]
}

type parsed[T any] struct {
	info  fs.FileInfo
	value T
	err   error
}

// Load returns what parse makes of the clean text of the file at path.
func (c *Cache[T]) Load(path string, parse func(path, text string) (T, error)) (T, error) {
	return c.LoadBytes(path, func(path string, data []byte) (none T, _ error) {
		content, err := Clean(data)
		if err != nil {
			return none, cannotRead(path, err)
		}
		return parse(path, content)
	})
}

// LoadBytes is Load for a file that may not be text.
func (c *Cache[T]) LoadBytes(path string, parse func(path string, data []byte) (T, error)) (T, error) {
	var none T
	if path == os.DevNull || path == "/dev/null" {
		return parse(path, nil)
	}
	info, err := os.Stat(path)
	if err != nil {
		return none, cannotRead(path, err)
	}
	if !info.Mode().IsRegular() { // reading a pipe might never end
		return none, cannotRead(path, errors.New("it is not a regular file"))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	file, ok := c.files[path]
	if !ok || !os.SameFile(file.info, info) || file.info.Size() != info.Size() || !file.info.ModTime().Equal(info.ModTime()) {
		data, err := read(path)
		if err != nil {
			return none, cannotRead(path, err)
		}
		file.info = info
		file.value, file.err = parse(path, data)
		if c.files == nil {
			c.files = map[string]parsed[T]{}
		}
		c.files[path] = file
	}
	return file.value, file.err
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	}
	return data, err
}

func cannotRead(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
