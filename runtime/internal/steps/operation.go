package steps

import (
	"context"
	"path"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/facts"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

var operationKind = &Kind{
	Name:   program.Operate,
	Traits: Traits{GivesResults: true},
	decode: func(a *argument.Reader, _ folders.Set) Action {
		return &operationAction{comm.Command{Env: a.Environment(), Dir: a.Word("cwd"), Sudo: a.Sudo()}}
	},
	rules: map[string]rule{
		"arguments": {inBody: true},
		"written":   {inBody: true, incidental: true},
		"reaches":   {inBody: true},
		"reached":   {inBody: true, incidental: true},
		"inputs":    {inBody: true, incidental: true},
		"plain":     {inBody: true, incidental: true},
		"env":       {spell: withoutNulls},
		"sudo":      sudoRule,
	},
}

// Scope is what the operations of a run need to make and run steps.
type Scope struct {
	Kinds   Table
	Secrets *vault.Vault
	Files   *localfs.Cache
	Facts   facts.Cache
}

// Decode returns a declared step with its arguments checked. Its connection and reactions are the caller's to set.
func (s *Scope) Decode(declared *program.Step, arguments value.Value, paths folders.Set) (*Step, error) {
	kind := operationKind // also if a program has given its name to a kind of its own
	if declared.Operation == nil {
		var err error
		kind, err = s.Kinds.Find(declared.Kind, declared.Pos)
		if err != nil {
			return nil, err
		}
	}
	st, err := kind.Decode(declared.Pos, arguments, paths)
	if err != nil {
		return nil, err
	}
	st.OnDestroy, st.Standard = declared.OnDestroy, declared.Standard
	st.scope = s
	if declared.Operation == nil {
		return st, nil
	}
	st.Operation = declared.Operation
	for _, name := range st.Operation.Files {
		st.Reached = append(st.Reached, Reached{Source: localfs.Source{Path: name, Name: paths.Portable(name)}})
	}
	if plain := st.Operation.Plain; plain != nil {
		st.Plain, err = s.Decode(plain, arguments.Get("plain"), paths)
	}
	return st, err
}

// RecordedKind returns the step's kind as a record has it.
func (st *Step) RecordedKind() program.StepKind {
	if st.Plain != nil {
		return st.Plain.Kind.Name
	}
	return st.Kind.Name
}

// isAsWritten reports whether the step is an operation that goes by the call that the script wrote.
func (st *Step) isAsWritten() bool {
	return st.Kind == operationKind && !st.Arguments.Get("written").IsNull()
}

// operationAction runs a function that looks at the host, and does other steps.
type operationAction struct{ setting comm.Command }

func (o *operationAction) guardSetting() comm.Command { return o.setting }

// Sudo returns the user that an operation looks as, or "" for the login.
func (st *Step) Sudo() string { return st.Action.guardSetting().Sudo }

// title is the operation's name, and its first argument if that is a word or a number.
func (*operationAction) title(st *Step, essentials value.Value) string {
	if plain := st.Plain; plain != nil && !values.Absent(plain.Arguments.Get("name")) {
		return values.PlainText(plain.Arguments.Get("name"))
	} else if plain != nil && plain.Kind == fileKind {
		return plain.Action.title(plain, value.Map(plain.essentials()...))
	}
	for first := range essentials.Get("arguments").Items() {
		first = st.Folders.PortablePaths(first)
		if kind := first.Kind(); kind == value.KindInt || kind == value.KindString && !strings.Contains(first.AsString(), "\n") {
			return st.Operation.Name + " " + values.PlainText(first)
		}
		break
	}
	return st.Operation.Name
}

// text lists the arguments, the steps that it reaches, and what tells one version of its code and files from the next.
func (*operationAction) text(st *Step, essentials value.Value, d *Describer) value.Value {
	if plain := st.Plain; plain != nil && plain.Kind == fileKind {
		return plain.Action.text(plain, value.Map(plain.essentials()...), d)
	}
	var lines []string
	for name, v := range st.Folders.PortablePaths(essentials.Get("arguments")).Fields() {
		switch {
		case name == "mode" && v.Kind() == value.KindInt && !v.IsSecret() && st.Standard != "":
			lines = append(lines, name+" = "+modeRule.show(v))
		case holdsKey(v.AsString()):
			lines = append(lines, d.argument(name, v.Secret()))
		default:
			lines = append(lines, d.argument(name, v))
		}
	}
	lines = append(lines, d.reachedSteps(st)...)
	if st.Plain == nil && !st.isAsWritten() && st.Operation.Digest != "" {
		lines = append(lines, "(code "+st.Operation.Digest[:min(12, len(st.Operation.Digest))]+")")
	}
	if st.Plain == nil && (st.SecretOutput || essentials.Get("reaches").HasSecret()) { // a later live plan must know, to hide what it wrote
		lines = append(lines, "it uses a "+value.String("").Secret().String())
	}
	for _, reached := range st.Reached {
		lines = append(lines, reached.describe())
	}
	return value.String(strings.Join(lines, "\n"))
}

// Operate runs the step's operation against host, and returns its result.
func (st *Step) Operate(ctx context.Context, host program.Host) (value.Value, error) {
	returned, err := st.Operation.Run(ctx, operationHost{host, st}, st.Arguments)
	if err != nil {
		return value.Value{}, err
	}
	result, err := st.scope.compute(ctx, returned, map[*program.Expr]value.Value{})
	if st.SecretOutput && !result.IsNull() {
		result = result.Secret()
	}
	return st.scope.Secrets.ClassifyAll(result), err
}

// operationHost does for every kind of host what the step's options and secrets ask for.
type operationHost struct {
	program.Host
	step *Step
}

func (h operationHost) Read(ctx context.Context, name string) (value.Value, error) {
	text, err := h.Host.Read(ctx, h.step.fromWorkingFolder(name))
	if h.step.SecretOutput && !text.IsNull() {
		text = text.Secret()
	}
	return h.step.scope.Secrets.Classify(text), err
}

func (h operationHost) Stat(ctx context.Context, name string) (*program.FileInfo, error) {
	return h.Host.Stat(ctx, h.step.fromWorkingFolder(name))
}

// Print implements [program.Printer].
func (h operationHost) Print(text string) {
	if printer, ok := h.Host.(program.Printer); ok {
		printer.Print(text)
	}
}

// DoWithEffect implements [program.EffectHost].
func (h operationHost) DoWithEffect(ctx context.Context, list, effect []*program.Step, check bool) (program.Done, error) {
	if host, ok := h.Host.(program.EffectHost); ok {
		return host.DoWithEffect(ctx, list, effect, check)
	}
	return h.Do(ctx, effect, check)
}

// HideSecret implements [program.SecretHider].
func (h operationHost) HideSecret(text string) {
	h.step.scope.Secrets.Hide(value.String(text).Secret())
}

// fromWorkingFolder makes a relative path on the host start at the operation's cwd.
func (st *Step) fromWorkingFolder(name string) string {
	dir := st.Action.guardSetting().Dir
	isOnWindowsDrive := strings.HasPrefix(name, `\`) || len(name) > 1 && name[1] == ':'
	if dir == "" || path.IsAbs(name) || isOnWindowsDrive || startsAtHome(name, `/\`) {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// compute evaluates an expression that an operation has made, which reads nothing. Its calls are those on secrets.
func (s *Scope) compute(ctx context.Context, x *program.Expr, known map[*program.Expr]value.Value) (value.Value, error) {
	if constant, ok := x.Constant(); ok {
		s.Secrets.Hide(constant)
		return constant, nil
	}
	if result, ok := known[x]; ok {
		return result, nil
	}
	parts := program.PartsOf(x)
	inputs := make([]value.Value, len(parts.Inputs))
	for i, input := range parts.Inputs {
		var err error
		inputs[i], err = s.compute(ctx, input, known)
		if err != nil {
			return value.Value{}, err
		}
	}
	result, err := s.combine(ctx, parts, inputs)
	known[x] = result
	return result, err
}

func (s *Scope) combine(ctx context.Context, parts *program.Parts, inputs []value.Value) (value.Value, error) {
	switch parts.Op {
	case program.OpList:
		return value.List(inputs...), nil
	case program.OpMap:
		return value.MapFrom(parts.Keys, inputs), nil
	case program.OpModuleField:
		return inputs[0], nil
	case program.OpCall:
		result, err := parts.Compute(ctx, inputs)
		result = s.Secrets.Derive(result, inputs)
		s.Secrets.Hide(result)
		return result, err
	}
	return value.Value{}, problem.New(parts.Pos, "an operation cannot use this deferred value").WithHint("pass it as an argument of the operation")
}
