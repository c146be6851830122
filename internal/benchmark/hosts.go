//go:build unix

package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

const roundTrip = 40 * time.Millisecond

// delivery is work on real OpenSSH hosts: a payload goes to /srv/payload, and then commands run.
type delivery struct {
	*sshfleet.Fleet
	payload  string
	isFolder bool
	commands []string
}

// stepsWork sends a small file to each host, and runs ten commands there.
func stepsWork(dir string, hosts int) (*work, error) { return commandsWork(dir, hosts, "echo") }

// programsWork is stepsWork with commands that each start a program, beside OpenSSH alone.
func programsWork(dir string, hosts int) (*work, error) {
	w, err := commandsWork(dir, hosts, "/bin/echo")
	if err == nil {
		w.entrants = w.entrants[:2]
	}
	return w, err
}

func commandsWork(dir string, hosts int, echo string) (*work, error) {
	d := &delivery{payload: filepath.Join(dir, "payload")}
	for i := range 10 {
		d.commands = append(d.commands, fmt.Sprintf("%s %d >> /srv/log", echo, i))
	}
	return d.start(hosts, roundTrip, writeRandom(d.payload, 1024))
}

func fileWork(dir string, mib int) (*work, error) {
	d := &delivery{payload: filepath.Join(dir, "payload")}
	return d.start(1, roundTrip, writeRandom(d.payload, int64(mib)<<20))
}

// treeWork sends a folder of files of 1 KiB, and then again with one changed.
func treeWork(dir string, files int) (*work, error) {
	d := &delivery{payload: filepath.Join(dir, "payload"), isFolder: true}
	var err error
	for i := range files {
		err = errors.Join(err, writeRandom(filepath.Join(d.payload, fmt.Sprint("d", i%40), fmt.Sprint("f", i)), 1024))
	}
	w, err := d.start(1, roundTrip, err)
	if err == nil {
		w.entrants[0].phases = append(w.entrants[0].phases, phase{
			name: "one changed", command: "starprov apply --yes",
			before: func() error { return writeRandom(filepath.Join(d.payload, "d0", "f0"), 1024) },
			check: func(dir, output string) error {
				return errors.Join(says(" 1 copied")(dir, output), d.check(dir, output))
			},
		})
	}
	return w, err
}

// streamWork and fanoutWork show what a transfer costs in memory.
func streamWork(dir string, mib int) (*work, error) {
	d := &delivery{payload: filepath.Join(dir, "payload")}
	return withoutPeers(d.start(1, 0, writeRandom(d.payload, int64(mib)<<20)))
}

func fanoutWork(dir string, hosts int) (*work, error) {
	d := &delivery{payload: filepath.Join(dir, "payload")}
	return withoutPeers(d.start(hosts, 0, writeRandom(d.payload, 16<<20)))
}

func withoutPeers(w *work, err error) (*work, error) {
	if err == nil {
		w.entrants = w.entrants[:1]
	}
	return w, err
}

func writeRandom(path string, size int64) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, size)
	return errors.Join(err, file.Close())
}

// start starts the hosts, unless the payload could not be made. starprov is the first entrant.
func (d *delivery) start(hosts int, delay time.Duration, err error) (*work, error) {
	if err != nil {
		return nil, err
	}
	d.Fleet, err = sshfleet.Create(filepath.Join(filepath.Dir(d.payload), "fleet"))
	if err != nil {
		return nil, err
	}
	d.Network = "127.0.1"
	d.Port = 22
	w := &work{reset: d.empty, close: d.Close}
	for range hosts {
		if _, err := d.Add(sshfleet.Options{RTT: delay}); err != nil {
			return w, err
		}
	}
	w.entrants = []entrant{d.byStarprov(), d.bySSH(), d.byHCL("tofu"), d.byHCL("terraform"), d.byAnsible()}
	return w, nil
}

func (d *delivery) empty() (err error) {
	for _, host := range d.Hosts() {
		err = errors.Join(err, os.RemoveAll(filepath.Join(host.Dir, "srv", "payload")), os.RemoveAll(filepath.Join(host.Dir, "srv", "log")))
	}
	return err
}

func (d *delivery) check(_, _ string) error {
	for _, host := range d.Hosts() {
		if report, err := exec.Command("diff", "-rq", d.payload, filepath.Join(host.Dir, "srv", "payload")).CombinedOutput(); err != nil {
			return fmt.Errorf("%s lacks the payload: %.500s", host.Name, report)
		}
		log, _ := os.ReadFile(filepath.Join(host.Dir, "srv", "log"))
		if want := strings.Split("0123456789", "")[:len(d.commands)]; !slices.Equal(strings.Fields(string(log)), want) {
			return fmt.Errorf("%s logged %q", host.Name, log)
		}
	}
	return nil
}

func (d *delivery) enter(tool, command string, files map[string]string) entrant {
	return entrant{tool, files, []phase{{name: "apply", command: command, check: d.check}}}
}

func (d *delivery) byStarprov() entrant {
	commands, _ := json.Marshal(append([]string{}, d.commands...))
	steps := fmt.Sprintf(`[file("/srv/payload", source = %q)] + [remote_exec(command) for command in %s]`, d.payload, commands)
	return d.enter("starprov", "starprov apply --yes", map[string]string{"main.star": d.script(steps)})
}

// script gives each host a task with steps.
func (d *delivery) script(steps string) string {
	return fmt.Sprintf(`
for i in range(1, %d + 1):
    host = instance("h%%d" %% i, ssh("127.0.1.%%d" %% i, user = "deploy", private_key_file = %q, known_hosts = %q))
    host.provision("work", %s)
`, len(d.Hosts()), d.KeyFile, d.KnownHosts, steps)
}

// sshOptions chooses OpenSSH's quickest key exchange and cipher.
func (d *delivery) sshOptions() string {
	return fmt.Sprintf("-i %s -o UserKnownHostsFile=%s -o BatchMode=yes -o KexAlgorithms=curve25519-sha256 -c aes128-gcm@openssh.com", d.KeyFile, d.KnownHosts)
}

// bySSH is the floor: one session a host, and no state.
func (d *delivery) bySSH() entrant {
	login := d.login()
	one := fmt.Sprintf("%s 'cat > /srv/payload; %s' < %s", login, strings.Join(d.commands, "; "), d.payload)
	if d.isFolder {
		one = fmt.Sprintf("tar cC %s payload | %s tar xC /srv", filepath.Dir(d.payload), login)
	}
	return d.enter("ssh", d.forEachHost(one), nil)
}

// login is the start of a command for [delivery.forEachHost].
func (d *delivery) login() string { return "ssh " + d.sshOptions() + " deploy@127.0.1.$i" }

func (d *delivery) forEachHost(command string) string {
	return fmt.Sprintf("for i in $(seq %d); do %s & done; wait", len(d.Hosts()), command)
}

func (d *delivery) byHCL(tool string) entrant {
	destination := "/srv/payload"
	if d.isFolder {
		destination = "/srv"
	}
	module := fmt.Sprintf(`resource "terraform_data" "node" {
  count = %d
  connection {
    host        = "127.0.1.${count.index + 1}"
    user        = "deploy"
    private_key = file(%q)
  }
  provisioner "file" {
    source      = %q
    destination = %q
  }
`, len(d.Hosts()), d.KeyFile, d.payload, destination)
	for _, command := range d.commands {
		module += fmt.Sprintf("  provisioner \"remote-exec\" { inline = [%q] }\n", command)
	}
	return d.enter(tool, tool+" apply -auto-approve -parallelism=250", map[string]string{"main.tf": module + "}\n"})
}

func (d *delivery) byAnsible() entrant {
	tasks := fmt.Sprintf("  - copy: {src: %q, dest: /srv/}\n", d.payload)
	for _, command := range d.commands {
		tasks += fmt.Sprintf("  - shell: %q\n", command)
	}
	return d.enter("ansible", runPlay, d.ansibleFiles(tasks))
}

const runPlay = "ansible-playbook -i hosts play.yml"

func (d *delivery) ansibleFiles(tasks string) map[string]string {
	return map[string]string{
		"play.yml": "- hosts: all\n  gather_facts: false\n  strategy: free\n  tasks:\n" + tasks,
		"hosts":    fmt.Sprintf("127.0.1.[1:%d]\n", len(d.Hosts())),
		"ansible.cfg": fmt.Sprintf("[defaults]\nforks = %d\nremote_user = deploy\ntimeout = 120\ninterpreter_python = /usr/bin/python3\n"+
			"[ssh_connection]\npipelining = true\nssh_args = %s -o ControlMaster=auto -o ControlPersist=5s\n", len(d.Hosts()), d.sshOptions()),
	}
}
