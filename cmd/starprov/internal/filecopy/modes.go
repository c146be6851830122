package filecopy

import (
	"context"
	"io/fs"
	"os"
	"path"

	"github.com/starprov/starprov/comm"
)

// localMode is never more open to others than the original, and has no special bits.
func localMode(there comm.Answer) uint32 {
	if there.Type == fs.ModeDir {
		return there.Mode&0o755 | 0o700
	}
	return there.Mode&0o755 | privateMode
}

// copyModes gives what a folder's download has made the modes of the originals. It asks once for each level.
func (c *Copier) copyModes(ctx context.Context, download comm.Download, withTop bool) error {
	root, err := os.OpenRoot(download.Destination)
	if err != nil {
		return err
	}
	defer root.Close()
	for level := []string{"."}; len(level) > 0; {
		questions := make([]comm.Question, len(level))
		for i, name := range level {
			questions[i] = comm.Question{Path: download.Source + "/" + name, List: true}
		}
		answers, err := c.ask(ctx, questions...)
		if err != nil {
			return err
		}
		var next []string
		for i, name := range level {
			there := answers[i]
			here, err := root.Lstat(name)
			if err != nil || !there.Exists || here.Mode().Type() != there.Type || there.Type == fs.ModeSymlink {
				continue // it was not copied, or has changed since
			}
			for _, child := range there.Names {
				next = append(next, path.Join(name, child))
			}
			if name == "." && !withTop {
				continue
			}
			if err := root.Chmod(name, fs.FileMode(localMode(there))); err != nil {
				return err
			}
		}
		level = next
	}
	return nil
}
