//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

const (
	driftParts = 10
	driftSteps = `[[
        directory("/srv/d%%d" %% part, mode = "0750"),
        file("/srv/d%%d/conf" %% part, content = "part %%d\n" %% part, mode = "0640"),
        line_in_file("/srv/settings%%d" %% part, "port = 80", match = "^port "),
    ] for part in range(%d)]`
	driftTasks = `  - file: {path: /srv/d%[1]d, state: directory, mode: "0750"}
  - copy: {dest: /srv/d%[1]d/conf, content: "part %[1]d\n", mode: "0640"}
  - lineinfile: {path: /srv/settings%[1]d, line: "port = 80", regexp: "^port "}
`
)

// driftWork looks for drift in ten folders, ten files and ten lines on each host. There is none, until
// starprov has to find one edit.
func driftWork(dir string, hosts int) (*work, error) {
	d := &delivery{payload: filepath.Join(dir, "payload")}
	w, err := d.start(hosts, roundTrip, nil)
	if err != nil {
		return w, err
	}
	w.reset = d.configure
	var tasks string
	for part := range driftParts {
		tasks += fmt.Sprintf(driftTasks, part)
	}
	script := `load("@std//files.star", "directory", "line_in_file")` + d.script(fmt.Sprintf(driftSteps, driftParts))
	edit := func() error {
		return os.WriteFile(d.Hosts()[hosts-1].Path("/srv/settings0"), []byte("name = app\nport = 81\n"), 0o644)
	}
	w.entrants = []entrant{
		{"starprov", map[string]string{"main.star": script}, []phase{
			{name: "apply", command: "starprov apply --yes"},
			{name: "look", command: "starprov plan --live --detailed-exitcode"},
			{name: "one edited", command: "starprov plan --live", before: edit, check: saysTimes("| port = 81", 1)},
		}},
		{"ssh", nil, []phase{{
			name: "look", check: saysTimes("port = 80", hosts*driftParts),
			command: d.forEachHost(d.login() + " 'cd /srv; stat -c %a d? d?/conf; sha256sum d?/conf; cat settings?'"),
		}}},
		{"ansible", d.ansibleFiles(tasks), []phase{{name: "look", command: runPlay + " --check --diff", check: saysTimes("changed=0", hosts)}}},
	}
	return w, nil
}

// configure puts on each host what the work declares.
func (d *delivery) configure() (err error) {
	for _, host := range d.Hosts() {
		for part := range driftParts {
			folder, settings := host.Path(fmt.Sprint("/srv/d", part)), host.Path(fmt.Sprint("/srv/settings", part))
			conf := filepath.Join(folder, "conf")
			err = errors.Join(err, os.MkdirAll(folder, 0o750),
				os.WriteFile(conf, fmt.Appendf(nil, "part %d\n", part), 0o640),
				os.WriteFile(settings, []byte("name = app\nport = 80\n"), 0o644))
			for _, path := range []string{folder, conf, settings} {
				err = errors.Join(err, os.Chown(path, sshfleet.UserID, sshfleet.UserID))
			}
		}
	}
	return err
}

func saysTimes(wanted string, count int) func(dir, output string) error {
	return func(_, output string) error {
		if got := strings.Count(output, wanted); got != count {
			return fmt.Errorf("the output has %q %d times, and not %d", wanted, got, count)
		}
		return nil
	}
}
