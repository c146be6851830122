package inventory

import (
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

var groupKeys = []string{"hosts", "vars", "children"}

// groupReader reads the groups of an inventory in YAML.
type groupReader struct{ builder }

// eachEntry calls visit for the entries of a mapping, which may be empty or a single name.
func eachEntry(n *node, what string, visit func(name string, pos runtime.Pos, item *node) error) error {
	if name, isName := n.constant.(starlark.String); isName {
		return visit(string(name), n.pos, &node{pos: n.pos, constant: starlark.None})
	}
	if n.shape != mapping && !n.isNull() {
		return deferred.Errorf("%s must be a mapping", what).At(n.pos).Hint("write each entry as `name:`, with no dash before it")
	}
	for i, key := range n.keys {
		pos := runtime.Pos{File: n.pos.File, Line: n.keyLines[i]}
		name, isName := key.(starlark.String)
		if !isName {
			return deferred.Errorf("YAML takes this name for the %s %s", key.Type(), key).At(pos).Hint("put it in quotes")
		}
		if err := visit(string(name), pos, n.items[i]); err != nil {
			return err
		}
	}
	return nil
}

// eachVariable is eachEntry for variables.
func eachVariable(n *node, visit func(name string, value *node) error) error {
	if text, isText := n.constant.(starlark.String); isText && strings.Contains(string(text), ":\u00a0") {
		return deferred.Errorf("variables must be a mapping").At(n.pos).Hint(noBreakSpaceHint)
	}
	if n.shape != mapping && !n.isNull() {
		return deferred.Errorf("variables must be a mapping").At(n.pos).Hint("write each as `name: value`, with a space after the colon and no dash before it")
	}
	return eachEntry(n, "variables", func(name string, _ runtime.Pos, value *node) error { return visit(name, value) })
}

func (r groupReader) readGroups(n *node, parent *group) error {
	return eachEntry(n, "groups", func(name string, pos runtime.Pos, content *node) error {
		if problem := CheckGroupName(name); problem != nil {
			return problem.At(pos)
		}
		if content.shape != mapping && !content.isNull() {
			return deferred.Errorf("the group %s must be a mapping", name).At(pos).Hint("put its hosts under `hosts:`, each as `name:` with no dash before it")
		}
		g := r.inventory.group(name, pos)
		err := eachEntry(content, "a group", func(key string, pos runtime.Pos, item *node) error { return r.readPart(g, key, pos, item) })
		if err != nil || parent == nil {
			return err
		}
		return r.addChild(parent, g, pos)
	})
}

func (r groupReader) readPart(g *group, key string, pos runtime.Pos, item *node) error {
	if err := charge(r.engine, pos, stepsPerVariable*(1+len(item.keys))); err != nil { // aliases may repeat a part many times
		return err
	}
	switch key {
	case "hosts":
		return eachEntry(item, "hosts", func(entry string, pos runtime.Pos, variables *node) error {
			return r.readHosts(g, entry, pos, variables)
		})
	case "vars":
		return eachVariable(item, g.setVariable)
	case "children":
		return r.readGroups(item, g)
	}
	return deferred.Errorf("the group %s has the key %s", g.name, key).At(pos).
		Hint("a group has only " + strings.Join(groupKeys, ", ") + "; check the indentation").Hint(runtime.DidYouMean(key, groupKeys))
}

func (r groupReader) readHosts(g *group, entry string, pos runtime.Pos, variables *node) error {
	hosts, err := r.addHosts(g, entry, pos, len(variables.keys))
	if err != nil {
		return err
	}
	return eachVariable(variables, func(name string, value *node) error {
		for _, host := range hosts {
			host.own.set(name, value)
		}
		return nil
	})
}
