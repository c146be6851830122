package localfs

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/program"
)

// Bounds on one folder that a script only mentions. A larger one is taken to be no step's source.
const (
	maxMentionedFiles = 10_000
	maxMentionedBytes = 256 << 20
)

// quoted matches a string in a script, up to its first placeholder.
var quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["']([^"'\\\n%{*?]+)`) })

// Mentioned lists the files and folders whose relative paths stand in quotes in the scripts, which start
// at dir. A path that is completed later stands for its folder. These are what a late module, or a
// step whose source only apply knows, is likely to use.
func Mentioned(dir string, scripts map[string]program.Source) []string {
	found, tried := map[string]bool{}, map[string]bool{}
	for name, script := range scripts {
		starts := []string{dir, filepath.Dir(filepath.Join(dir, name))}
		for _, match := range quoted().FindAllStringSubmatch(script.Text, -1) {
			for _, start := range starts {
				whole := filepath.Join(start, match[1])
				if tried[whole] {
					continue
				}
				tried[whole] = true
				if path := nearest(dir, whole, strings.Contains(match[1], "/")); path != "" {
					found[path] = true
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), isTooLarge)
}

// nearest returns path if it exists or else, with orFolder, its folder if that does. It returns "" for
// dir itself and the folders around it.
func nearest(dir, path string, orFolder bool) string {
	relative, err := filepath.Rel(dir, path)
	if err != nil || strings.Trim(relative, `./\`) == "" {
		return ""
	}
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if !orFolder {
		return ""
	}
	return nearest(dir, filepath.Dir(path), false)
}

func isTooLarge(root string) bool {
	files, bytes := 0, int64(0)
	err := filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		files++
		bytes += info.Size()
		if files > maxMentionedFiles || bytes > maxMentionedBytes {
			return errors.ErrUnsupported
		}
		return nil
	})
	return err != nil
}
