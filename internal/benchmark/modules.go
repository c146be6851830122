//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// furtherCall names the phase whose sample is what one more call of a module costs.
const furtherCall = "a further call"

// modulesWork has lineinfile change a file on one host: once, and then that and as many times more as calls says.
func modulesWork(dir string, calls int) (*work, error) {
	d := &delivery{payload: filepath.Join(dir, "payload")}
	w, err := d.start(1, 0, nil)
	if err != nil {
		return w, err
	}
	w.countsHosts = true
	ours := entrant{tool: "starprov", files: map[string]string{"main.star": fmt.Sprintf(`
host = instance("h", ssh("127.0.1.1", user = "deploy", private_key_file = %q, known_hosts = %q))
host.provision("work", [ansible_module("lineinfile", {"path": "/srv/log", "line": "line %%d" %% i, "create": True}) for i in range(var("calls", default = 1))])
`, d.KeyFile, d.KnownHosts)}}
	theirs := d.byAnsible()
	theirs.phases = nil
	for i, count := range []int{1, 1 + calls} {
		play := "- hosts: all\n  gather_facts: false\n  tasks:\n"
		lines := ""
		for n := range count {
			play += fmt.Sprintf("  - lineinfile: {path: /srv/log, line: line %d, create: true}\n", n)
			lines += fmt.Sprintf("line %d\n", n)
		}
		p := phase{name: []string{"one call", furtherCall}[i], further: count - 1, before: d.empty, check: func(_, _ string) error {
			log, _ := os.ReadFile(filepath.Join(d.Hosts()[0].Dir, "srv", "log"))
			if string(log) != lines {
				return fmt.Errorf("the host's file holds %q", log)
			}
			return nil
		}}
		p.command = fmt.Sprintf("starprov apply --yes --state %d.db --var calls=%[1]d", count)
		ours.phases = append(ours.phases, p)
		theirs.files[fmt.Sprint(count, ".yml")] = play
		p.command = fmt.Sprintf("ansible-playbook -i hosts %d.yml", count)
		theirs.phases = append(theirs.phases, p)
	}
	theirs.files["ansible.cfg"] = strings.ReplaceAll(theirs.files["ansible.cfg"], "ControlPersist=5s", "ControlPersist=60s")
	w.entrants = []entrant{ours, theirs}
	return w, nil
}

// allCPU returns the CPU time of every process that is in the benchmark's namespace or has ended there, the hosts' among them.
func allCPU() time.Duration {
	const tick = 10 * time.Millisecond
	var total time.Duration
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		stat, err := os.ReadFile(path)
		if err != nil { // it has ended, and counts with its parent
			continue
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, field := range fields[11:15] { // user and system time, its own and its children's
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	}
	return total
}

// perFurther returns what each of count further calls has added to the sample of one call.
func (s sample) perFurther(one sample, count int) sample {
	s.wall = (s.wall - one.wall) / time.Duration(count)
	s.cpu = (s.cpu - one.cpu) / time.Duration(count)
	return s
}
