package ansiblemod

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// routing is a collection's runtime.yml, which says where its plugins have gone.
type routing struct {
	Plugins struct {
		Modules     map[string]route `yaml:"modules"`
		ModuleUtils map[string]route `yaml:"module_utils"`
		Actions     map[string]route `yaml:"action"`
		Fragments   map[string]route `yaml:"doc_fragments"`
	} `yaml:"plugin_routing"`
}

type route struct {
	Redirect     string `yaml:"redirect"`
	ActionPlugin string `yaml:"action_plugin"`
	Tombstone    *struct {
		Text string `yaml:"warning_text"`
	} `yaml:"tombstone"`
}

// routingOf returns an empty routing for a collection that has none. The caller holds in.mu.
func (in *Installation) routingOf(collection string) (*routing, error) {
	if known := in.routings[collection]; known != nil {
		return known, nil
	}
	folder := in.folderOf(collection)
	if folder == "" {
		return &routing{}, nil
	}
	path := filepath.Join(folder, "meta", "runtime.yml")
	if collection == builtin {
		path = filepath.Join(folder, "config", "ansible_builtin_runtime.yml")
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var document yaml.Node
	read := &routing{}
	err = yaml.Unmarshal(text, &document)
	if err == nil && document.Kind != 0 {
		keepLastKeys(&document)
		err = document.Decode(read)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	in.routings[collection] = read
	return read, nil
}

// keepLastKeys lets a repeated key replace the earlier one, as Python's YAML does.
func keepLastKeys(node *yaml.Node) {
	for _, child := range node.Content {
		keepLastKeys(child)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	var kept []*yaml.Node
	place := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if at, isRepeated := place[key.Value]; isRepeated {
			kept[at+1] = value
		} else {
			place[key.Value] = len(kept)
			kept = append(kept, key, value)
		}
	}
	node.Content = kept
}
