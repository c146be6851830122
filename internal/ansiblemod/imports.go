package ansiblemod

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/internal/lazyre"
)

// importStatement also matches inside strings, which at worst sends a file too many.
var (
	importStatement = lazyre.New(`(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+(?:\\\n\s*)?)?import\b[ \t]*(\((?:[^)#]|#.*)*\)|(?:\\\n|[^\n#])+)`)
	dottedName      = lazyre.New(`#.*|[\w.]+`)
)

func pathOf(dotted string) string { return strings.ReplaceAll(dotted, ".", "/") }

// Core returns what every module may import: all of ansible.module_utils, by the path under a folder of Python's.
func (in *Installation) Core() (map[string]string, error) {
	files := map[string]string{}
	tree := os.DirFS(in.root)
	err := fs.WalkDir(tree, "module_utils", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".py") {
			return err
		}
		text, err := fs.ReadFile(tree, path)
		files["ansible/"+path] = string(text)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", in.root, err)
	}
	// The package's own file would import the controller.
	files["ansible/__init__.py"] = fmt.Sprintf("__version__ = %q\n", in.Version)
	return files, nil
}

// importsOf returns the names that the file at path may import. Some name a function or a class.
func importsOf(path, source string) []string {
	var names []string
	for _, statement := range importStatement().FindAllStringSubmatch(source, -1) {
		from := statement[1]
		if rest := strings.TrimLeft(from, "."); rest != from {
			folders := strings.Split(path, "/")
			folders = folders[:max(0, len(folders)-(len(from)-len(rest)))]
			from = strings.Trim(strings.Join(folders, ".")+"."+rest, ".")
		}
		if from != "" {
			names = append(names, from)
			from += "."
		}
		for _, name := range dottedName().FindAllString(statement[2], -1) {
			if name[0] != '#' {
				names = append(names, from+name)
			}
		}
	}
	return names
}

// addFile adds a file, and all that it imports from collections.
func (in *Installation) addFile(files map[string]string, path, source string) error {
	files[path] = source
	for _, name := range importsOf(path, source) {
		if err := in.addImport(files, name); err != nil {
			return err
		}
	}
	return nil
}

// addImport adds the file of a name and those of its packages, as far as they exist. Python reports what is missing.
func (in *Installation) addImport(files map[string]string, name string) error {
	parts := strings.Split(name, ".")
	if len(parts) < 6 || parts[0] != "ansible_collections" || parts[3] != "plugins" || parts[4] != "module_utils" {
		return nil
	}
	collection := parts[1] + "." + parts[2]
	if in.folderOf(collection) == "" {
		return nil
	}
	routes, err := in.routingOf(collection)
	for end := 5; end <= len(parts) && err == nil; end++ {
		path := strings.Join(parts[:end], "/")
		if target := routes.Plugins.ModuleUtils[strings.Join(parts[5:end], ".")].Redirect; target != "" {
			return in.addRedirect(files, path+".py", target, parts[end:])
		}
		local := filepath.Join(in.folderOf(collection), filepath.Join(parts[3:end]...))
		for _, suffix := range []string{"/__init__.py", ".py"} {
			if _, isAdded := files[path+suffix]; !isAdded && err == nil && isFile(local+suffix) {
				var code []byte
				code, err = os.ReadFile(local + suffix)
				if err == nil {
					err = in.addFile(files, path+suffix, string(code))
				}
			}
		}
	}
	return err
}

// addRedirect adds a file that stands in for a utility that has moved to target. rest names what is imported from it.
func (in *Installation) addRedirect(files map[string]string, path, target string, rest []string) error {
	if !moduleName().MatchString(target) {
		return fmt.Errorf("%s is redirected to %q, which is no name", path, target)
	}
	if !strings.HasPrefix(target, "ansible_collections.") {
		collection, short := split(target)
		target = "ansible_collections." + collection + ".plugins.module_utils." + short
	}
	if _, isAdded := files[path]; isAdded {
		return nil
	}
	files[path] = fmt.Sprintf("import importlib, sys\nsys.modules[__name__] = importlib.import_module(%q)\n", target)
	return in.addImport(files, strings.Join(append([]string{target}, rest...), "."))
}
