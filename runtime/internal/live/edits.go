package live

import (
	"context"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/problem"
)

// edit is a path, or a glob, that a command is seen to write.
type edit struct {
	path                      string
	onlyAttributes, isRemoval bool
}

// excuseEdits keeps a file that a step writes and a plain command then edits from being drift for ever.
func (s *stepRun) excuseEdits(ctx context.Context, command comm.Command) {
	m := s.play.machine(s.login.machine)
	if !s.play.isIdeal || !m.view.IsChanged() || s.at.isCause {
		return
	}
	for _, e := range editsOf(command) {
		s.excuse(ctx, command.Sudo, "command", e)
	}
}

// excuse leaves an edited path out of drift. by says what edits it.
func (s *stepRun) excuse(ctx context.Context, sudo, by string, e edit) {
	isExcused, err := s.play.machine(s.login.machine).view.As(&s.login.Login, sudo, &hostview.Trace{}).Excuse(ctx, e.path, e.onlyAttributes)
	s.play.isPending = s.play.isPending || hostview.IsPending(err)
	if isExcused && !e.onlyAttributes && !e.isRemoval && !s.at.noCommands {
		s.warnings = append(s.warnings, problem.New(s.at.listed.Pos, "%s is not checked for drift, since this %s edits it after a step has written it", e.path, by).
			WithHint("write it in one step, or edit it with an operation such as line_in_file; live = False on the "+by+" says that this is meant").Diagnostic())
	}
}

// editsOf finds the paths that a command's text plainly edits. It misses those in variables and in other scripts.
func editsOf(command comm.Command) []edit {
	f := editFinder{dir: command.Dir}
	if len(command.Argv) > 0 {
		f.call(command.Argv)
		return f.edits
	}
	text := strings.Join(command.Lines, "\n") + string(command.Script)
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			words := make([]string, len(node.Args))
			for i, word := range node.Args {
				words[i] = literal(word.Parts)
			}
			f.call(words)
		case *syntax.Redirect:
			if slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll}, node.Op) {
				f.add(edit{}, literal(node.Word.Parts))
			}
		}
		return true
	})
	return f.edits
}

// literal returns the text of a word, or "" if that takes a shell to tell.
func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		piece := ""
		switch part := part.(type) {
		case *syntax.Lit:
			piece = part.Value
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = literal(part.Parts)
		}
		if piece == "" {
			return ""
		}
		text.WriteString(piece)
	}
	return text.String()
}

type editFinder struct {
	dir   string
	edits []edit
}

func (f *editFinder) from(name string) string {
	if f.dir == "" || strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
		return name
	}
	return f.dir + "/" + name
}

func (f *editFinder) add(e edit, names ...string) {
	for _, name := range names {
		if name != "" && name != "/dev/null" {
			e.path = f.from(name)
			f.edits = append(f.edits, e)
		}
	}
}

func (f *editFinder) call(words []string) {
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") }
	for len(words) > 0 && (words[0] == "sudo" || isOption(words[0])) {
		words = words[1:]
	}
	if len(words) < 2 {
		return
	}
	operands := slices.DeleteFunc(slices.Clone(words[1:]), isOption)
	if len(operands) == 0 {
		return
	}
	isInPlace := func(word string) bool {
		return strings.HasPrefix(word, "--in-place") || isOption(word) && !strings.HasPrefix(word, "--") && strings.Contains(word, "i")
	}
	switch path.Base(words[0]) {
	case "cd":
		f.dir = f.from(operands[0])
	case "rm", "unlink", "shred", "gzip", "gunzip", "xz", "unxz":
		f.add(edit{isRemoval: true}, operands...)
	case "mv":
		f.add(edit{isRemoval: true}, operands[:len(operands)-1]...)
	case "chmod", "chown", "chgrp":
		f.add(edit{onlyAttributes: true}, operands[1:]...)
	case "tee", "truncate", "dos2unix":
		f.add(edit{}, operands...)
	case "sed", "perl":
		if slices.ContainsFunc(words[1:], isInPlace) {
			f.add(edit{}, operands[1:]...)
		}
	}
}
