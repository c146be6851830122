package ansiblemod

import (
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/lazyre"
)

// Options holds what a module's documentation says of its arguments, by name.
type Options map[string]*Option

// Option is one argument.
type Option struct {
	// Type is such as "str", "bool" or "list", or empty. Elements is that of a list's items.
	Type       string  `yaml:"type"`
	Elements   string  `yaml:"elements"`
	Required   bool    `yaml:"required"`
	Aliases    words   `yaml:"aliases"`
	Choices    words   `yaml:"choices"`
	Suboptions Options `yaml:"suboptions"`
}

// words is one scalar, a list of them, or the keys of a mapping.
type words []string

// UnmarshalYAML implements [yaml.Unmarshaler].
func (w *words) UnmarshalYAML(node *yaml.Node) error {
	*w = nil
	if node.Kind == yaml.ScalarNode {
		*w = words{node.Value}
	}
	for i, item := range node.Content {
		if node.Kind == yaml.SequenceNode || i%2 == 0 {
			*w = append(*w, item.Value)
		}
	}
	return nil
}

// Find returns the option that has a name or an alias, and its own name. It returns nil if there is none.
func (o Options) Find(given string) (string, *Option) {
	if option := o[given]; option != nil {
		return given, option
	}
	for name, option := range o {
		if option != nil && slices.Contains(option.Aliases, given) {
			return name, option
		}
	}
	return "", nil
}

type documentation struct {
	Options   map[string]yaml.Node `yaml:"options"`
	Fragments words                `yaml:"extends_documentation_fragment"`
}

// readOptions returns nil unless all of the documentation can be read, since a part would refuse good arguments.
func (in *Installation) readOptions(path, source string) Options {
	own, ok := parseDocumentation(stringNamed("DOCUMENTATION", source))
	if !ok {
		own, ok = readSidecar(path)
	}
	if !ok {
		return nil
	}
	var all []documentation
	for _, name := range own.Fragments {
		fragment, ok := parseDocumentation(in.fragment(name))
		if !ok {
			return nil
		}
		all = append(all, fragment)
	}
	options := Options{}
	for _, part := range append(all, own) {
		for name, node := range part.Options {
			if options[name] == nil {
				options[name] = &Option{}
			}
			if node.Decode(options[name]) != nil { // over what a fragment has said
				return nil
			}
		}
	}
	delete(options, "free_form") // it stands for text in a playbook
	return options
}

func parseDocumentation(text string) (doc documentation, ok bool) {
	var node yaml.Node
	if yaml.Unmarshal([]byte(text), &node) != nil || node.Kind == 0 {
		return doc, false
	}
	keepLastKeys(&node)
	err := node.Decode(&doc)
	return doc, err == nil
}

func readSidecar(path string) (documentation, bool) {
	for _, extension := range []string{".yml", ".yaml"} {
		var file struct {
			Documentation *documentation `yaml:"DOCUMENTATION"`
		}
		text, err := os.ReadFile(path + extension)
		if err == nil && yaml.Unmarshal(text, &file) == nil && file.Documentation != nil {
			return *file.Documentation, true
		}
	}
	return documentation{}, false
}

// fragment returns the text of a shared piece of documentation, or "". Its name may end with that of a section.
func (in *Installation) fragment(name string) string {
	if source := in.fragmentSource(name); source != "" {
		return stringNamed("DOCUMENTATION", source)
	}
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		return ""
	}
	return stringNamed(strings.ToUpper(name[dot+1:]), in.fragmentSource(name[:dot]))
}

func (in *Installation) fragmentSource(name string) string {
	for range maxRedirects {
		collection, short := split(name)
		if in.folderOf(collection) == "" {
			return ""
		}
		source, err := os.ReadFile(in.pluginPath(collection, "doc_fragments", short) + ".py")
		if err == nil || collection == builtin {
			return string(source)
		}
		routes, err := in.routingOf(collection)
		if err != nil || routes.Plugins.Fragments[short].Redirect == "" {
			return ""
		}
		name = routes.Plugins.Fragments[short].Redirect
	}
	return ""
}

var (
	longString = lazyre.New(`^[ \t]*=[ \t]*([rRuU]?)("""|''')`)
	unescape   = strings.NewReplacer(`\\`, `\`, "\\\n", "", `\'`, `'`, `\"`, `"`)
)

// stringNamed returns the text in triple quotes that Python code assigns to name, or "".
func stringNamed(name, source string) string {
	for {
		before, after, isFound := strings.Cut(source, name)
		if !isFound || name == "" {
			return ""
		}
		source = after
		opening := longString().FindStringSubmatch(after)
		if opening == nil || strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:]) != "" {
			continue
		}
		text, _, _ := strings.Cut(after[len(opening[0]):], opening[2])
		if strings.EqualFold(opening[1], "r") {
			return text
		}
		return unescape.Replace(text)
	}
}
