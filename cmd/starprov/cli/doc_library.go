package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/cmd/starprov/internal/libdoc"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi"
	"github.com/starprov/starprov/starlarkapi/std"
)

type stdFunction struct{ name, doc, help string }

// stdFunctions lists what scripts may load from @std.
func stdFunctions() (functions []stdFunction) {
	names, _ := fs.Glob(std.Files, "*.star") // embedded files can always be read, and the tests parse them
	for _, name := range names {
		content, _ := fs.ReadFile(std.Files, name)
		file, _ := libdoc.Read(name, content)
		for _, entry := range file.Entries {
			functions = append(functions, stdFunction{entry.Name, entry.Doc, helpOf("@std//"+name, entry)})
		}
	}
	return functions
}

func helpOf(module string, entry libdoc.Entry) string {
	return strings.TrimSpace(fmt.Sprintf("load(%q, %q)\n\n%s\n\n%s", module, entry.Name, entry.Signature, entry.Doc))
}

// isModule reports whether name is written as the first argument of a load is.
func isModule(name string) bool {
	return strings.HasSuffix(name, scriptSuffix) || isLibraryModule(name)
}

func isLibraryModule(name string) bool {
	return strings.HasPrefix(name, "git::") || strings.HasPrefix(name, "@")
}

// describeModule prints a file's documentation, or with a name that of one thing in it. script says whose lock file pins git libraries.
func describeModule(ctx context.Context, env *environment, script, module string, names []string) error {
	shownName, content, err := readModule(ctx, script, module)
	if err != nil {
		return err
	}
	file, err := libdoc.Read(shownName, content)
	if err != nil {
		return err
	}
	sections := []string{strings.TrimSpace(shownName + "\n\n" + file.Doc)}
	var known []string
	for _, entry := range file.Entries {
		if len(names) > 0 && entry.Name == names[0] {
			return env.printf("%s\n", terminal.EscapeLines(helpOf(shownName, entry)))
		}
		known = append(known, entry.Name)
		sections = append(sections, strings.TrimSpace(entry.Signature+"\n"+indented(entry.Doc)))
	}
	if len(names) > 0 {
		return unknownName("name", names[0], known, "starprov doc "+shownName)
	}
	return env.printf("%s\n", terminal.EscapeLines(strings.Join(sections, "\n\n")))
}

func indented(text string) string {
	var all strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			all.WriteString("    ")
		}
		all.WriteString(line)
	}
	return all.String()
}

// readModule returns a name that holds no credentials. It pins nothing.
func readModule(ctx context.Context, script, module string) (shownName string, content []byte, err error) {
	folder := os.DirFS(filepath.Dir(module))
	name := filepath.Base(module)
	shownName = module
	if isLibraryModule(module) {
		var library *starlarkapi.Library
		library, name, err = starlarkapi.Libraries(lockfile.Open(filepath.Dir(script), lockfile.Frozen)).OpenLibrary(ctx, module)
		if err != nil {
			return "", nil, err
		}
		shownName = library.Name + "//" + name
		folder = library.Files
		if folder == nil {
			folder = os.DirFS(library.Dir)
		}
	}
	info, err := fs.Stat(folder, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", nil, &runtime.Diagnostic{Summary: "there is no file " + shownName, Hint: "give its path from here, or write it as in a load"}
	}
	content, err = fs.ReadFile(folder, name)
	if err != nil {
		return "", nil, fileError("read", shownName, err)
	}
	return shownName, content, nil
}
