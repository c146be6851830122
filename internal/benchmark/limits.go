//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// refusal is input that goes past one limit.
type refusal struct {
	name  string
	limit int
	// files returns the input with n of what is limited.
	files func(n int) map[string]string
	// says is a part of the error, for input that is just past the limit.
	says string
}

// limitsWork has starprov refuse input of times each limit, and one more.
func limitsWork(dir string, times int) (*work, error) {
	var phases []phase
	for i, r := range refusals {
		folder := fmt.Sprint("limit", i)
		if err := os.Mkdir(filepath.Join(dir, folder), 0o755); err != nil {
			return nil, err
		}
		files := r.files(r.limit*times + 1)
		flags := ""
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(dir, folder, name), []byte(text), 0o644); err != nil {
				return nil, err
			}
			if strings.HasPrefix(name, "vars.") {
				flags = " --var-file " + name
			}
		}
		// Far past one limit, input may meet another first.
		p := phase{name: r.name, command: fmt.Sprintf("cd ../%s; starprov check%s; test $? = 1", folder, flags)}
		if times == 1 {
			p.check = says(r.says)
		}
		phases = append(phases, p)
	}
	return alone("", phases...), nil
}

// text makes the content of a file that has n of something.
type text func(n int) string

// counted puts the number itself in the place of each N.
func counted(form string) text {
	return func(n int) string { return strings.ReplaceAll(form, "N", fmt.Sprint(n)) }
}

func repeated(start, part, end string) text {
	return func(n int) string { return start + strings.Repeat(part, n) + end }
}

func nested(start, opening, middle, closing, end string) text {
	return func(n int) string {
		return start + strings.Repeat(opening, n) + middle + strings.Repeat(closing, n) + end
	}
}

// chained writes form n times, with the number of the turn for THIS and the next for NEXT.
func chained(start, form, end string) text {
	return func(n int) string {
		var all strings.Builder
		for i := range n {
			all.WriteString(strings.ReplaceAll(strings.ReplaceAll(form, "THIS", fmt.Sprint(i)), "NEXT", fmt.Sprint(i+1)))
		}
		return start + all.String() + counted(end)(n)
	}
}

func (t text) asScript(n int) map[string]string { return map[string]string{"main.star": t(n)} }

func script(form string) func(int) map[string]string { return counted(form).asScript }

// as makes the text a file that the script reads.
func (t text) as(name, script string) func(int) map[string]string {
	return func(n int) map[string]string { return map[string]string{"main.star": script, name: t(n)} }
}

func (t text) asJinja(n int) map[string]string    { return t.as("t.j2", `jinja("t.j2")`)(n) }
func (t text) asTemplate(n int) map[string]string { return t.as("t.tmpl", `template("t.tmpl")`)(n) }
func (t text) asModule(n int) map[string]string {
	return t.as("main.tf", `terraform_module("", ".")`)(n)
}

func (t text) asInventory(name string) func(int) map[string]string {
	return t.as(name, fmt.Sprintf(`print([host.vars["v0"] for host in inventory(%q).hosts])`, name))
}

func (t text) asVariables(name string) func(int) map[string]string { return t.as(name, `var("a")`) }

func loads(n int) map[string]string {
	files := map[string]string{"main.star": `load("0.star", "x")`, fmt.Sprint(n, ".star"): "x = 1"}
	for i := range n {
		files[fmt.Sprint(i, ".star")] = fmt.Sprintf("load(\"%d.star\", y = \"x\")\nx = y\n", i+1)
	}
	return files
}
