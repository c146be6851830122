// Package ansiblemod finds modules in the user's own installation of Ansible: their code, the files that
// they import, and their documentation. It reads those files, and runs none of them.
package ansiblemod

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/lazyre"
)

// A module is started through names that are private to Ansible, so only these releases 2.N of ansible-core are taken.
const oldestMinor, newestMinor = 14, 20

const (
	installHint = "install it on this machine, as with `apt install ansible` or `pipx install --include-deps ansible`; hosts need only Python"
	askLimit    = time.Minute
	// whereScript prints the folder of the package, without importing it, and then Python's search path.
	whereScript = `import sys
sys.path[:] = [p for p in sys.path if p]
import importlib.util, json
print(json.dumps([importlib.util.find_spec("ansible").submodule_search_locations[0]] + sys.path))`
)

// Installation is one ansible-core with its collections. Its methods may be called concurrently.
type Installation struct {
	// Version is that of ansible-core, such as "2.20.3".
	Version string
	minor   int
	// root is the folder of the Python package, and searched lists those that may hold ansible_collections.
	root     string
	searched []string

	mu       sync.Mutex
	modules  map[string]*Module
	routings map[string]*routing
}

// found holds the installations by the environment that led to them. A failure is not kept, so an editor sees it mended.
var found struct {
	sync.Mutex
	by map[[3]string]*Installation
}

// Find returns the installation that `ansible` on PATH belongs to.
func Find(ctx context.Context) (*Installation, error) {
	key := [3]string{os.Getenv("PATH"), os.Getenv("PYTHONPATH"), os.Getenv("ANSIBLE_COLLECTIONS_PATH")}
	found.Lock()
	defer found.Unlock()
	if known := found.by[key]; known != nil {
		return known, nil
	}
	command, err := exec.LookPath("ansible")
	if err != nil {
		return nil, hint.With(errors.New("there is no `ansible` on PATH, whose installation has the modules"), installHint)
	}
	folders, err := askPython(ctx, command)
	if err != nil {
		return nil, err
	}
	in, err := open(folders[0], append(collectionPaths(), folders[1:]...))
	if err == nil {
		found.by = map[[3]string]*Installation{key: in}
	}
	return in, err
}

func askPython(ctx context.Context, command string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	python := pythonOf(command)
	ask := exec.CommandContext(ctx, python[0], append(python[1:], "-c", whereScript)...)
	ask.WaitDelay = time.Second
	output, err := ask.Output()
	var folders []string
	if err != nil || json.Unmarshal(output, &folders) != nil || len(folders) == 0 {
		return nil, hint.With(fmt.Errorf("cannot find the modules of %s: %s does not run, or has no package ansible", command, strings.Join(python, " ")),
			"if that is a wrapper, put the bin folder of the installation itself first on PATH")
	}
	return folders, nil
}

// pythonOf returns the interpreter of a command's #! line. A shim or a launcher has its Python beside it.
func pythonOf(command string) []string {
	if file, err := os.Open(command); err == nil {
		defer file.Close()
		first, _, _ := bufio.NewReader(file).ReadLine()
		if line, isScript := strings.CutPrefix(string(first), "#!"); isScript && strings.Contains(line, "python") {
			return strings.Fields(line)
		}
	}
	if target, err := filepath.EvalSymlinks(command); err == nil {
		command = target
	}
	return []string{filepath.Join(filepath.Dir(command), "python3")}
}

func collectionPaths() []string {
	paths := filepath.SplitList(os.Getenv("ANSIBLE_COLLECTIONS_PATH"))
	if len(paths) == 0 {
		paths = []string{"~/.ansible/collections", "/usr/share/ansible/collections"}
	}
	here, _ := os.Getwd() // without it, a relative path stays one
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(fsutil.Resolve(here, path), string(filepath.Separator)+"ansible_collections")
	}
	return paths
}

var versionLine = lazyre.New(`(?m)^__version__ = ['"]((\d+)\.(\d+)[^'"]*)['"]`)

func open(root string, searched []string) (*Installation, error) {
	release, err := os.ReadFile(filepath.Join(root, "release.py"))
	match := versionLine().FindStringSubmatch(string(release))
	if err != nil || match == nil {
		return nil, hint.With(fmt.Errorf("%s is not a whole ansible-core: it names no version", root), installHint)
	}
	minor, _ := strconv.Atoi(match[3])
	if match[2] != "2" || minor < oldestMinor || minor > newestMinor {
		return nil, hint.With(fmt.Errorf("ansible-core %s, in %s, is not known to work; 2.%d to 2.%d are", match[1], root, oldestMinor, newestMinor),
			fmt.Sprintf("put one of those first on PATH, as from `pipx install 'ansible-core==2.%d.*'`", newestMinor))
	}
	return &Installation{Version: match[1], minor: minor, root: root, searched: searched, modules: map[string]*Module{}, routings: map[string]*routing{}}, nil
}

// OldestPython returns the N of the oldest Python 3.N that its modules run on.
func (in *Installation) OldestPython() int {
	switch {
	case in.minor >= 20:
		return 9
	case in.minor >= 18:
		return 8
	case in.minor == 17:
		return 7
	}
	return 6
}

// folderOf returns where a collection keeps its plugins and its meta folder, or "" if it is not installed.
func (in *Installation) folderOf(collection string) string {
	if collection == builtin {
		return in.root
	}
	for _, searched := range in.searched {
		folder := filepath.Join(searched, "ansible_collections", strings.Replace(collection, ".", string(filepath.Separator), 1))
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			return folder
		}
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
