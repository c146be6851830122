package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/ansibletest"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/starlarkapi"
)

// block is a fenced block of a page.
type block struct {
	line           int
	language, text string
	// notes holds the comments of the form <!-- NAME: TEXT --> on the lines just above it.
	notes map[string]string
}

var (
	fence = regexp.MustCompile("(?m)((?:^<!-- \\w+: .* -->\n)*)^```(\\w*)\n((?s).*?)^```$")
	note  = regexp.MustCompile(`<!-- (\w+): (.*) -->`)
)

func blocksOf(page string) []block {
	var blocks []block
	for _, at := range fence.FindAllStringSubmatchIndex(page, -1) {
		b := block{1 + strings.Count(page[:at[4]], "\n"), page[at[4]:at[5]], page[at[6]:at[7]], map[string]string{}}
		for _, match := range note.FindAllStringSubmatch(page[at[2]:at[3]], -1) {
			b.notes[match[1]] = match[2]
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func pages() []string {
	paths, _ := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	guides, _ := filepath.Glob(filepath.Join(checkout, "docs", "guides", "*.md"))
	return slices.Concat(paths, guides, []string{filepath.Join(checkout, "README.md")})
}

const runsCommands = "<!-- The tests run this page's sh blocks. -->"

// TestDocs takes the blocks of each page in order, in one new folder.
//
// A python block is a whole script: it is saved as main.star and checked. A starlark block is a part,
// and is only parsed. An sh block is run if the page holds runsCommands. A console block is always run, and
// must print what it shows. Notes above a block change that:
//
//	<!-- setup: COMMAND -->   runs a shell command first
//	<!-- file: PATH -->       saves any block as PATH; a python block named *_test.star is run as a test
//	<!-- flags: FLAGS -->     adds flags to the check
//	<!-- run: apply -->       applies the script too
//	<!-- error: TEXT -->      expects the script to fail with TEXT
//	<!-- status: N -->        expects a console block's commands to exit with N
func TestDocs(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	for _, path := range pages() {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			page, dir := readFile(t, path), t.TempDir()
			env, runCommands := append(hermeticEnv(t.TempDir()), "STARPROV_CACHE_DIR="+cache), strings.Contains(page, runsCommands)
			for _, b := range blocksOf(page) {
				// A block builds on those before it, so one that lacks something ends the page.
				env = append(env, b.needs(t, runCommands)...)
				t.Run(fmt.Sprint("line", b.line), func(t *testing.T) { b.try(t, dir, env, runCommands) })
			}
		})
	}
}

var (
	usesProvider = regexp.MustCompile(`provider\("[\w-]+/|(resource|data) "(aws|local|random|tls)_|STARPROV_PLUGIN_DIR`)
	usesAWS      = regexp.MustCompile(`hashicorp/aws|(resource|data) "aws_`)
	usesTool     = regexp.MustCompile(`\$STARPROV_TEST_TOOLS/([\w-]+)`)
	usesProgram  = regexp.MustCompile(`(?m)(?:^|[$;|&] |\$\()(age|age-keygen|curl|git|jq|python3|ssh-keygen) `)
)

// needs skips the test unless it has what the block uses, and returns the settings that lead there.
func (b block) needs(t *testing.T, runCommands bool) (env []string) {
	commands := b.notes["setup"] + "\n"
	if b.language == "console" || b.language == "sh" && runCommands {
		commands += b.text
	}
	for _, match := range usesProgram.FindAllStringSubmatch(commands, -1) {
		need.Program(t, match[1])
	}
	for _, match := range usesTool.FindAllStringSubmatch(commands, -1) {
		need.Tool(t, match[1])
	}
	used := commands
	if b.language == "python" || b.notes["file"] != "" {
		used += b.text
	}
	if usesProvider.MatchString(used) {
		env = append(env, "STARPROV_PLUGIN_DIR="+providertest.RealMirror(t))
	}
	if usesAWS.MatchString(used) {
		need.Sandbox(t)
	}
	if strings.Contains(used, "ansible_module(") {
		env = append(env, "PATH="+os.Getenv("PATH")+string(filepath.ListSeparator)+ansibletest.Bin(t))
	}
	return env
}

func (b block) try(t *testing.T, dir string, env []string, runCommands bool) {
	for name := range b.notes {
		if !slices.Contains([]string{"setup", "file", "flags", "run", "error", "status"}, name) {
			t.Fatalf("unknown note %q", name)
		}
	}
	if command := b.notes["setup"]; command != "" {
		succeed(t, dir, env, "sh", "-ec", command)
	}
	name := cmp.Or(b.notes["file"], "main.star")
	if b.language == "python" || b.notes["file"] != "" {
		writeFile(t, filepath.Join(dir, name), b.text)
	}
	switch {
	case b.language == "python":
		b.tryScript(t, dir, env, name)
	case b.language == "starlark":
		if _, err := starlarkapi.FileOptions().Parse("block", b.text, 0); err != nil {
			t.Error(err)
		}
	case b.language == "console":
		b.trySession(t, dir, env)
	case b.language == "sh" && runCommands && b.notes["file"] == "":
		t.Log(succeed(t, dir, env, "sh", "-exc", b.text))
	}
}

func (b block) tryScript(t *testing.T, dir string, env []string, name string) {
	verb := "check"
	if strings.HasSuffix(name, "_test.star") {
		verb = "test"
	} else if b.notes["run"] == "apply" {
		verb = "apply --yes"
	}
	command := exec.CommandContext(t.Context(), "sh", "-c", fmt.Sprintf("exec starprov %s %s %s", verb, b.notes["flags"], name))
	command.Dir, command.Env = dir, env
	output, err := command.CombinedOutput()
	if want := b.notes["error"]; (err != nil) != (want != "") || !strings.Contains(string(output), want) {
		t.Errorf("starprov %s %s: got the error %v, want %q\n%s", verb, name, err, want, output)
	}
}

// trySession runs each line that starts with "$ ", and compares its output with the lines below it.
func (b block) trySession(t *testing.T, dir string, env []string) {
	parts := regexp.MustCompile(`(?m)^\$ `).Split(b.text, -1)
	if parts[0] != "" {
		t.Fatal(`a console block starts with "$ "`)
	}
	for _, part := range parts[1:] {
		line, shown, _ := strings.Cut(part, "\n")
		command := exec.CommandContext(t.Context(), "sh", "-c", line)
		command.Dir, command.Env = dir, env
		output, err := command.CombinedOutput()
		status := strconv.Itoa(command.ProcessState.ExitCode())
		if want := cmp.Or(b.notes["status"], "0"); status != want {
			t.Fatalf("%s: got the error %v, want the status %s\n%s", line, err, want, output)
		}
		if !outputPattern(shown).Match(output) {
			t.Errorf("%s printed:\n%s\nThe page shows:\n%s", line, output, shown)
		}
	}
}

// outputPattern matches a whole output. "..." stands for any lines if it is alone on its line, and else for a part of that line.
func outputPattern(shown string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.Lines(shown) {
		if line == "...\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`))
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$")
}

func TestLinksInDocs(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	code := regexp.MustCompile("`[^`\n]*`")
	anchors := map[string][]string{}
	anchorsIn := func(path string) []string {
		if anchors[path] == nil {
			anchors[path] = anchorsOf(readFile(t, path))
		}
		return anchors[path]
	}
	for _, page := range pages() {
		prose := code.ReplaceAllString(fence.ReplaceAllString(readFile(t, page), ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(page), match[1])
			} else if match[2] != "" && !slices.Contains(anchorsIn(target), match[2]) {
				t.Errorf("%s links to %s#%s, but there is no such heading", filepath.Base(page), match[1], match[2])
			}
		}
	}
}

// anchorsOf lists the names that GitHub gives to a page's headings.
func anchorsOf(page string) []string {
	var anchors []string
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(fence.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
