package declare

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/ansiblemod"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func ansibleModuleBuiltin() eval.Builtin {
	return eval.Builtin{
		Name: string(runtime.AnsibleModule), Run: newModuleStep,
		Doc: "Runs a module from this machine's installation of Ansible, on a host that has Python. What it returns is the task's `result`.",
		Params: stepParams("",
			param.Param{Name: "module", Type: param.String, Required: true, Immediate: true, Doc: "Its name, such as `\"lineinfile\"` or `\"community.general.ini_file\"`."},
			param.Param{Name: "arguments", Type: param.Dict, Default: "{}", Doc: "Its arguments, which are checked against its documentation. One that is `None` is left out."},
			sudoParam(),
			param.Option("python", param.String, "The host's interpreter, instead of its `python3`."),
			param.Option("env", param.Environment, "Environment variables."),
			param.Option("cwd", param.String, "The folder to run in."),
			param.Option("secret", param.Bool, "Makes its messages, its diff and its result secret.").WithDefault("False"),
		),
		Example: eval.ExampleInTask(`ansible_module("community.general.ini_file", {"path": "/etc/app.ini", "option": "port", "value": "80"}, sudo = True)`),
	}
}

func newModuleStep(c *eval.Call) (starlark.Value, error) {
	module, err := ansiblemod.Lookup(c.Engine.Context(), c.Text("module"))
	if unknown, ok := errors.AsType[*ansiblemod.UnknownError](err); ok {
		advice := runtime.DidYouMean(unknown.Name, unknown.Known)
		if advice == "" {
			advice = "`ansible-doc --list` names the modules that are installed"
		}
		err = hint.With(err, advice)
	}
	if err != nil {
		return nil, c.Errorf("module", "%v", err).Hint(hint.Of(err))
	}
	if err := c.NotEmpty("python", "creates", "unless"); err != nil {
		return nil, err
	}
	checked, err := moduleCall{c, module}.check()
	if err != nil {
		return nil, err
	}
	fields := []starlark.Tuple{{starlark.String("arguments"), checked}}
	for _, p := range c.Builtin.Params {
		given := c.Argument(p.Name)
		if given != nil && !slices.Contains([]string{"arguments", "connection", "when", "notify"}, p.Name) {
			fields = append(fields, starlark.Tuple{starlark.String(p.Name), given})
		}
	}
	arguments, err := c.MapOf(fields)
	if err != nil {
		return nil, err
	}
	return Step(c, runtime.AnsibleModule, arguments)
}

// moduleCall checks a call's arguments against the documentation of its module, as far as they are known.
type moduleCall struct {
	call   *eval.Call
	module *ansiblemod.Module
}

func (m moduleCall) errorf(format string, operands ...any) *deferred.Problem {
	return m.call.Errorf("arguments", format, operands...)
}

// check returns the arguments, with those made secret that the module keeps out of logs.
func (m moduleCall) check() (starlark.Value, error) {
	given := m.call.Argument("arguments")
	if given == nil {
		given = starlark.NewDict(0)
	}
	arguments, isKnown := given.(*starlark.Dict)
	if !isKnown {
		return given, nil
	}
	texts := map[string]string{}
	for key, v := range arguments.Entries() {
		name, _ := starlark.AsString(key)
		if _, isLater := v.(*deferred.Value); isLater && name == "remote_src" {
			v = starlark.True // the step checks it again
		}
		if v != starlark.None {
			texts[name] = scalarText(v)
		}
	}
	if err := m.module.CheckCall(texts); err != nil {
		return nil, m.errorf("%v", err).Hint(hint.Of(err))
	}
	return m.checkDict(m.module.Name, arguments, m.module.Options)
}

func scalarText(v starlark.Value) string {
	switch v := v.(type) {
	case starlark.String:
		return string(v)
	case starlark.Bool, starlark.Int:
		return v.String()
	}
	return ""
}

// checkDict takes any keys if options is nil. owner is what errors call the dict.
func (m moduleCall) checkDict(owner string, given *starlark.Dict, options ansiblemod.Options) (starlark.Value, error) {
	checked := starlark.NewDict(given.Len())
	isGiven := map[string]bool{}
	var problems []error
	for key, v := range given.Entries() {
		spelled, _ := starlark.AsString(key)
		name, option := options.Find(spelled)
		switch {
		case option == nil && options != nil:
			problems = append(problems, m.errorf("%s has no argument %s", owner, key).Hint(m.hintAt(spelled, options)))
			continue
		case option == nil:
			name, option = spelled, &ansiblemod.Option{}
		case isGiven[name] && v != starlark.None:
			problems = append(problems, m.errorf("%s is given %q twice, under two of its names", owner, name).Hint("keep one"))
		}
		isGiven[name] = isGiven[name] || v != starlark.None
		what := strconv.Quote(spelled) + " of " + owner
		if number, isInt := v.(starlark.Int); isInt && slices.Contains(modeArguments, name) && option.Type != "int" && len(option.Choices) == 0 {
			problems = append(problems, m.checkMode(what, number, option))
		}
		v, err := m.checkValue(what, v, option)
		if err == nil && m.module.NoLog[name] && v != starlark.String("") && option.Type != "bool" && len(option.Choices) == 0 {
			v, err = m.call.Eval.Secret(v)
		}
		if err == nil {
			err = checked.SetKey(key, v)
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil { // what is missing may only be misspelt
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if option := options[name]; option != nil && option.Required && !isGiven[name] && !m.module.HasFallbacks {
			problems = append(problems, m.errorf("%s needs the argument %q", owner, name).Hint(m.seeDocumentation()))
		}
	}
	return checked, errors.Join(problems...)
}

var modeArguments = []string{"mode", "directory_mode", "umask"}

// checkMode refuses a number that would give other permissions than it reads as.
func (m moduleCall) checkMode(what string, number starlark.Int, option *ansiblemod.Option) error {
	if option.Type == "str" { // the module would read its decimal digits as octal
		return m.errorf("%s must be a string, not an int", what).Hint(`write it in quotes, as "0644"`)
	}
	if problem := param.CheckMode(number); problem != nil {
		return m.errorf("%s: %s", what, problem.Summary).Hint(`write it in octal: "0644" or 0o644`)
	}
	return nil
}

func (m moduleCall) seeDocumentation() string { return "see `ansible-doc " + m.module.Name + "`" }

func (m moduleCall) hintAt(misspelt string, options ansiblemod.Options) string {
	if near := runtime.DidYouMean(misspelt, slices.Collect(maps.Keys(options))); near != "" {
		return near
	}
	return m.seeDocumentation()
}

func (m moduleCall) checkValue(what string, v starlark.Value, option *ansiblemod.Option) (starlark.Value, error) {
	switch v := v.(type) {
	case *deferred.Value, starlark.NoneType:
		return v, nil
	case deferred.Path:
		return nil, m.errorf("%s is the path of a local file, and a module sees only the host's", what).
			Hint("send it with file(...) first, or pass its text from read_file(...)")
	}
	if wanted := wantedInstead(v, option.Type); wanted != "" {
		return nil, m.errorf("%s must be %s, not %s", what, wanted, param.WithArticle(v.Type())).Hint(m.seeDocumentation())
	}
	switch v := v.(type) {
	case *starlark.Dict:
		return m.checkDict(what, v, option.Suboptions)
	case *starlark.List, starlark.Tuple:
		element := &ansiblemod.Option{Type: option.Elements, Choices: option.Choices, Suboptions: option.Suboptions}
		var items []starlark.Value
		for item := range starlark.Elements(v.(starlark.Iterable)) {
			checked, err := m.checkValue(what, item, element)
			if err != nil {
				return nil, err
			}
			items = append(items, checked)
		}
		return starlark.NewList(items), nil
	case starlark.String:
		return v, m.checkChoice(what, string(v), option)
	}
	return v, nil
}

func (m moduleCall) checkChoice(what, text string, option *ansiblemod.Option) error {
	chosen := []string{text}
	if option.Type == "list" {
		chosen = strings.Split(text, ",")
	}
	for _, choice := range chosen {
		_, isBool := ansiblemod.ParseBool(choice) // YAML has many spellings of those
		if len(option.Choices) > 0 && !isBool && !slices.Contains(option.Choices, choice) {
			return m.errorf("%s must be %s, not %q", what, param.QuotedChoices(option.Choices), choice).Hint(runtime.DidYouMean(choice, option.Choices))
		}
	}
	return nil
}

// wantedInstead says what a documented type takes, if a module cannot convert v to it, and else returns "".
func wantedInstead(v starlark.Value, documented string) string {
	kind := v.Type()
	isContainer := kind == "list" || kind == "tuple" || kind == "dict"
	_, isBool := ansiblemod.ParseBool(scalarText(v))
	_, notNumber := strconv.ParseFloat(strings.TrimSpace(scalarText(v)), 64)
	switch {
	case documented == "bool" && !isBool:
		return "True or False"
	case (documented == "int" || documented == "float") && (isContainer || kind == "string" && notNumber != nil):
		return "a number"
	case (documented == "str" || documented == "path") && isContainer: // it would get Python's spelling of that
		return "a string"
	case documented == "dict" && kind != "dict" && kind != "string":
		return "a dict"
	case documented == "list" && kind == "dict":
		return "a list"
	}
	return ""
}
