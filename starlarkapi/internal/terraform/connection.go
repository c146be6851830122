package terraform

import (
	"context"
	"path"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

type connection struct {
	*runtime.Connection
	isWindows bool
	// isPowerShell is set if script_path says that inline commands are not for cmd.
	isPowerShell bool
}

// settings reads the arguments of a connection block.
type settings struct {
	site  *site
	block *config.Connection
}

// first returns the first of some arguments that is neither null nor empty, or else fallback.
func (c settings) first(fallback cty.Value, names ...string) *term.Term {
	given := make([]*term.Term, len(names))
	for i, name := range names {
		given[i] = c.site.argument(c.block.Arguments, name, fallback.Type())
	}
	return c.site.derive(c.block.At, func(_ context.Context, values []cty.Value) (cty.Value, error) {
		for _, v := range values {
			plain, _ := v.Unmark()
			if !plain.IsNull() && !plain.RawEquals(cty.StringVal("")) {
				return v, nil
			}
		}
		return fallback, nil
	}, given...)
}

func (c settings) text(names ...string) *term.Term { return c.first(cty.NullVal(cty.String), names...) }

func (c settings) flag(name string) *term.Term { return c.first(cty.NullVal(cty.Bool), name) }

func (c settings) secret(names ...string) *term.Term {
	given := c.text(names...).Apply(config.Pos(c.block.At), sensitive)
	if given.IsConstant() && !given.IsNull() {
		c.site.into.Mask(term.Plain(given.Static))
	}
	return given
}

// choice returns an argument that decides what is declared, and so cannot wait.
func (c settings) choice(name, usual, other string) string {
	v, _ := c.first(cty.StringVal(usual), name).Static.Unmark()
	if chosen := textOf(v); chosen == usual || chosen == other {
		return chosen
	}
	c.site.report(config.Problem(c.block.Arguments.Get(name).At, "", "%s must be %q or %q, and known before the plan", name, usual, other))
	return usual
}

// connection makes one of our connections of a connection block.
func (s *site) connection(block *config.Connection) connection {
	c := settings{s, block}
	made := &runtime.Connection{Pos: config.Pos(block.At), Kind: c.choice("type", "ssh", "winrm")}
	arguments := new(fields).set("host", s.argument(block.Arguments, "host", cty.String)).
		set("port", c.first(cty.NullVal(cty.Number), "port")).set("password", c.secret("password")).set("timeout", c.text("timeout"))
	isWindows := made.Kind == "winrm" || c.choice("target_platform", "unix", "windows") == "windows"
	isPowerShell := c.readScriptPath(isWindows)
	if made.Kind == "winrm" {
		auth := c.flag("use_ntlm").Apply(made.Pos, func(ntlm cty.Value) cty.Value {
			ntlm, _ = ntlm.Unmark()
			if !ntlm.IsKnown() {
				return cty.UnknownVal(cty.String)
			} else if ntlm.RawEquals(cty.True) {
				return cty.StringVal("ntlm")
			}
			return cty.StringVal("basic")
		})
		arguments.set("user", c.text("user")).set("https", c.flag("https")).set("insecure", c.flag("insecure")).set("auth", auth)
		made.Arguments = arguments.expr()
		return connection{made, true, isPowerShell}
	}
	arguments.set("user", c.first(cty.StringVal("root"), "user")).set("private_key", c.secret("private_key")).
		set("certificate", c.text("certificate")).set("host_key", c.text("host_key")).set("agent", c.flag("agent"))
	if isWindows {
		arguments.set("platform", text("windows"))
	}
	made.Arguments, made.Jump = arguments.expr(), c.bastion()
	return connection{made, isWindows, isPowerShell}
}

// readScriptPath reports whether script_path ends in .ps1 on Windows, and warns of any other.
func (c settings) readScriptPath(isWindows bool) (isPowerShell bool) {
	given := c.text("script_path")
	if given.IsNull() {
		return false
	}
	if isWindows && strings.EqualFold(path.Ext(textOf(given.Static)), ".ps1") {
		return true
	}
	c.site.into.Warn(config.Problem(c.block.Arguments.Get("script_path").At, "remove it, unless a command relies on that path",
		"script_path has no effect: starprov chooses a private place on the host for each script"))
	return false
}

// bastion returns the connection to go through, or nil. What the block does not say of it is as for the host.
func (c settings) bastion() *runtime.Connection {
	host := c.text("bastion_host")
	if host.IsNull() {
		return nil
	}
	arguments := new(fields).set("host", host).
		set("port", c.first(cty.NullVal(cty.Number), "bastion_port", "port")).
		set("user", c.first(cty.StringVal("root"), "bastion_user", "user")).
		set("password", c.secret("bastion_password", "password")).
		set("private_key", c.secret("bastion_private_key", "private_key")).
		set("certificate", c.text("bastion_certificate", "certificate")).
		set("host_key", c.text("bastion_host_key")).
		set("agent", c.flag("agent")).
		set("timeout", c.text("timeout"))
	return &runtime.Connection{Pos: config.Pos(c.block.At), Kind: "ssh", Arguments: arguments.expr()}
}
