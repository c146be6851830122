package inventory

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/shellquote"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// maxFolderDepth ends the walk of folders that link to each other.
const maxFolderDepth = 20

var (
	yamlExtensions = []string{".yml", ".yaml", ".json"}
	// In an inventory's folder, these are no inventories.
	ignoredNames   = []string{"group_vars", "host_vars", "vars_plugins"}
	ignoredEndings = []string{".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg", ".retry"}
)

// reader reads the files of one inventory.
type reader struct {
	inventory   *Inventory
	evaluation  *eval.Evaluation
	files       *source.Files
	keys        *encrypted.Keys
	vaultValues []vaultValue
}

// Read reads the inventory in a file or a folder, with the group_vars and host_vars beside it and
// beside the main script, over the variables in defaults.
// It adds those files to the sources of e, and what they keep secret to its secrets.
func Read(e *eval.Evaluation, at source.Location, defaults []source.Location) (*Inventory, error) {
	r := &reader{inventory: newInventory(), evaluation: e, files: e.Project.Files, keys: encrypted.FromEnvironment()}
	r.inventory.dir = r.files.Dir
	return r.inventory, r.readAll(at, defaults)
}

func (r *reader) readAll(at source.Location, defaults []source.Location) error {
	if err := r.readSource(at, 0); err != nil {
		return err
	}
	if err := r.inventory.settle(); err != nil {
		return err
	}
	if len(r.inventory.Hosts) == 0 {
		return deferred.Errorf("the inventory %s has no hosts", r.files.NameOf(at)).Hint("list a host in it; in a folder, files that end in " + strings.Join(ignoredEndings, " ") + " are not read")
	}
	if err := r.inventory.listMembers(r.evaluation.Engine); err != nil {
		return err
	}
	folders := []source.Location{at}
	if !isFolder(at) {
		folders[0].Path = filepath.Dir(at.Path)
	}
	if folders[0].Path != r.files.Dir {
		folders = append(folders, r.files.Locate("."))
	}
	if err := r.layVariables(folders, defaults); err != nil {
		return err
	}
	return r.openVaultValues()
}

func below(folder source.Location, name string) source.Location {
	return source.Location{Path: filepath.Join(folder.Path, name), Library: folder.Library}
}

func stat(at source.Location) (fs.FileInfo, error) {
	parent := source.Location{Path: filepath.Dir(at.Path), Library: at.Library}
	return fs.Stat(parent.Folder(), filepath.Base(at.Path))
}

func isFolder(at source.Location) bool {
	info, err := stat(at)
	return err == nil && info.IsDir()
}

// list returns the sorted names in a folder, less hidden ones and editors' backups. A saved plan is bound to them.
func (r *reader) list(folder source.Location, depth int) ([]string, error) {
	if depth > maxFolderDepth {
		return nil, deferred.Errorf("%s is more than %d folders deep", r.files.NameOf(folder), maxFolderDepth).Hint("look for a link that leads back to its own folder")
	}
	entries, err := fs.ReadDir(folder.Folder(), ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, r.files.CannotRead(folder, err)
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && !strings.HasSuffix(name, "~") {
			names = append(names, name)
		}
	}
	r.evaluation.Sources["what matches "+r.files.NameOf(below(folder, "*"))] = runtime.Source{SHA256: source.HashText(strings.Join(names, "\x00"))}
	return names, r.evaluation.Engine.Charge(100 * (1 + len(names)))
}

func (r *reader) readSource(at source.Location, depth int) error {
	if !isFolder(at) {
		return r.readFile(at)
	}
	names, err := r.list(at, depth)
	for _, name := range names {
		isIgnored := slices.Contains(ignoredNames, name) || slices.ContainsFunc(ignoredEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
		if err == nil && !isIgnored {
			err = r.readSource(below(at, name), depth+1)
		}
	}
	return err
}

// open returns a file's text, decrypted if need be.
func (r *reader) open(at source.Location) (origin, string, *deferred.Problem) {
	from := origin{name: r.files.NameOf(at), names: &secretNames{evaluation: r.evaluation}}
	data, err := r.files.Read(at, deferred.MaxSize)
	if err != nil {
		return from, "", r.files.CannotRead(at, err)
	}
	if bytes.HasPrefix(data, []byte("\x7fELF")) {
		return from, "", dynamicError(from.name, "a program")
	}
	plain, isSecret, err := r.keys.OpenFile(at.Path, data)
	from.secret = isSecret
	r.evaluation.Sources[from.name] = runtime.Source{SHA256: source.HashText(strings.ReplaceAll(string(data), "\r\n", "\n"))}
	if err != nil {
		return from, "", &deferred.Problem{Diagnostic: *eval.CannotOpen(runtime.Pos{File: from.name}, "this file", err)}
	}
	text, err := source.DecodeText(plain)
	if fault, ok := errors.AsType[*runtime.Diagnostic](err); ok {
		return from, "", deferred.Errorf("%s", fault.Summary).At(runtime.Pos{File: from.name, Line: fault.Pos.Line}).Hint(fault.Hint)
	}
	return from, strings.ReplaceAll(text, "\r", "\n"), nil
}

func dynamicError(name, what string) *deferred.Problem {
	return deferred.Errorf("%s is %s, and an inventory is only read as data", name, what).Hint(convertHint(name))
}

func convertHint(name string) string {
	return "turn it into a file, and name that: ansible-inventory -i " + shellquote.WordIfNeeded(name) + " --list --export --yaml --output hosts.yml"
}

func (r *reader) readFile(at source.Location) error {
	from, text, problem := r.open(at)
	if problem != nil && r.evaluation.GoOnWithout(&problem.Diagnostic) == nil {
		r.evaluation.LacksInput = true
		return deferred.ErrReported
	}
	if problem != nil {
		return problem
	}
	b := builder{inventory: r.inventory, engine: r.evaluation.Engine, path: at.Path}
	extension := filepath.Ext(encrypted.PlainName(at.Path))
	switch {
	case strings.HasPrefix(text, "#!"):
		return dynamicError(from.name, "a program")
	case extension == ".toml":
		return deferred.Errorf("%s is TOML, and an inventory is INI or YAML", from.name).Hint(convertHint(from.name))
	case !isYAML(extension, text):
		return b.readINI(from, text)
	}
	root, err := r.readYAML(from, text)
	switch {
	case err != nil:
		return err
	case root.find(starlark.String("plugin")) >= 0:
		return dynamicError(from.name, "for an inventory plugin")
	case root.find(starlark.String("_meta")) >= 0:
		return deferred.Errorf("%s is what an inventory program prints, not an inventory", from.name).Hint("make it with ansible-inventory --list --export --yaml")
	}
	return groupReader{b}.readGroups(root, nil)
}

// isYAML goes by a file's first line that holds anything, and then by its name.
func isYAML(extension, text string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		first := strings.Fields(line)[0]
		switch {
		case line[0] == ';', isSectionHeading(line):
			return false
		case first == "---", line[0] == '{', strings.HasSuffix(first, ":") && !strings.HasSuffix(first, "::"):
			return true
		}
		return slices.Contains(yamlExtensions, extension) && !strings.Contains(line, "=")
	}
	return false
}

// reserveYAML charges for a text before it is parsed, since nothing can stop the parser.
func (r *reader) reserveYAML(from origin, text string) error {
	pos, entries := runtime.Pos{File: from.name}, 0
	for _, start := range []string{"\n", ",", "[", "- -", "? "} {
		entries += strings.Count(text, start)
	}
	if entries > deferred.MaxItems {
		return deferred.Errorf("this file has more than %d lines and items, which is the limit", deferred.MaxItems).At(pos).Hint("split it into several files in a folder")
	}
	return charge(r.evaluation.Engine, pos, stepsPerVariable*entries+len(text)/8)
}

// readYAML returns a null for a file that holds nothing.
func (r *reader) readYAML(from origin, text string) (*node, error) {
	if err := r.reserveYAML(from, text); err != nil {
		return nil, err
	}
	isJSON := strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
	parse := parseYAML
	if isJSON {
		parse = parseJSON
	}
	root, err := parse(from, text)
	if root == nil || err != nil {
		return &node{constant: starlark.None}, err
	}
	y := &yamlReader{origin: from, engine: r.evaluation.Engine, vaultValues: &r.vaultValues, anchored: map[*yaml.Node]*node{}, isJSON: isJSON}
	return y.read(root, true)
}
