//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	inventoryGroups = 50
	inventoryScript = `hosts = inventory("../hosts.ini").hosts
for host in hosts:
    host.provision("config", [file("/etc/app.conf", content = jinja("../app.conf.j2", **host.vars))])
print("rendered for", len(hosts))
`
	inventoryTemplate = `# {{ ansible_managed }}
name = {{ inventory_hostname }}
listen = {{ listen }}
workers = {{ workers | default(4) }}
{% for server in ntp_servers %}
ntp = {{ server }}
{% endfor %}
`
)

// inventoryWork checks a script that renders a template for each host. Ansible only lists the inventory.
func inventoryWork(dir string, size int) (*work, error) {
	files := map[string]string{
		"app.conf.j2":        inventoryTemplate,
		"group_vars/all.yml": "ansible_user: deploy\nlisten: '{{ ansible_host }}:{{ port }}'\nntp_servers: [ntp1.example.com, ntp2.example.com]\n",
	}
	var hosts strings.Builder
	for group := range inventoryGroups {
		files[fmt.Sprintf("group_vars/group%d.yml", group)] = fmt.Sprintf("port: %d\nworkers: %d\n", 8000+group, 1+group%8)
		fmt.Fprintf(&hosts, "[group%d]\n", group)
		for i := group; i < size; i += inventoryGroups {
			fmt.Fprintf(&hosts, "host%d ansible_host=10.0.%d.%d\n", i, i/250, 1+i%250)
		}
	}
	files["hosts.ini"] = hosts.String()
	if err := os.Mkdir(filepath.Join(dir, "group_vars"), 0o755); err != nil {
		return nil, err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return nil, err
		}
	}
	w := alone(inventoryScript, phase{name: "check", command: "starprov check", check: says(fmt.Sprint("rendered for ", size))})
	list := phase{name: "check", command: "ansible-inventory -i ../hosts.ini --list", check: says(fmt.Sprintf(`"host%d": {`, size-1))}
	w.entrants = append(w.entrants, entrant{tool: "ansible", phases: []phase{list}})
	return w, nil
}
