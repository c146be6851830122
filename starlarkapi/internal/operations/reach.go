package operations

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"strconv"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/files"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

const passHint = "pass what it needs as an argument of the operation"

// reach is all the code, values and local files that an operation can get at.
type reach struct {
	// digest is stored as part of a fingerprint, so a change in how it is made runs tasks again.
	// Its first half is of code, and the second of the shapes of a step's arguments.
	digest string
	// values holds what the runtime must fingerprint itself, since it may be secret.
	values                 []*runtime.Expr
	files                  []source.Location
	writesFiles, usesJinja bool
	// makers and operations are the other operations among it: as functions, and as steps.
	makers     []*maker
	operations []*runtime.Operation
	// steps lists each step among it once, with those that other operations reach.
	steps []*runtime.Step
}

func (r *reach) filesOnDisk() (paths []string) {
	for _, at := range r.files {
		if !at.IsEmbedded() {
			paths = append(paths, at.Path)
		}
	}
	return paths
}

// walker finds a reach. It freezes each function that it meets, which will run later on another thread.
type walker struct {
	reach
	call *eval.Call
	// code and shapes make the two halves of the digest.
	code, shapes hasher
	// seen numbers the functions, which may refer to each other.
	seen map[*starlark.Function]int
	err  error
}

func newWalker(c *eval.Call) *walker {
	return &walker{call: c, code: hasher{hash: sha256.New()}, shapes: hasher{hash: sha256.New()}}
}

// hasher hashes words, with where each ends.
type hasher struct {
	hash   hash.Hash
	buffer []byte
}

func (h *hasher) write(words ...string) {
	for _, word := range words {
		h.buffer = append(strconv.AppendInt(h.buffer[:0], int64(len(word)), 10), ':')
		h.buffer = append(h.buffer, word...)
		h.hash.Write(h.buffer)
	}
}

func (w *walker) write(words ...string) { w.code.write(words...) }

func (w *walker) fail(err error) { w.err = cmp.Or(w.err, err) }

func (w *walker) include(other *reach) {
	w.reach = *other
	w.values, w.files = slices.Clip(w.values), slices.Clip(w.files)
	w.makers, w.operations = slices.Clip(w.makers), slices.Clip(w.operations)
	w.steps = slices.Clip(w.steps)
	w.write(other.digest)
}

func (w *walker) finish() (*reach, error) {
	if w.usesJinja {
		for _, at := range files.JinjaIncludes(w.call.Eval, w.files) {
			w.noteFile(at)
		}
	}
	w.digest = hex.EncodeToString(w.shapes.hash.Sum(w.code.hash.Sum(nil)))
	return new(w.reach), w.err
}

func (w *walker) walkArguments(named []starlark.Tuple) {
	for _, pair := range named {
		w.walkArgument(string(pair[0].(starlark.String)), pair[1])
	}
}

// walkArgument is walk for an argument, whose data the runtime fingerprints. That ignores the order of keys,
// the types of containers, and all but the names of functions and steps.
func (w *walker) walkArgument(name string, argument starlark.Value) {
	w.shapes.write(name)
	w.walkParts(argument, &w.shapes, func(v starlark.Value) {
		switch v := v.(type) {
		case *deferred.Value:
		case deferred.Path:
			w.noteFile(w.call.Eval.Project.Files.Locate(string(v)))
		case starlark.Callable, deferred.Object:
			w.walkLeaf(name, v)
		}
	})
}

// walk adds a value, which a variable of that name holds.
func (w *walker) walk(name string, v starlark.Value) {
	if v != nil {
		w.walkParts(v, &w.code, func(leaf starlark.Value) { w.walkLeaf(name, leaf) })
	}
}

func (w *walker) walkParts(root starlark.Value, shape *hasher, leaf func(starlark.Value)) {
	_, _, err := w.call.Engine.Holds(root) // this bounds the walk
	w.fail(err)
	var visit func(starlark.Value)
	visit = func(v starlark.Value) {
		if !deferred.IsContainer(v) {
			leaf(v)
			return
		}
		shape.write(v.Type(), strconv.Itoa(starlark.Len(v)))
		for key, item := range deferred.Entries(v) {
			if key != nil {
				shape.write(key.String())
			}
			visit(item)
		}
	}
	if w.err == nil {
		visit(root)
	}
}

func (w *walker) walkLeaf(name string, v starlark.Value) {
	name = cmp.Or(name, "a default argument")
	switch v := v.(type) {
	case *deferred.Value:
		w.walkDeferred(name, v)
	case deferred.Path:
		at := w.call.Eval.Project.Files.Locate(string(v))
		w.write("path", w.call.Eval.Project.Files.NameOf(at))
		w.noteFile(at)
	case *starlark.Function:
		w.walkFunction(v)
	case *maker:
		w.write("operation")
		w.makers = append(w.makers, v)
		w.walkFunction(v.fn)
		if v.plain != nil {
			w.walk(name, v.plain)
		}
	case *starlarkstruct.Module:
		w.write("module", v.Name) // a release may add members
	case deferred.Object:
		w.walkObject(name, v)
	case starlark.Callable:
		w.walkBuiltin(name, v)
	default:
		w.write(v.Type(), v.String())
	}
}

func (w *walker) walkDeferred(name string, v *deferred.Value) {
	switch {
	case v == deferred.Failed:
		w.fail(deferred.ErrReported)
	case !isClosed(v.Expr()):
		w.fail(w.call.Errorf("", "an operation cannot use the deferred value in %s", name).Hint(passHint))
	default:
		w.write("value")
		w.values = append(w.values, v.Expr())
	}
}

func (w *walker) walkBuiltin(name string, builtin starlark.Callable) {
	if !eval.MayCallInOperation(builtin) {
		w.fail(w.call.Errorf("", "an operation cannot call %s", builtin.Name()).Hint("call it outside, and " + passHint))
	}
	w.write("builtin", builtin.Name())
	w.noteKind(runtime.StepKind(builtin.Name()))
	w.usesJinja = w.usesJinja || builtin.Name() == "jinja"
	if method, ok := builtin.(deferred.Method); ok {
		w.walk(name, method.Receiver())
	}
}

func (w *walker) noteKind(kind runtime.StepKind) {
	w.writesFiles = w.writesFiles || kind == runtime.LocalExec || kind == runtime.Download
}

func (w *walker) walkFunction(fn *starlark.Function) {
	if number, seen := w.seen[fn]; seen {
		w.write("again", strconv.Itoa(number))
		return
	}
	if w.seen == nil {
		w.seen = map[*starlark.Function]int{}
	}
	w.seen[fn] = len(w.seen)
	pos := deferred.PosOf(fn.Position())
	if deferred.IsStandard(pos) { // a release may correct it without running anything again
		w.write("standard", pos.File, fn.Name())
		return
	}
	w.fail(w.call.Engine.Capture(fn))
	code, err := codeOf(w.call.Eval, pos)
	if err != nil {
		w.fail(err)
		return
	}
	w.write("function", code.digest)
	for _, mention := range code.mentions {
		w.noteMention(pos, mention)
	}
	for i := range fn.NumParams() {
		w.walk("", fn.ParamDefault(i))
	}
	for name, v := range deferred.OuterVariables(fn) {
		w.write(name)
		w.walk(name, v)
	}
}

func (w *walker) walkObject(name string, object deferred.Object) {
	step := declare.StepOf(object)
	switch {
	case step != nil:
		w.walkStep(name, step)
	case object.Type() == hostType && w.call.Eval.InOperation():
		w.fail(w.call.Errorf("", "an operation cannot use the host of another, in %s", name).Hint("use its own first parameter"))
	default:
		w.fail(w.call.Errorf("", "an operation cannot use the %s in %s", object.Type(), name).Hint("pass the attributes that it needs as arguments"))
	}
}

func (w *walker) walkStep(name string, step *runtime.Step) {
	if !isClosed(step.Arguments) {
		w.fail(w.call.Errorf("", "an operation cannot use the step in %s, which has a deferred value", name).Hint("make the step inside the operation, and " + passHint))
		return
	}
	w.noteStep(step)
	w.noteKind(step.Kind)
	w.noteSources(step)
	w.noteArguments(step)
	for _, notified := range step.Notified() {
		w.walkStep(name, notified)
	}
	if operation := step.Operation; operation != nil && step.Standard == "" {
		w.write(operation.Digest)
		w.operations = append(w.operations, operation)
		w.writesFiles = w.writesFiles || operation.WritesFiles
		for _, inner := range operation.Steps {
			w.noteStep(inner)
		}
	}
}

func (w *walker) noteStep(step *runtime.Step) {
	if !slices.Contains(w.steps, step) {
		w.steps = append(w.steps, step)
	}
}

// noteArguments adds what a step is given. Of the built-in library's, it leaves out what a release may change.
func (w *walker) noteArguments(step *runtime.Step) {
	skipped := []string{"plain", "inputs", "reached"}
	if step.Standard != "" {
		skipped = append(skipped, "name", "commands", "arguments")
		if step.Operation != nil && step.Operation.Plain != nil {
			step = step.Operation.Plain
		}
	}
	w.write("step", string(step.Kind), step.Standard)
	for _, key := range declare.ArgumentNames(step) {
		if !slices.Contains(skipped, key) {
			w.write(key)
			w.values = append(w.values, program.FieldOf(step.Arguments, key))
		}
	}
}

// isClosed reports whether x reads nothing, as a secret variable and what is computed from it do not.
func isClosed(x *runtime.Expr) bool {
	seen := map[*runtime.Expr]bool{}
	for queue := []*runtime.Expr{x}; len(queue) > 0; queue = queue[1:] {
		if constant, ok := queue[0].Constant(); ok && constant.IsKnown() || seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		parts := program.PartsOf(queue[0])
		if !slices.Contains([]program.Op{program.OpList, program.OpMap, program.OpCall, program.OpModuleField}, parts.Op) {
			return false
		}
		queue = append(queue, parts.Inputs...)
	}
	return true
}

// noteSources adds the local files that a step sends or runs.
func (w *walker) noteSources(step *runtime.Step) {
	var paths []string
	if step.Operation != nil {
		paths = step.Operation.Files
	} else if name, _ := program.FieldOf(step.Arguments, sourceArguments[string(step.Kind)]).Constant(); name.AsString() != "" {
		paths = []string{name.AsString()}
	}
	for _, path := range paths {
		w.noteFile(w.call.Eval.Project.Files.Locate(path))
	}
}

func (w *walker) noteMention(from runtime.Pos, m mention) {
	found, err := files.Matching(w.call.Eval, from, m.pattern, m.beside)
	w.fail(err)
	for _, at := range found {
		w.noteFile(at)
	}
}

func (w *walker) noteFile(at source.Location) {
	if slices.Contains(w.files, at) {
		return
	}
	w.files = append(w.files, at)
	if at.IsEmbedded() { // the runtime hashes those on disk
		content, _ := w.call.Eval.Project.Files.Read(at, deferred.MaxSize)
		w.write("embedded", string(content))
	}
}
