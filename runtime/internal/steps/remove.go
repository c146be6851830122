package steps

import (
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/shellquote"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/value"
)

// removeKind is in no table, since no script declares such a step and state keeps none.
var removeKind = &Kind{Name: "remove"}

// Path is a file, a folder or a link to remove.
type Path struct {
	Key value.Value
	// Namesakes lists declared paths with its last name. It stays if one is itself, by way of a link.
	Namesakes []string
	// Stays is set by the step to why the path was left, if it was.
	Stays string
}

// ForRemoval returns a step that removes paths in their order, as the user sudo. It leaves a folder that
// is not empty, and whatever has become another kind of thing.
func ForRemoval(paths []*Path, sudo string, at *connect.Endpoint) *Step {
	return &Step{Kind: removeKind, Arguments: value.Map(), Action: &removeAction{paths, sudo}, Endpoint: at, OnDestroy: true}
}

type removeAction struct {
	paths []*Path
	sudo  string
}

func (a *removeAction) title(*Step, value.Value) string {
	if len(a.paths) > 1 {
		return fmt.Sprintf("%s and %d more", subject(a.paths[0].Key), len(a.paths)-1)
	}
	return subject(a.paths[0].Key)
}

func (*removeAction) text(*Step, value.Value, *Describer) value.Value { return value.String("") }

func (a *removeAction) guardSetting() comm.Command { return comm.Command{Sudo: a.sudo} }

// Each line that the scripts print is a word and the index of a path.
var reasonsToStay = map[string]string{
	"full":  "it holds others' files",
	"other": "something else has taken its place",
	"named": "it is still declared, under another path",
}

// removeOnUnix removes a folder at once. For a file or a link it succeeds, and leaves that to one rm for many.
const removeOnUnix = `take() {
  index=$1 kind=$2 at=$3
  shift 3
  for folder; do
    if [ "${at%/*}/" -ef "$folder" ]; then echo "named $index"; return 1; fi
  done
  if [ -L "$at" ]; then now=link
  elif [ -d "$at" ]; then now=folder
  elif [ -e "$at" ]; then now=file
  else
    while [ "$at" != "${at%/*}" ]; do
      at=${at%/*}
      if [ -d "$at" ] && [ ! -x "$at" ]; then echo "$at is closed to this user" >&2; exit 1; fi
    done
    return 1
  fi
  if [ "$now" != "$kind" ]; then echo "other $index"; return 1; fi
  if [ "$kind" = folder ] && [ -n "$(ls -A -- "$at")" ]; then echo "full $index"; return 1; fi
  if [ "$kind" = folder ]; then rmdir -- "$at" || exit; fi
  echo "removed $index"
  [ "$kind" != folder ]
}
set --
`

const removeTaken = `[ $# = 0 ] || rm -f -- "$@" || exit; set --` + "\n"

const removeOnWindows = `function Remove-Owned($index, $kind, $encoded) {
  $at = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($encoded))
  $at = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($at)
  $isFolder = [IO.Directory]::Exists($at)
  if (!$isFolder -and ![IO.File]::Exists($at)) { return }
  $now = 'file'
  if ($isFolder) { $now = 'folder' }
  if ([IO.File]::GetAttributes($at) -band [IO.FileAttributes]::ReparsePoint) { $now = 'link' }
  if ($now -ne $kind) { return "other $index" }
  if ($kind -eq 'folder' -and [IO.Directory]::GetFileSystemEntries($at).Length -gt 0) { return "full $index" }
  if ($isFolder) {
    [IO.Directory]::Delete($at)
  } else {
    if ($kind -eq 'file') { [IO.File]::SetAttributes($at, [IO.FileAttributes]::Normal) }
    [IO.File]::Delete($at)
  }
  "removed $index"
}
`

func (a *removeAction) script(platform comm.Platform) string {
	var script strings.Builder
	if platform == comm.Windows {
		script.WriteString(removeOnWindows)
		for i, p := range a.paths {
			kind, name, _ := CutPath(p.Key.AsString())
			fmt.Fprintf(&script, "Remove-Owned %d '%s' '%s'\n", i, kind, base64.StdEncoding.EncodeToString([]byte(name)))
		}
		return script.String()
	}
	script.WriteString(removeOnUnix)
	for i, p := range a.paths {
		kind, name, _ := CutPath(p.Key.AsString())
		if kind == FolderThing {
			script.WriteString(removeTaken)
		}
		fmt.Fprintf(&script, "if take %d %s %s", i, kind, shellquote.Word(name))
		for _, other := range p.Namesakes {
			script.WriteString(" " + shellquote.Word(path.Dir(other)))
		}
		fmt.Fprintf(&script, `; then set -- "$@" %s; fi`+"\n", shellquote.Word(name))
	}
	return script.String() + removeTaken
}

func (a *removeAction) attempt(ctx context.Context, r *runner) (changed bool, err error) {
	var said Capture
	err = r.connected(ctx, lookLimit, func(ctx context.Context, conn comm.Conn) error {
		_, stderr, done := r.observer.Output()
		defer done()
		status, err := conn.Run(ctx, comm.Command{Lines: []string{a.script(conn.Platform())}, Sudo: a.sudo, Stdout: &said, Stderr: stderr})
		if err == nil && status != 0 {
			return &ExitError{status}
		}
		return err
	})
	for line := range strings.Lines(said.Text().AsString()) {
		word, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if index, err := strconv.Atoi(number); err == nil && index >= 0 && index < len(a.paths) {
			a.paths[index].Stays = reasonsToStay[word]
			changed = changed || word == "removed"
		}
	}
	return changed, err
}
