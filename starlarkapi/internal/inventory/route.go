package inventory

import (
	"path"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// routeVariables lists, for each of Ansible's connections, the variables that change the way to a host and are not read.
var routeVariables = map[string][]string{
	"ssh":      {"ansible_ssh_executable"},
	"paramiko": {"ansible_paramiko_host", "ansible_paramiko_port", "ansible_paramiko_user", "ansible_paramiko_proxy_command"},
	"winrm":    {"ansible_winrm_proxy", "ansible_winrm_path"},
	"psrp":     {"ansible_psrp_proxy", "ansible_psrp_path"},
}

// CheckRoute refuses a variable that [Host.Connection] would pass over, and without which another machine may answer.
func (h *Host) CheckRoute(engine *deferred.Engine) error {
	c := &connector{host: h, engine: engine}
	kind := c.word("ansible_connection")
	plugin := strings.TrimSuffix(kind[strings.LastIndexByte(kind, '.')+1:], "_ssh")
	if plugin == "" || plugin == "smart" {
		plugin = "ssh"
	}
	for _, name := range routeVariables[plugin] {
		value := c.word(name)
		isDefault := value == "" || plugin == "ssh" && path.Base(value) == "ssh" || strings.Trim(value, "/") == "wsman"
		if !isDefault {
			c.fail(deferred.Errorf("%s is not supported", name).Hint("remove it, and put the way to an SSH host in ~/.ssh/config,\n" + OwnConnectionHint))
		}
	}
	return c.err
}
