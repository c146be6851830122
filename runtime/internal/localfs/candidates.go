package localfs

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime/program"
)

// Bounds on one folder among the candidates. A larger one is taken to be no step's source.
const (
	maxCandidateFiles = 10_000
	maxCandidateBytes = 256 << 20
)

// mayHoldSecrets matches the files that a saved plan has no digest of unless the script names them,
// since a short secret could be guessed from one.
var mayHoldSecrets = []string{".*", "*.env", "*.json", "*.yaml", "*.yml", "*.toml", "*.tfvars"}

// quoted matches a string in a script, up to its first placeholder.
var quoted = lazyre.New(`["']([^"'\\\n%{*?]+)`)

// Candidates lists what a late module, or a step whose source only apply knows, is likely to use: the
// script's folder, and the paths that stand in its quotes or its variables. The sources have no Name.
func Candidates(prog *program.Program) []Source {
	sources := ownFolder(prog.Dir)
	found := map[string]bool{}
	note := func(start, text string) {
		if filepath.IsAbs(text) {
			// Most absolute paths are a host's, and only look like this machine's.
			info, err := os.Stat(text)
			found[filepath.Clean(text)] = err == nil && info.Mode().IsRegular() && info.Size() > 0
			return
		}
		if path := nearest(prog.Dir, filepath.Join(start, text), strings.Contains(text, "/")); path != "" {
			found[path] = true
		}
	}
	for name, script := range prog.Sources {
		for _, match := range quoted().FindAllStringSubmatch(script.Text, -1) {
			note(prog.Dir, match[1])
			note(filepath.Dir(filepath.Join(prog.Dir, name)), match[1])
		}
	}
	for _, variable := range prog.Variables {
		if !variable.Value.HasSecret() {
			note(prog.Dir, variable.Value.AsString())
		}
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if found[path] && !isTooLarge(path, nil) {
			sources = append(sources, Source{Path: path})
		}
	}
	return sources
}

// ownFolder returns the script's folder or, if that is too large, the files at its top.
func ownFolder(dir string) []Source {
	if !isTooLarge(dir, mayHoldSecrets) {
		return []Source{{Path: dir, Exclude: mayHoldSecrets}}
	}
	var files []Source
	entries, _ := os.ReadDir(dir) // what cannot be listed is not bound, and so is refused
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type().IsRegular() && !comm.Excluded(mayHoldSecrets, entry.Name()) && len(files) < maxCandidateFiles && !isTooLarge(path, nil) {
			files = append(files, Source{Path: path})
		}
	}
	return files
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

// isTooLarge reports whether a file or folder is past the bounds, or cannot be listed.
func isTooLarge(root string, exclude []string) bool {
	files, bytes := 0, int64(0)
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case path != root && comm.Excluded(exclude, info.Name()) && info.IsDir():
			return filepath.SkipDir
		}
		files++
		bytes += info.Size()
		if files > maxCandidateFiles || bytes > maxCandidateBytes {
			return errors.ErrUnsupported
		}
		return nil
	})
	return err != nil
}
