package inventory

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// variableFolder is one group_vars or host_vars.
type variableFolder struct {
	at    source.Location
	names []string
	read  map[string][]*layer
	// spelling gives each of names by its lower case.
	spelling map[string]string
}

// layVariables gives each host its variables, in Ansible's order of precedence. The later of folders wins.
func (r *reader) layVariables(folders, defaults []source.Location) error {
	weakest, err := r.defaultLayers(defaults)
	if err != nil {
		return err
	}
	ofGroups, err := r.variableFolders(folders, "group_vars")
	if err != nil {
		return err
	}
	ofHosts, err := r.variableFolders(folders, "host_vars")
	if err != nil {
		return err
	}
	top := []*group{r.inventory.groupByName[all]}
	for _, host := range r.inventory.Hosts {
		layers := slices.Clone(weakest)
		add := func(folder *variableFolder, name string) {
			if err == nil {
				var found []*layer
				found, err = r.layersOf(folder, name)
				layers = append(layers, found...)
			}
		}
		for _, g := range slices.Concat(top, host.groups) {
			layers = append(layers, g.own)
		}
		for _, groups := range [][]*group{top, host.groups} {
			for _, folder := range ofGroups {
				for _, g := range groups {
					add(folder, g.name)
				}
			}
		}
		layers = append(layers, host.own)
		for _, folder := range ofHosts {
			add(folder, host.Name)
		}
		if err != nil {
			return err
		}
		slices.Reverse(layers)
		host.layers = slices.DeleteFunc(layers, (*layer).isEmpty)
	}
	return nil
}

func (r *reader) defaultLayers(defaults []source.Location) (layers []*layer, err error) {
	for _, at := range defaults {
		layers, err = r.appendLayers(layers, at, 0)
		if err != nil {
			return nil, err
		}
	}
	for _, l := range layers {
		l.isDefault = true
	}
	return layers, nil
}

func (r *reader) variableFolders(parents []source.Location, name string) (folders []*variableFolder, err error) {
	for _, parent := range parents {
		folder := &variableFolder{at: below(parent, name), read: map[string][]*layer{}, spelling: map[string]string{}}
		folder.names, err = r.list(folder.at, 0)
		if err != nil {
			return nil, err
		}
		for _, name := range folder.names {
			folder.spelling[strings.ToLower(name)] = name
		}
		if len(folder.names) > 0 {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}

// layersOf reads the variables of one group or host, the weakest first. Of web, web.yml, web.yaml and
// web.json only the first counts, as in Ansible; an age file of such a name follows it.
func (r *reader) layersOf(folder *variableFolder, name string) (layers []*layer, err error) {
	layers, isRead := folder.read[name]
	if isRead {
		return layers, nil
	}
	for _, suffix := range []string{"", encrypted.AgeSuffix} {
		for _, extension := range slices.Concat([]string{""}, yamlExtensions) {
			file := name + extension + suffix
			if _, found := slices.BinarySearch(folder.names, file); !found {
				if err := r.checkSpelling(folder, file, len(name)); err != nil {
					return nil, err
				}
				continue
			}
			layers, err = r.appendLayers(layers, below(folder.at, file), 0)
			if err != nil {
				return nil, err
			}
			break
		}
	}
	folder.read[name] = layers
	return layers, nil
}

// checkSpelling refuses a file that differs from a wanted one only in case. Ansible reads it on macOS,
// and passes it over on Linux. The owner's name takes the first nameLength bytes of wanted.
func (r *reader) checkSpelling(folder *variableFolder, wanted string, nameLength int) error {
	found := folder.spelling[strings.ToLower(wanted)]
	if len(found) != len(wanted) {
		return nil
	}
	owner := found[:nameLength]
	if owner != wanted[:nameLength] && (r.inventory.hostByName[owner] != nil || r.inventory.groupByName[owner] != nil) {
		return nil
	}
	return deferred.Errorf("this would not be read, since upper and lower case count in its name").
		At(runtime.Pos{File: r.files.NameOf(below(folder.at, found))}).Hint("rename it to " + wanted)
}

func (r *reader) appendLayers(layers []*layer, at source.Location, depth int) ([]*layer, error) {
	if !isFolder(at) {
		l, err := r.readLayer(at)
		return append(layers, l), err
	}
	names, err := r.list(at, depth)
	for _, name := range names {
		extension := filepath.Ext(encrypted.PlainName(name))
		if err == nil && (extension == "" || slices.Contains(yamlExtensions, extension) && !isFolder(below(at, name))) {
			layers, err = r.appendLayers(layers, below(at, name), depth+1)
		}
	}
	return layers, err
}

func (r *reader) readLayer(at source.Location) (*layer, error) {
	from, text, problem := r.open(at)
	if problem != nil && r.evaluation.GoOnWithout(&problem.Diagnostic) == nil {
		return &layer{lock: newLock(r.evaluation, &problem.Diagnostic)}, nil
	}
	if problem != nil {
		return nil, problem
	}
	root, err := r.readYAML(from, text)
	if err != nil {
		return nil, err
	}
	l := &layer{}
	return l, eachVariable(root, func(name string, value *node) error {
		l.set(name, value)
		return nil
	})
}
