package modulerun

import (
	"bytes"
	"compress/zlib"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/ansiblemod"
	"github.com/starprov/starprov/runtime/value"
)

//go:embed server.py
var serverCode string

// packed holds the lines that carry files, which all hosts share.
var packed struct {
	sync.Mutex
	cores   map[*ansiblemod.Installation][]comm.SetupLine
	modules map[*ansiblemod.Module][]comm.SetupLine
}

// wireRequest is what server.py reads.
type wireRequest struct {
	Import       string            `json:"import"`
	Arguments    value.Value       `json:"arguments"`
	Env          map[string]string `json:"env"`
	Dir          string            `json:"cwd"`
	OldestPython int               `json:"oldest_python"`
}

func (r Request) call(module *ansiblemod.Module) (comm.Call, error) {
	arguments, err := r.argumentsFor(module)
	if err != nil {
		return comm.Call{}, err
	}
	setup, err := setupFor(module)
	if err != nil {
		return comm.Call{}, err
	}
	wire := wireRequest{Import: module.Import, Arguments: arguments, Env: map[string]string{}, Dir: r.Dir, OldestPython: module.Installation.OldestPython()}
	maps.Copy(wire.Env, r.Env)
	line, err := json.Marshal(wire)
	return comm.Call{Program: program(r.Python), Sudo: r.Sudo, Setup: setup, Request: string(line)}, err
}

// argumentsFor returns the script's arguments, with those that Ansible gives every module.
func (r Request) argumentsFor(module *ansiblemod.Module) (value.Value, error) {
	var fields []value.Field
	texts := map[string]string{}
	for name, v := range r.Arguments.Reveal().Fields() {
		if v.IsNull() {
			continue
		}
		if err := checkSendable(v); err != nil {
			return v, fmt.Errorf("the argument %q %w", name, err)
		}
		if strings.HasPrefix(name, "_ansible_") {
			return v, fmt.Errorf("the argument %q is for starprov to set", name)
		}
		texts[name] = v.AsString()
		if v.Kind() == value.KindBool || v.Kind() == value.KindInt {
			texts[name] = v.String()
		}
		if name == "cmd" && module.Name == "ansible.builtin.command" { // older releases know only this name
			name = "_raw_params"
		}
		fields = append(fields, value.Field{Key: name, Value: v})
	}
	return value.Map(append(fields,
		value.Field{Key: "_ansible_check_mode", Value: value.Bool(r.Check)},
		value.Field{Key: "_ansible_diff", Value: value.Bool(r.Check)},
		value.Field{Key: "_ansible_no_log", Value: value.Bool(true)}, // or it would write its arguments to the host's syslog
		value.Field{Key: "_ansible_module_name", Value: value.String(module.Name)},
		value.Field{Key: "_ansible_version", Value: value.String(module.Installation.Version)},
	)...), module.CheckCall(texts)
}

// checkSendable refuses what JSON would change silently.
func checkSendable(v value.Value) error {
	switch {
	case v.Kind() == value.KindPath:
		return comm.WithHint(errors.New("is the path of a local file, and a module sees only the host's"), "send it with file(...) first, or pass its text from read_file(...)")
	case !utf8.ValidString(v.AsString()):
		return comm.WithHint(errors.New("is not UTF-8 text"), "send such data with file(...)")
	case v.Kind() == value.KindFloat && (math.IsNaN(v.AsFloat()) || math.IsInf(v.AsFloat(), 0)):
		return errors.New("is not a finite number")
	}
	for item := range v.Items() {
		if err := checkSendable(item); err != nil {
			return err
		}
	}
	return nil
}

func setupFor(module *ansiblemod.Module) ([]comm.SetupLine, error) {
	packed.Lock()
	defer packed.Unlock()
	if packed.cores == nil {
		packed.cores = map[*ansiblemod.Installation][]comm.SetupLine{}
		packed.modules = map[*ansiblemod.Module][]comm.SetupLine{}
	}
	if lines := packed.modules[module]; lines != nil {
		return lines, nil
	}
	in := module.Installation
	if packed.cores[in] == nil {
		files, err := in.Core()
		if err != nil {
			return nil, err
		}
		server, _ := json.Marshal(serverCode) // it cannot fail
		packed.cores[in] = []comm.SetupLine{{Key: "server", Text: string(server)}, {Key: "core", Text: pack(files)}}
	}
	lines := slices.Clone(packed.cores[in])
	for _, path := range slices.Sorted(maps.Keys(module.Files)) {
		lines = append(lines, comm.SetupLine{Key: path, Text: pack(map[string]string{path: module.Files[path]})})
	}
	packed.modules[module] = lines
	return lines, nil
}

// pack returns the line that carries files. Nothing in it can fail, since it writes text to memory.
func pack(files map[string]string) string {
	var archive bytes.Buffer
	compressor := zlib.NewWriter(&archive)
	_ = json.NewEncoder(compressor).Encode(files)
	_ = compressor.Close()
	return `{"files":"` + base64.StdEncoding.EncodeToString(archive.Bytes()) + `"}`
}
