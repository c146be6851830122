package steps

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// The kinds of thing that are paths. Such a thing's key is its kind, a space and its absolute path.
const (
	FileThing   = "file"
	FolderThing = "folder"
	LinkThing   = "link"
)

// Thing is something on a machine that a step declares.
type Thing struct {
	Key value.Value
	// Path is as in [program.Thing], and absolute.
	Path   value.Value
	Origin program.Origin
	// Undo is empty for what a file step declares.
	Undo []*Step
	// Replaces is as in [program.Thing].
	Replaces []value.Value
}

// Keeper is told what the steps of one task declare. Each method is given the step, which may be nested.
type Keeper interface {
	// Owns reports whether the task owns what it makes.
	Owns() bool
	// Declare returns once what the step has made, or is about to, is durable.
	Declare(ctx context.Context, st *Step, on Login, things []Thing) error
	// Call is told of an operation that begins.
	Call(st *Step)
	// Mention is told the text of what an operation reads or asks. It may be about to make a path there
	// only if that is missing.
	Mention(st *Step, text string)
	// Wrote is told of the paths whose whole content a file step has set.
	Wrote(st *Step, paths []Thing)
	// End says whether the step has declared all that it stands for.
	End(st *Step, complete bool)
}

// Login is what a step has learnt of its machine.
type Login struct {
	Windows bool
	// Home is empty if the step had no need to ask.
	Home string
}

// Absolute returns a path on the machine in its one spelling. A relative one stays so if Home is not known.
func (l Login) Absolute(name string) string {
	if l.Windows {
		name, l.Home = strings.ReplaceAll(name, `\`, "/"), strings.ReplaceAll(l.Home, `\`, "/")
	}
	if startsAtHome(name, "/") {
		name = "." + name[1:]
	}
	switch {
	case l.Windows && strings.HasPrefix(name, "//"):
		return "/" + path.Clean(name)
	case l.Windows && path.IsAbs(name) && hasDrive(l.Home):
		return l.Home[:2] + path.Clean(name)
	case l.IsAbsolute(name):
		return path.Clean(name)
	}
	return path.Join(l.Home, name)
}

// IsAbsolute reports whether a path with forward slashes is.
func (l Login) IsAbsolute(name string) bool { return path.IsAbs(name) || l.Windows && hasDrive(name) }

func hasDrive(name string) bool { return len(name) > 1 && name[1] == ':' }

// Top returns the step of the script that st is, or that does it.
func (st *Step) Top() *Step {
	for st.Outer != nil {
		st = st.Outer
	}
	return st
}

// MayDeclare reports whether the step is of a kind that declares things.
func (st *Step) MayDeclare() bool { return st.Operation != nil || st.Kind == fileKind }

// Destination returns where a file step writes, which may be unknown. It is null for any other step.
func (st *Step) Destination() value.Value {
	if st.Kind != fileKind {
		return value.Value{}
	}
	if st.Arguments.Kind() == value.KindUnknown {
		return value.Unknown()
	}
	return st.Arguments.Get("destination")
}

// Paths returns the things that a file step declares, each folder before what it holds. It reports false
// if that is only its destination, since its source is not known.
func (st *Step) Paths(on Login) (things []Thing, complete bool) {
	destination := st.Destination()
	root := on.Absolute(destination.AsString())
	if st.Tree == nil {
		return []Thing{pathThing(FileThing, root, destination)}, st.Arguments.Get("source").IsNull()
	}
	for _, entry := range st.Tree.Entries {
		kind := FileThing
		if entry.Mode.IsDir() {
			kind = FolderThing
		} else if entry.Mode&fs.ModeSymlink != 0 {
			kind = LinkThing
		}
		things = append(things, pathThing(kind, on.Absolute(root+"/"+entry.Path), destination))
	}
	return things, true
}

func pathThing(kind, name string, like value.Value) Thing {
	return Thing{Key: value.String(kind + " " + name).SecretLike(like), Origin: program.Found}
}

// CutPath takes apart the key of a thing that is a path.
func CutPath(key string) (kind, name string, isPath bool) {
	kind, name, _ = strings.Cut(key, " ")
	return kind, name, name != "" && (kind == FileThing || kind == FolderThing || kind == LinkThing)
}

// Respell returns a key with another spelling of the path that follows its kind, if name does.
func Respell(key, name, spelling string) string {
	kind, subject, _ := strings.Cut(key, " ")
	rest, isNamed := strings.CutPrefix(subject, name)
	if name == "" || !isNamed || rest != "" && !strings.HasPrefix(rest, ": ") {
		return key
	}
	return kind + " " + spelling + rest
}

// attemptAndDeclare is one attempt of a step whose things are kept. skip says that a guard holds.
func (r *runner) attemptAndDeclare(ctx context.Context, skip bool) (changed bool, err error) {
	st, keeper := r.step, r.step.Keeper
	if st.Operation != nil {
		_, err = r.host.Conn(ctx) // the keeper needs to know which system this is
		if err != nil {
			return false, err
		}
		keeper.Call(st)
		if !skip {
			changed, err = r.action.attempt(ctx, r)
		}
		keeper.End(st, !skip && err == nil)
		return changed, err
	}
	on, missing, err := r.declarePaths(ctx, !skip && keeper.Owns())
	if err != nil {
		return false, err
	}
	keeper.End(st, true)
	if skip {
		return false, nil
	}
	changed, err = r.action.attempt(ctx, r)
	if err == nil {
		paths, _ := st.Paths(on)
		keeper.Wrote(st, paths)
	} else if len(missing) > 0 {
		err = errors.Join(err, r.disownMissing(ctx, on, missing))
	}
	return changed, err
}

// declarePaths declares a file step's things. If it is to own them, it first looks which are missing, with
// the folders above them: once it has written, nobody could tell.
func (r *runner) declarePaths(ctx context.Context, own bool) (on Login, missing []Thing, err error) {
	st := r.step
	conn, err := r.host.Conn(ctx)
	if err != nil {
		return on, nil, err
	}
	on.Windows = conn.Platform() == comm.Windows
	things, _ := st.Paths(on)
	declared := len(things)
	var asked []Thing
	if own {
		things = append(foldersAbove(on, st.Destination()), things...)
		asked = things
	}
	var sight comm.Sight
	if own || !on.IsAbsolute(on.Absolute(st.Destination().AsString())) || on.Windows {
		sight, err = r.lookAt(ctx, asked)
	}
	if err != nil {
		return on, nil, err
	}
	on.Home = sight.Home
	var kept []Thing
	for i, thing := range things {
		kind, name, _ := CutPath(thing.Key.AsString())
		thing = pathThing(kind, on.Absolute(name), thing.Key)
		if i < len(sight.Paths) && isMissing(sight.Paths[i]) {
			thing.Origin = program.Made
			missing = append(missing, thing)
		}
		if thing.Origin == program.Made || i >= len(things)-declared {
			kept = append(kept, thing)
		}
	}
	return on, missing, st.Keeper.Declare(ctx, st, on, kept)
}

func isMissing(answer comm.Answer) bool { return !answer.Exists && answer.Err == nil }

// foldersAbove returns the folders on the way to a destination, the outermost first.
func foldersAbove(on Login, destination value.Value) []Thing {
	var folders []Thing
	name := on.Absolute(destination.AsString())
	for i, c := range name {
		above := name[:i]
		isRoot := strings.Trim(above, "/") == "" || on.Windows && len(above) == 2 && hasDrive(above)
		if c == '/' && !isRoot && path.Base(above) != ".." {
			folders = append(folders, pathThing(FolderThing, above, destination))
		}
	}
	return folders
}

// lookAt asks about things that are paths. A connection that cannot look gives no answers.
func (r *runner) lookAt(ctx context.Context, things []Thing) (sight comm.Sight, err error) {
	look := comm.Look{Sudo: r.step.Sudo()}
	for _, thing := range things {
		_, name, _ := CutPath(thing.Key.AsString())
		look.Paths = append(look.Paths, comm.Question{Path: name})
	}
	err = r.connected(ctx, lookLimit, func(ctx context.Context, conn comm.Conn) (err error) {
		looker, ok := conn.(comm.Looker)
		if ok {
			sight, err = looker.Look(ctx, look)
		} else if len(things) > 0 {
			err = comm.WithHint(errors.New("this kind of connection cannot tell whether a file is new, which prune needs"),
				"move the step to a task without prune, or have the connection implement comm.Looker")
		}
		return err
	})
	return sight, err
}

// disownMissing takes back what a failed upload was to make, and has not. What it cannot see stays owned.
func (r *runner) disownMissing(ctx context.Context, on Login, things []Thing) error {
	sight, err := r.lookAt(ctx, things)
	if err != nil {
		return nil //nolint:nilerr // the upload's own error says what is wrong
	}
	var unmade []Thing
	for i, thing := range things {
		if isMissing(sight.Paths[i]) {
			unmade = append(unmade, Thing{Key: thing.Key, Origin: program.Removed})
		}
	}
	return r.step.Keeper.Declare(ctx, r.step, on, unmade)
}

// Own implements [program.Host].
func (h *realHost) Own(ctx context.Context, declared program.Thing) error {
	st := h.runner.step
	if st.Keeper == nil {
		return nil
	}
	conn, err := h.runner.host.Conn(ctx)
	if err != nil {
		return err
	}
	on := Login{Windows: conn.Platform() == comm.Windows}
	given := declared.Path.AsString()
	if _, name, isPath := CutPath(declared.Key.AsString()); isPath {
		given = name
	}
	name := on.Absolute(st.fromWorkingFolder(given))
	undoer := *st
	if given != "" && !on.IsAbsolute(name) {
		sight, err := h.runner.lookAt(ctx, nil)
		if err != nil {
			return err
		}
		on.Home = sight.Home
		name = on.Absolute(name)
		// The removal may log in as another user, who starts elsewhere.
		cwd := st.Arguments.Get("cwd")
		undoer.Arguments = value.With(st.Arguments, "cwd", value.String(on.Absolute(cwd.AsString())).SecretLike(cwd))
	}
	thing := Thing{Origin: declared.Origin}
	thing.Key = value.String(Respell(declared.Key.AsString(), given, name)).SecretLike(declared.Key)
	for _, key := range declared.Replaces {
		thing.Replaces = append(thing.Replaces, value.String(Respell(key.AsString(), given, name)).SecretLike(key))
	}
	if declared.Path.AsString() != "" {
		thing.Path = value.String(name).SecretLike(declared.Path)
	}
	thing.Undo, err = undoer.AllNested(ctx, declared.Undo)
	if err != nil {
		return err
	}
	for i, undo := range thing.Undo {
		thing.Undo[i] = undo.AsData()
		if thing.Undo[i] == nil || thing.Undo[i].Operation != nil {
			return problem.New(undo.Pos, "state cannot keep this step, so it cannot remove %s", st.scope.Secrets.Shown(thing.Key)).
				WithHint("remove it with plain steps or those of @std, whose files are small")
		}
	}
	return st.Keeper.Declare(ctx, st, on, []Thing{thing})
}

func (st *Step) mention(text string) {
	if st.Keeper != nil {
		st.Keeper.Mention(st, text)
	}
}
