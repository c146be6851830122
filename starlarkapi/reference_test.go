package starlarkapi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/ansibletest"
	"github.com/starprov/starprov/starlarkapi"
)

const referenceIntroduction = `# Reference

<!-- Generated from the builtins' descriptions: STARPROV_TEST_UPDATE=1 go test ./starlarkapi -run TestReference -->

These are the builtins beside [Starlark's own](https://github.com/google/starlark-go/blob/master/doc/spec.md).
` + "`starprov doc NAME`" + ` prints the same text, and [the language](language.md) explains how they work together.
Parameters before ` + "`/`" + ` are given by position, and those after ` + "`*`" + ` by name. ` + "`None`" + ` leaves an argument out.

| Group | Builtins |
|---|---|
`

func referencePage() string {
	var index, body strings.Builder
	group := ""
	for _, builtin := range starlarkapi.Builtins() {
		separator := ", "
		if builtin.Group != group {
			if separator = "| " + builtin.Group + " | "; group != "" {
				index.WriteString(" |\n")
			}
			group = builtin.Group
			fmt.Fprintf(&body, "\n## %s\n", group)
		}
		fmt.Fprintf(&index, "%s[%s](#%s)", separator, builtin.Name, strings.ReplaceAll(builtin.Name, ".", ""))
		fmt.Fprintf(&body, "\n### %s\n\n%s", builtin.Name, builtin.Markdown())
	}
	return referenceIntroduction + index.String() + " |\n" + body.String()
}

func TestReference(t *testing.T) {
	const page = "../docs/reference.md"
	if os.Getenv("STARPROV_TEST_UPDATE") != "" {
		if err := os.WriteFile(page, []byte(referencePage()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(page); err != nil || string(written) != referencePage() {
		t.Errorf("docs/reference.md is out of date (%v): run STARPROV_TEST_UPDATE=1 go test ./starlarkapi -run TestReference", err)
	}
}

func TestEachBuiltinIsDescribedAndItsExampleRuns(t *testing.T) {
	dir := t.TempDir()
	for _, builtin := range starlarkapi.Builtins() {
		script := filepath.Join(dir, "main.star")
		if builtin.TestOnly {
			script = filepath.Join(dir, "main_test.star")
		}
		overlay := map[string][]byte{
			script:                                   []byte(builtin.Example),
			filepath.Join(dir, "main.tf"):            []byte(`resource "terraform_data" "build" {}`),
			filepath.Join(dir, "network", "main.tf"): []byte("variable cidr {}\noutput subnets { value = [] }"),
			filepath.Join(dir, "motd.tmpl"):          []byte("{{.owner}}"),
			filepath.Join(dir, "app.conf.j2"):        []byte("{{ port }}"),
			filepath.Join(dir, "hosts.ini"):          []byte("[web]\nweb[1:2]\n"),
		}
		t.Run(builtin.Name, func(t *testing.T) {
			if strings.Contains(builtin.Example, "ansible_module(") {
				t.Setenv("PATH", ansibletest.Bin(t))
			}
			if _, err := starlarkapi.Evaluate(t.Context(), script, starlarkapi.Options{Overlay: overlay}); err != nil {
				t.Error(err)
			}
		})
		if builtin.Example == "" || builtin.Doc == "" {
			t.Errorf("%s lacks a description or an example", builtin.Name)
		}
		for _, param := range builtin.Params {
			if param.Doc == "" {
				t.Errorf("%s: %s is not described", builtin.Name, param.Name)
			}
		}
	}
}
