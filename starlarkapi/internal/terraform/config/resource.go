package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// addressOf returns the address of a resource block or a data block.
func addressOf(b *block) string {
	address := strings.Join(b.labels, ".")
	if b.kind == "data" {
		return "data." + address
	}
	return address
}

func (d *decoder) resource(b *block) {
	firstRef := len(d.refs)
	repeated, in := d.repeated(b)
	r := &Resource{Repeated: repeated, Type: b.labels[0], IsData: b.kind == "data"}
	add(d, &d.module.Resources, "", addressOf(b), b.at, r)
	providerName, _, _ := strings.Cut(r.Type, "_")
	r.Provider = d.module.ProviderKey(providerName)
	if a := b.take("provider"); a != nil {
		r.Provider = d.providerKey(a.syntax)
	}
	if r.IsRemoteState() {
		r.Provider = ProviderKey{}
		d.refuseRest(b, "backend", "config", "workspace", "defaults")
	}
	if lifecycle := d.atMostOne(b, "lifecycle"); lifecycle != nil {
		d.lifecycle(r, lifecycle, in)
	}
	if !r.IsData {
		d.provisioners(r, b, place{in.count, in.each, true})
	}
	switch {
	case r.Type == TypeNull && !r.IsData:
		r.Provider = ProviderKey{}
		d.refuseRest(b, "triggers")
	case r.Type == TypeData && !r.IsData:
		r.Provider = ProviderKey{}
		d.refuseRest(b, "input", "triggers_replace")
	}
	r.Arguments = d.arguments(&b.body, in)
	for _, ref := range d.refs[firstRef:] {
		if r.IsData && ref.Kind == "resource" && !strings.HasPrefix(ref.Name, "data.") && !slices.Contains(r.Names, ref.Name) {
			r.Names = append(r.Names, ref.Name)
		}
	}
}

func (d *decoder) lifecycle(r *Resource, b *block, in place) {
	r.Preconditions = d.conditions(b, "precondition", in)
	r.Postconditions = d.conditions(b, "postcondition", place{in.count, in.each, true})
	if r.IsData {
		d.refuseRest(b)
		return
	}
	r.CreateBeforeDestroy = d.flag(b.take("create_before_destroy"), false)
	r.PreventDestroy = d.flag(b.take("prevent_destroy"), false)
	ignored := b.take("ignore_changes")
	if ignored != nil && hcl.ExprAsKeyword(ignored.syntax) == "all" {
		r.IgnoreChanges = []string{"*"}
	} else {
		for _, path := range d.list(ignored) {
			r.IgnoreChanges = append(r.IgnoreChanges, d.dotted(path))
		}
	}
	r.ReplaceWith = d.references(b.take("replace_triggered_by"), in)
	for _, e := range r.ReplaceWith {
		if ref := e.AsRef(); ref.Kind != "resource" || strings.HasPrefix(ref.Name, "data.") {
			d.fail(e.At, "put the value in the input of a terraform_data, and name that", "replace_triggered_by takes only resources")
		}
	}
	d.refuseRest(b)
}

func (d *decoder) provisioners(r *Resource, b *block, in place) {
	r.Connection = d.connection(d.atMostOne(b, "connection"), nil, in)
	for _, declared := range b.takeBlocks("provisioner") {
		if !d.hasLabels(declared, 1) {
			continue
		}
		p := &Provisioner{At: declared.at, Kind: declared.labels[0]}
		p.OnDestroy = d.isKeyword(declared.take("when"), "destroy", "create")
		p.Continues = d.isKeyword(declared.take("on_failure"), "continue", "fail")
		p.Connection = d.connection(d.atMostOne(declared, "connection"), r.Connection, in)
		d.checkProvisioner(p.Kind, declared)
		switch c := cmp.Or(p.Connection, r.Connection); {
		case p.Kind == "local-exec":
		case c == nil:
			d.fail(p.At, "add connection { host = ... }", "a %s provisioner needs a connection block", p.Kind)
		case c.Arguments.Get("host") == nil:
			d.fail(c.At, "", "a connection block needs the argument host")
		}
		p.Arguments = d.arguments(&declared.body, in)
		r.Provisioners = append(r.Provisioners, p)
	}
}

func (d *decoder) checkProvisioner(kind string, b *block) {
	needsOneOf := func(names ...string) {
		given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return b.find(name) == nil })
		if len(given) == 0 {
			d.fail(b.at, "", "a %s provisioner needs %s", kind, strings.Join(names, " or "))
		}
	}
	switch kind {
	case "file":
		d.refuseRest(b, "source", "content", "destination")
		needsOneOf("source", "content")
		needsOneOf("destination")
	case "remote-exec":
		d.refuseRest(b, "inline", "script", "scripts")
		needsOneOf("inline", "script", "scripts")
		if len(b.attributes) > 1 {
			d.fail(b.attributes[1].at, "keep one of them", "a remote-exec provisioner takes only one of inline, script and scripts")
		}
	case "local-exec":
		d.refuseRest(b, "command", "working_dir", "interpreter", "environment", "quiet")
		needsOneOf("command")
	default:
		d.fail(b.at, "there are file, remote-exec and local-exec", "the provisioner %s is not supported", kind)
	}
}

// connection reads a connection block, which takes what it leaves out from outer. Either may be nil.
func (d *decoder) connection(b *block, outer *Connection, in place) *Connection {
	if b == nil {
		return nil
	}
	d.refuseRest(b, "type", "host", "port", "user", "password", "timeout", "script_path", "private_key", "certificate", "agent",
		"host_key", "target_platform", "bastion_host", "bastion_port", "bastion_user", "bastion_password", "bastion_private_key",
		"bastion_certificate", "bastion_host_key", "https", "insecure", "use_ntlm")
	c := &Connection{At: b.at, Arguments: d.arguments(&b.body, in)}
	if outer != nil {
		for _, argument := range outer.Arguments {
			if c.Arguments.Get(argument.Name) == nil {
				c.Arguments = append(c.Arguments, argument)
			}
		}
	}
	return c
}
