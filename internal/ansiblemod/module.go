package ansiblemod

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/lazyre"
)

const (
	builtin      = "ansible.builtin"
	maxRedirects = 20
)

var moduleName = lazyre.New(`^\w+(\.\w+(\.\w+)+)?$`)

// Module is a module that can run without Ansible's controller, at least with some arguments.
type Module struct {
	Installation *Installation
	// Name is its full name, after any redirects, and Import the name that Python knows it by.
	Name, Import string
	// Files holds its own code and what that imports from collections, by the path under a folder of Python's.
	Files map[string]string
	// Options is nil if it has no documentation that can be read.
	Options Options
	// NoLog holds the names of the arguments that its code keeps out of logs.
	NoLog map[string]bool
	// HasFallbacks says that the host's environment may stand in for an argument that is required.
	HasFallbacks bool
}

// UnknownError says that a collection has no such module.
type UnknownError struct {
	Collection, Name string
	// Known lists the modules that it has.
	Known []string
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("the collection %s has no module %s", e.Collection, e.Name)
}

// Lookup returns a module of the installation that [Find] gives. A short name is one of ansible.builtin.
func Lookup(ctx context.Context, name string) (*Module, error) {
	if !moduleName().MatchString(name) {
		return nil, hint.With(fmt.Errorf("%q is not the name of a module", name), `write it as in "lineinfile" or "community.general.ini_file"`)
	}
	in, err := Find(ctx)
	if err != nil {
		return nil, err
	}
	return in.module(name)
}

func (in *Installation) module(name string) (*Module, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if known := in.modules[name]; known != nil {
		return known, nil
	}
	collection, short, err := in.resolve(name)
	if err != nil {
		return nil, err
	}
	m, err := in.load(collection, short)
	if err == nil {
		in.modules[name] = m
	}
	return m, err
}

// split takes a plugin's name apart into its collection and the rest.
func split(name string) (collection, short string) {
	parts := strings.SplitN(name, ".", 3)
	if len(parts) < 3 {
		return builtin, name
	}
	collection = parts[0] + "." + parts[1]
	if collection == "ansible.legacy" {
		collection = builtin
	}
	return collection, parts[2]
}

// pluginPath returns the path of a plugin's file, less its extension.
func (in *Installation) pluginPath(collection, kind, short string) string {
	if collection != builtin || kind != "modules" {
		kind = filepath.Join("plugins", kind)
	}
	return filepath.Join(in.folderOf(collection), kind, filepath.Join(strings.Split(short, ".")...))
}

// resolve follows redirects to a module that has a file.
func (in *Installation) resolve(asked string) (collection, short string, err error) {
	name := asked
	for range maxRedirects {
		collection, short = split(name)
		if in.folderOf(collection) == "" {
			return "", "", hint.With(fmt.Errorf("%s needs the collection %s, which is not installed", asked, collection),
				"run `ansible-galaxy collection install "+collection+"`, or name its folder in ANSIBLE_COLLECTIONS_PATH")
		}
		path := in.pluginPath(collection, "modules", short)
		if collection == builtin && isFile(path+".py") { // its table of redirects is long
			return collection, short, nil
		}
		routes, err := in.routingOf(collection)
		if err != nil {
			return "", "", err
		}
		switch route := routes.Plugins.Modules[short]; {
		case route.Tombstone != nil:
			return "", "", hint.With(fmt.Errorf("the module %s.%s has been removed", collection, short), route.Tombstone.Text)
		case route.Redirect != "":
			name = route.Redirect
		case isFile(path + ".ps1"):
			return "", "", hint.With(fmt.Errorf("%s is a module for Windows, and only those in Python can run", asked), "use remote_exec(...), or @std//windows.star")
		case route.ActionPlugin != "" || routes.Plugins.Actions[short].Redirect != "" || isFile(in.pluginPath(collection, "action", short)+".py"):
			return collection, short, refuseAction(collection + "." + short)
		case isFile(path + ".py"):
			return collection, short, nil
		default:
			return "", "", in.unknown(collection, short)
		}
	}
	return "", "", fmt.Errorf("the redirects of the module %s go round in a circle", asked)
}

func (in *Installation) unknown(collection, short string) error {
	unknown := &UnknownError{Collection: collection, Name: short}
	entries, _ := os.ReadDir(in.pluginPath(collection, "modules", "")) // they only make a hint
	for _, entry := range entries {
		if name, isModule := strings.CutSuffix(entry.Name(), ".py"); isModule {
			unknown.Known = append(unknown.Known, name)
		}
	}
	return unknown
}

// noLogOption finds an entry of an argument_spec that has no_log=True.
var noLogOption = lazyre.New(`(\w+)['"]?\]?\s*[=:]\s*(?:dict\(|\{)(?:[^(){}]|\([^()=]*\))*?no_log['"]?\s*[=:]\s*True`)

func (in *Installation) load(collection, short string) (*Module, error) {
	m := &Module{Installation: in, Name: collection + "." + short, Files: map[string]string{}, NoLog: map[string]bool{"url_password": true}}
	path := in.pluginPath(collection, "modules", short)
	code, err := os.ReadFile(path + ".py")
	if err != nil {
		return nil, err
	}
	source := string(code)
	m.Import = "ansible_collections." + collection + ".plugins.modules." + short
	if collection == builtin {
		m.Import = "ansible.modules." + short
	}
	if err := checkHasCode(m.Name, source); err != nil {
		return nil, err
	}
	if err := in.addFile(m.Files, pathOf(m.Import)+".py", source); err != nil {
		return nil, err
	}
	m.Options = in.readOptions(path, source)
	for _, text := range m.Files {
		m.HasFallbacks = m.HasFallbacks || strings.Contains(text, "env_fallback")
		if strings.Contains(text, "no_log") {
			for _, match := range noLogOption().FindAllStringSubmatch(text, -1) {
				m.NoLog[match[1]] = true
			}
		}
	}
	return m, nil
}

// OnlyLooks reports whether Ansible's naming rules, or its being one of a few builtin ones, say that it changes nothing.
func OnlyLooks(name string) bool {
	collection, short := split(name)
	switch short {
	case "stat", "slurp", "find", "getent", "setup", "ping", "wait_for":
		return collection == builtin
	}
	return strings.HasSuffix(short, "_info") || strings.HasSuffix(short, "_facts")
}
