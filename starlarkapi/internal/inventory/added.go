package inventory

import (
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// addedNames are the variables that Ansible gives every host, beside hostvars.
var addedNames = []string{"inventory_hostname", "inventory_hostname_short", "group_names", "groups", "inventory_dir", "inventory_file", "playbook_dir"}

// added returns one of addedNames, or nil.
func (h *Host) added(name string) starlark.Value {
	switch name {
	case "inventory_hostname":
		return starlark.String(h.Name)
	case "inventory_hostname_short":
		if short, _, _ := strings.Cut(h.Name, "."); !isAddress(h.Name) {
			return starlark.String(short)
		}
		return starlark.String(h.Name)
	case "group_names":
		return Strings(h.Groups())
	case "groups":
		return h.inventory.groupNames()
	case "inventory_dir":
		return starlark.String(filepath.Dir(h.file))
	case "inventory_file":
		return starlark.String(h.file)
	case "playbook_dir":
		return starlark.String(h.inventory.dir)
	}
	return nil
}

// connectionAliases gives the other name of a variable of the connection.
var connectionAliases = map[string]string{
	"ansible_host": "ansible_ssh_host", "ansible_ssh_host": "ansible_host",
	"ansible_port": "ansible_ssh_port", "ansible_ssh_port": "ansible_port",
	"ansible_user": "ansible_ssh_user", "ansible_ssh_user": "ansible_user",
}

// ofConnection returns what Ansible's connection sets for the host of a task that lacks the variable, or nil.
func (h *Host) ofConnection(name string) *node {
	alias, hasAlias := connectionAliases[name]
	switch {
	case hasAlias && h.variable(alias) != nil:
		return h.variable(alias)
	case name == "ansible_host", name == "ansible_ssh_host":
		return &node{constant: starlark.String(h.Name)}
	case name == "ansible_connection":
		return &node{constant: starlark.String("ssh")}
	}
	return nil
}

func isOfPlay(name string) bool {
	return slices.Contains([]string{"play_hosts", "ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch"}, name)
}

// Strings returns a frozen list.
func Strings(texts []string) *starlark.List {
	items := make([]starlark.Value, len(texts))
	for i, text := range texts {
		items[i] = starlark.String(text)
	}
	result := starlark.NewList(items)
	result.Freeze()
	return result
}

func (inv *Inventory) groupsForTemplates() *starlark.Dict {
	groups := starlark.NewDict(len(inv.groups))
	for _, g := range inv.Fleet.Groups {
		names := make([]string, len(g.Members))
		for i, member := range g.Members {
			names[i] = inv.Hosts[member].Name
		}
		_ = groups.SetKey(starlark.String(g.Name), Strings(names)) // the keys are strings
	}
	groups.Freeze()
	return groups
}
