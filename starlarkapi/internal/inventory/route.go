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

// checkRoute refuses a variable that would be passed over, and without which another machine may answer.
func (c *connector) checkRoute(plugin string) {
	plugin = strings.TrimSuffix(plugin, "_ssh")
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
}
