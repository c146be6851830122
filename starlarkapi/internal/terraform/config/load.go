package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/source"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/functions"
)

const (
	// maxDepth bounds how deep modules call modules.
	maxDepth = 50
	// maxNesting bounds brackets within brackets, for each of which the parser recurses.
	maxNesting = 1000
)

// Opener finds the folders of modules, and reads their files.
type Opener interface {
	OpenTerraformModule(from source.Location, address, version string) (source.Location, error)
	// FilesIn returns the names of a folder's files, in order.
	FilesIn(dir source.Location) []string
	// ReadScript returns a file's name in positions, and its text.
	ReadScript(at source.Location) (name, text string, err error)
}

// Loader reads modules, each folder once.
type Loader struct {
	Opener Opener
	// Problems lists what is wrong in all that was read.
	Problems []*runtime.Diagnostic
	// Versions holds the constraints on each provider's version, by its source.
	Versions map[string][]string
	// Attributes holds every name that some expression takes as an attribute.
	Attributes map[string]bool

	functions []string
	byFolder  map[string]*Module
	loading   []*Module
}

// NewLoader returns a loader that has read nothing.
func NewLoader(opener Opener) *Loader {
	return &Loader{
		Opener: opener, Versions: map[string][]string{}, Attributes: map[string]bool{"id": true},
		functions: functions.Names(), byFolder: map[string]*Module{},
	}
}

// Load reads the module that a source names in the folder from, and all that it calls. It returns nil if it cannot.
func (l *Loader) Load(from source.Location, address, version string, pos runtime.Pos) *Module {
	dir, err := l.Opener.OpenTerraformModule(from, address, version)
	if err != nil {
		l.fail(pos, err)
		return nil
	}
	m := l.byFolder[dir.Path]
	switch {
	case slices.Contains(l.loading, m):
		l.fail(pos, &runtime.Diagnostic{Summary: "this source is the module itself, or one that calls it", Hint: "a module cannot call itself, even with count = 0"})
		return nil
	case len(l.loading) >= maxDepth:
		l.fail(pos, fmt.Errorf("modules are nested more than %d deep, which is the limit", maxDepth))
		return nil
	case m != nil:
		return m
	}
	d := &decoder{loader: l, module: &Module{Dir: dir, required: map[string]requirement{}}, declaredAt: map[string]hcl.Range{}}
	before := len(l.Problems)
	all := d.readFolder(address, pos)
	if len(l.Problems) > before {
		return nil
	}
	l.byFolder[dir.Path] = d.module
	l.loading = append(l.loading, d.module)
	d.decode(&all)
	l.loading = l.loading[:len(l.loading)-1]
	for _, name := range slices.Sorted(maps.Keys(d.module.required)) {
		l.constrain(d.module.ProviderKey(name).Source, d.module.required[name].version)
	}
	return d.module
}

// fail keeps an error, at pos unless it has a place.
func (l *Loader) fail(pos runtime.Pos, err error) {
	for _, problem := range runtime.Diagnostics(err) {
		if problem.Pos.File == "" {
			problem.Pos = pos
		}
		l.Problems = append(l.Problems, problem)
	}
}

func (l *Loader) constrain(provider, version string) {
	if version != "" && !slices.Contains(l.Versions[provider], version) {
		l.Versions[provider] = append(l.Versions[provider], version)
	}
}

// fileNames lists the files of a folder in order, less hidden ones and what editors leave behind.
func (l *Loader) fileNames(dir source.Location) []string {
	return slices.DeleteFunc(l.Opener.FilesIn(dir), func(name string) bool { return strings.ContainsAny(name[:1], ".#") })
}

// moduleFiles picks a module's files. One for OpenTofu takes the place of Terraform's of the same name.
func moduleFiles(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		native := strings.TrimSuffix(name, ".json")
		stem, isTerraform := strings.CutSuffix(native, ".tf")
		if isTerraform {
			return slices.Contains(names, stem+".tofu"+name[len(native):])
		}
		return !strings.HasSuffix(native, ".tofu")
	})
}

func (d *decoder) readFolder(address string, pos runtime.Pos) (all body) {
	names := moduleFiles(d.loader.fileNames(d.module.Dir))
	if len(names) == 0 {
		d.loader.fail(pos, &runtime.Diagnostic{Summary: "found no .tf file in " + address, Hint: "a folder's path starts at the file that names it"})
	}
	var overrides []*block
	for _, name := range names {
		file := d.readFile(d.module.file(name), "", pos)
		all.attributes = append(all.attributes, file.attributes...)
		if isOverrideFile(name) {
			overrides = append(overrides, file.blocks...)
		} else {
			all.blocks = append(all.blocks, file.blocks...)
		}
	}
	for _, over := range overrides {
		d.override(&all, over)
	}
	return all
}

// file returns where a file of the module's folder is.
func (m *Module) file(name string) source.Location {
	return source.Location{Path: filepath.Join(m.Dir.Path, name), Library: m.Dir.Library}
}

// readFile parses a file. kind is as for [decoder.jsonFile].
func (d *decoder) readFile(at source.Location, kind string, pos runtime.Pos) body {
	name, text, err := d.loader.Opener.ReadScript(at)
	if err != nil {
		d.loader.fail(pos, err)
		return body{}
	}
	if line := lineTooDeep(text); line > 0 {
		d.fail(hcl.Range{Filename: name, Start: hcl.Pos{Line: line}}, "", "this is nested more than %d deep, which is the limit", maxNesting)
		return body{}
	}
	if strings.HasSuffix(at.Path, ".json") {
		return d.jsonFile(name, text, kind)
	}
	file, problems := hclsyntax.ParseConfig([]byte(text), name, hcl.InitialPos)
	if d.report(problems) {
		return body{}
	}
	return nativeBody(file.Body.(*hclsyntax.Body))
}

// lineTooDeep returns the line at which brackets pass the limit, or 0. It counts those in strings too.
func lineTooDeep(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
		if depth > maxNesting {
			return 1 + strings.Count(text[:i], "\n")
		}
	}
	return 0
}

// Given is the value that a file gives a variable.
type Given struct {
	Value cty.Value
	At    hcl.Range
}

// VariableFiles lists the files that Terraform reads unasked in a root module, in the order in which it does.
func (l *Loader) VariableFiles(m *Module) []source.Location {
	var first, then []source.Location
	for _, name := range l.fileNames(m.Dir) {
		if native := strings.TrimSuffix(name, ".json"); native == "terraform.tfvars" {
			first = append(first, m.file(name))
		} else if strings.HasSuffix(native, ".auto.tfvars") {
			then = append(then, m.file(name))
		}
	}
	return slices.Concat(first, then)
}

// Values reads variable files, of which the later win.
func (l *Loader) Values(files []source.Location, pos runtime.Pos) map[string]Given {
	d := &decoder{loader: l}
	values := map[string]Given{}
	for _, at := range files {
		file := d.readFile(at, "values", pos)
		d.refuseRest(&block{kind: filepath.Base(at.Path), body: body{blocks: file.blocks}})
		for _, a := range file.attributes {
			values[a.name] = Given{d.constant(a, cty.DynamicPseudoType), a.at}
		}
	}
	return values
}

// PinnedVersions returns the versions in a root module's .terraform.lock.hcl, by the providers' sources.
func (l *Loader) PinnedVersions(m *Module, pos runtime.Pos) map[string]string {
	const name = ".terraform.lock.hcl"
	if !slices.Contains(l.Opener.FilesIn(m.Dir), name) {
		return nil
	}
	d := &decoder{loader: l, module: m}
	file := d.readFile(d.module.file(name), "", pos)
	versions := map[string]string{}
	for _, b := range file.takeBlocks("provider") {
		if len(b.labels) == 1 {
			versions[NormalSource(b.labels[0])] = d.text(b.find("version"))
		}
	}
	return versions
}
