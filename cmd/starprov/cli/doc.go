package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
	"github.com/starprov/starprov/starlarkapi"
)

func docCommand() command {
	return command{
		name:     "doc",
		operands: "[NAME] [FUNCTION]",
		summary:  "Describe a builtin, a library, or a provider's type",
		details: `NAME is such as file, cidr.host, provision, package, aws_instance, data.aws_ami
or aws.functions.arn_parse. The providers are those of the script.
For a library, such as lib/web.star or @std//files.star, it prints the
docstrings, or that of one FUNCTION. None of the library is run.`,
		define: defineDoc,
	}
}

func defineDoc(flags *pflag.FlagSet) action {
	source := addScriptFlags(flags).withPath(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		if len(operands) == 0 {
			return env.printLines("", builtinIndex(env.program.allBuiltins()))
		}
		name := operands[0]
		if isModule(name) {
			return describeModule(ctx, env, scriptPath([]string{cmp.Or(source.path, defaultScript)}), name, operands[1:])
		}
		if len(operands) > 1 {
			return &runtime.Diagnostic{Summary: fmt.Sprintf("`starprov doc` did not expect %q", operands[1]), Hint: "only a file such as lib/web.star takes a name after it"}
		}
		var known, helps []string
		for _, builtin := range env.program.allBuiltins() {
			if builtin.Name == name {
				return env.printf("%s\n", strings.TrimSpace(builtin.Help()))
			}
			// "cidr" stands for its members, and "provision" for the method.
			if strings.HasPrefix(builtin.Name, name+".") || strings.HasSuffix(builtin.Name, "."+name) {
				helps = append(helps, strings.TrimSpace(builtin.Help()))
			}
			known = append(known, builtin.Name)
		}
		for _, function := range stdFunctions() {
			if function.name == name {
				helps = append(helps, function.help)
			}
			known = append(known, function.name)
		}
		if len(helps) > 0 {
			return env.printf("%s\n", strings.Join(helps, "\n\n"))
		}
		s, err := source.open(ctx, env, nil)
		if err != nil {
			return err
		}
		return s.describeType(ctx, name, known)
	}
}

func builtinIndex(builtins []starlarkapi.Builtin) []string {
	var lines []string
	group := ""
	for _, builtin := range builtins {
		if builtin.Group != group {
			group = builtin.Group
			lines = append(lines, "", group)
		}
		lines = append(lines, indexEntry(builtin.Name, builtin.Doc)...)
	}
	lines = append(lines, "", "To load from @std")
	for _, function := range stdFunctions() {
		lines = append(lines, indexEntry(function.name, function.doc)...)
	}
	return append(lines[1:], "", "`starprov doc NAME` describes one.")
}

func indexEntry(name, doc string) (lines []string) {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(doc), " "), ". ")
	line := fmt.Sprintf("  %-20s", name)
	for word := range strings.FieldsSeq(strings.TrimSuffix(sentence, ".")) {
		if len(line)+1+len(word) > helpWidth {
			lines, line = append(lines, line), fmt.Sprintf("  %-20s", "")
		}
		line += " " + word
	}
	return append(lines, line)
}

// describeType looks for name among the types of the script's providers; known are other names to suggest.
func (s *script) describeType(ctx context.Context, name string, known []string) error {
	language := s.languageOptions()
	language.UnknownInputs = true
	language.Print = nil
	program, err := starlarkapi.Evaluate(ctx, s.path, language)
	if err != nil {
		unknown := runtime.Diagnostics(unknownName("builtin", name, known, "starprov doc"))[0]
		if strings.Contains(name, "_") && !s.isMissing() {
			unknown.Detail = "a provider's types are known only from a script that passes `starprov check`"
		}
		return unknown
	}
	typeName, isData := strings.CutPrefix(name, "data.")
	for _, provider := range program.Providers {
		if _, builtIn := s.env.program.providers()[provider.Source]; builtIn {
			continue
		}
		request := runtime.ProviderRequest{Source: provider.Source, Version: provider.Version, Dir: program.Dir, Warn: func(*runtime.Diagnostic) {}}
		catalog, err := tfplugin.Describe(ctx, request, s.pluginOptions())
		if err != nil {
			return err
		}
		for _, function := range catalog.Functions() {
			if strings.HasSuffix("."+name, ".functions."+function) || name == function {
				signature, description, err := catalog.Function(function)
				if err != nil {
					return err
				}
				return render.Type(s.env.stdout, signature+", of "+catalog.Source+" "+catalog.Version, description)
			}
			known = append(known, path.Base(catalog.Source)+".functions."+function)
		}
		for _, offered := range catalog.Types() {
			if offered == (runtime.ResourceType{Name: strings.ReplaceAll(typeName, ".", "_"), Data: isData}) {
				description, err := catalog.Type(offered)
				if err != nil {
					return err
				}
				return render.Type(s.env.stdout, name+", of "+catalog.Source+" "+catalog.Version, description)
			}
			if offered.Data {
				offered.Name = "data." + offered.Name
			}
			known = append(known, offered.Name)
		}
	}
	return unknownName("builtin or type", name, known, "starprov doc")
}
