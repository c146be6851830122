package config

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/starprov/starprov/runtime"
)

// decoder makes one module of its files' bodies.
type decoder struct {
	loader *Loader
	module *Module
	// refs lists all its references, to be checked once all is declared.
	refs     []*Ref
	removals []removal
	// declaredAt has where each name was declared, after the word for its kind.
	declaredAt map[string]hcl.Range
}

// Pos returns where a range starts.
func Pos(at hcl.Range) runtime.Pos {
	return runtime.Pos{File: at.Filename, Line: at.Start.Line, Column: at.Start.Column}
}

// Problem returns an error at a place.
func Problem(at hcl.Range, hint, format string, args ...any) *runtime.Diagnostic {
	return &runtime.Diagnostic{Pos: Pos(at), Summary: fmt.Sprintf(format, args...), Hint: hint}
}

// Problems returns the errors among HCL's diagnostics as ours.
func Problems(diagnostics hcl.Diagnostics) (problems []*runtime.Diagnostic) {
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity != hcl.DiagError {
			continue
		}
		first, size := utf8.DecodeRuneInString(diagnostic.Summary)
		problem := &runtime.Diagnostic{Summary: string(unicode.ToLower(first)) + diagnostic.Summary[size:], Detail: diagnostic.Detail}
		if diagnostic.Subject != nil {
			problem.Pos = Pos(*diagnostic.Subject)
		}
		problems = append(problems, problem)
	}
	return problems
}

func (d *decoder) fail(at hcl.Range, hint, format string, args ...any) {
	d.loader.Problems = append(d.loader.Problems, Problem(at, hint, format, args...))
}

// report keeps HCL's errors, and says whether there were any.
func (d *decoder) report(diagnostics hcl.Diagnostics) bool {
	d.loader.Problems = append(d.loader.Problems, Problems(diagnostics)...)
	return diagnostics.HasErrors()
}

// isFirst notes a declaration, and refuses a second of the same.
func (d *decoder) isFirst(what string, at hcl.Range) bool {
	first, taken := d.declaredAt[what]
	if !taken {
		d.declaredAt[what] = at
		return true
	}
	problem := Problem(at, "give one of them another name", "%s is declared twice", what)
	problem.Notes = []runtime.Note{{Pos: Pos(first), Text: "first declared here"}}
	d.loader.Problems = append(d.loader.Problems, problem)
	return false
}

func add[T comparable](d *decoder, to *Named[T], prefix, name string, at hcl.Range, thing T) {
	if !d.isFirst(prefix+name, at) {
		return
	}
	if to.byName == nil {
		to.byName = map[string]T{}
	}
	to.Names = append(to.Names, name)
	to.byName[name] = thing
}

func (d *decoder) hasLabels(b *block, count int) bool {
	if len(b.labels) != count {
		d.fail(b.at, "", "a %s block takes %s", b.kind, [...]string{"no label", "one label", "two labels"}[count])
		return false
	}
	for _, label := range b.labels {
		if !hclsyntax.ValidIdentifier(label) {
			d.fail(b.at, "a name has letters, digits, _ and -, and starts with a letter or _", "%q cannot be a name", label)
			return false
		}
	}
	return true
}

func (d *decoder) required(b *block, name string) *attribute {
	a := b.take(name)
	if a == nil {
		d.fail(b.at, "", "a %s block needs the argument %s", b.kind, name)
	}
	return a
}

func (d *decoder) atMostOne(b *block, kind string) *block {
	blocks := b.takeBlocks(kind)
	if len(blocks) == 0 {
		return nil
	}
	if len(blocks) > 1 {
		d.fail(blocks[1].at, "join them", "a %s block takes only one %s block", b.kind, kind)
	}
	d.hasLabels(blocks[0], 0)
	return blocks[0]
}

// refuseRest refuses what is left in a block, but for the attributes that are allowed.
func (d *decoder) refuseRest(b *block, allowed ...string) {
	name := strings.Join(append([]string{b.kind}, b.labels...), " ")
	for _, a := range b.attributes {
		if !slices.Contains(allowed, a.name) {
			d.fail(a.at, runtime.DidYouMean(a.name, allowed), "the argument %s is not supported in %s", a.name, name)
		}
	}
	for _, nested := range b.blocks {
		d.fail(nested.at, "", "a %s block is not supported in %s", nested.kind, name)
	}
}

// constant returns the value of an attribute that may read nothing. It is null if a is nil or wrong.
func (d *decoder) constant(a *attribute, want cty.Type) cty.Value {
	if a == nil {
		return cty.NullVal(want)
	}
	v, problems := a.syntax.Value(nil)
	if problems.HasErrors() || !v.IsWhollyKnown() {
		d.fail(a.at, "write its value out", "%s cannot be computed from variables or by functions", a.name)
		return cty.NullVal(want)
	}
	v, err := convert.Convert(v, want)
	if err != nil {
		d.fail(a.at, "", "%s is of the wrong type: %v", a.name, err)
		return cty.NullVal(want)
	}
	return v
}

func (d *decoder) text(a *attribute) string {
	v := d.constant(a, cty.String)
	if v.IsNull() {
		return ""
	}
	return v.AsString()
}

func (d *decoder) flag(a *attribute, fallback bool) bool {
	v := d.constant(a, cty.Bool)
	if v.IsNull() {
		return fallback
	}
	return v.True()
}

// unquoted reads a string as the expression in it, since old modules put references and keywords in quotes.
func unquoted(x hcl.Expression) hcl.Expression {
	template, ok := x.(*hclsyntax.TemplateExpr)
	if !ok || !template.IsStringLiteral() {
		return x
	}
	text, _ := template.Value(nil)
	inner, problems := hclsyntax.ParseExpression([]byte(text.AsString()), template.SrcRange.Filename, template.SrcRange.Start)
	if problems.HasErrors() {
		return x
	}
	return inner
}

// isKeyword reports whether an attribute is yes, and refuses all else but no.
func (d *decoder) isKeyword(a *attribute, yes, no string) bool {
	if a == nil {
		return false
	}
	word := hcl.ExprAsKeyword(unquoted(a.syntax))
	if word != yes && word != no {
		d.fail(a.at, "", "%s must be %s or %s", a.name, no, yes)
	}
	return word == yes
}

// dotted returns a path of names and keys, as in "tags.Name".
func (d *decoder) dotted(x hcl.Expression) string {
	traversal, problems := hcl.RelTraversalForExpr(unquoted(x))
	d.report(problems)
	var steps []string
	for _, traverser := range traversal {
		switch t := traverser.(type) {
		case hcl.TraverseAttr:
			steps = append(steps, t.Name)
		case hcl.TraverseIndex:
			key, err := convert.Convert(t.Key, cty.String)
			if err == nil && !key.IsNull() {
				steps = append(steps, key.AsString())
			}
		}
	}
	return strings.Join(steps, ".")
}

func (d *decoder) list(a *attribute) []hcl.Expression {
	if a == nil {
		return nil
	}
	items, problems := hcl.ExprList(a.syntax)
	d.report(problems)
	return items
}

// references reads a list of references.
func (d *decoder) references(a *attribute, in place) (list []*Expr) {
	for _, x := range d.list(a) {
		e := d.compileSyntax(unquoted(x).(hclsyntax.Expression), in)
		if e.AsRef() == nil {
			d.fail(e.At, "write type.name or module.name", "%s takes only references", a.name)
			continue
		}
		list = append(list, e)
	}
	return list
}

func (d *decoder) conditions(b *block, kind string, in place) (conditions []Condition) {
	for _, c := range b.takeBlocks(kind) {
		conditions = append(conditions, Condition{d.compile(d.required(c, "condition"), in), d.compile(d.required(c, "error_message"), in)})
		d.hasLabels(c, 0)
		d.refuseRest(c)
	}
	return conditions
}

// checkReferences refuses names that the module does not declare, even in a block that has no instances.
func (d *decoder) checkReferences() {
	m := d.module
	for _, ref := range d.refs {
		var names []string
		prefix := ref.Kind + "."
		switch ref.Kind {
		case "self":
			continue
		case "var":
			names = m.Variables.Names
		case "local":
			names = m.Locals.Names
		case "module":
			names = m.Calls.Names
		case "resource":
			names, prefix = m.Resources.Names, ""
			if r := m.Resources.Get(ref.Name); r != nil && r.IsInCheck && !ref.isInItsCheck {
				d.fail(ref.SrcRange, "move the data block out of the check block", "only its check block can read %s", ref.Name)
			}
		case "count":
			names = []string{"index"}
		case "each":
			names = []string{"key", "value"}
		case "path":
			names = []string{"module", "root", "cwd"}
		case "terraform":
			names = []string{"workspace"}
		}
		if _, isDeclared := d.declaredAt[prefix+ref.Name]; !isDeclared && !slices.Contains(names, ref.Name) {
			d.fail(ref.SrcRange, runtime.DidYouMean(ref.Name, names), "the module has no %s%s", prefix, ref.Name)
		}
	}
}
