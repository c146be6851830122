//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"strings"
)

// works makes each kind of work, at a size, in an empty folder.
var works = map[string]func(dir string, size int) (*work, error){
	"graph": scriptOnly(graphWork), "hcl": scriptOnly(hclWork), "peers": scriptOnly(peersWork), "cluster": scriptOnly(clusterWork), "check": scriptOnly(checkWork),
	"steps": stepsWork, "programs": programsWork, "drift": driftWork, "file": fileWork, "tree": treeWork, "stream": streamWork, "fanout": fanoutWork,
	"ceiling": ceilingWork, "crowd": crowdWork, "modules": modulesWork, "inventory": inventoryWork,
	"machines": scriptOnly(machinesWork), "limits": limitsWork,
}

// scriptOnly is for work that needs no files or servers.
func scriptOnly(sized func(size int) *work) func(string, int) (*work, error) {
	return func(_ string, size int) (*work, error) { return sized(size), nil }
}

const (
	graphScript = `for i in range(%d):
    a = null_resource("a%%d" %% i)
    null_resource("b%%d" %% i, triggers = {"a": a.id})
`
	peersScript = `ids = ",".join([null_resource("a%%d" %% i).id for i in range(%[1]d)])
for i in range(%[1]d):
    null_resource("b%%d" %% i, triggers = {"all": ids})
`
	graphModule = `resource "terraform_data" "a" { count = %[1]d }
locals { ids = %[2]s }
resource "terraform_data" "b" {
  count            = %[1]d
  triggers_replace = %[3]s
}
`
	clusterScript = `nodes = [loopback.instance("zk%%d" %% i) for i in range(%d)]
peers = ",".join([node.private_ip for node in nodes])
for i, node in enumerate(nodes):
    node.provision("cluster", [
        file("myid", content = "%%d\n" %% (i + 1)),
        file("peers", content = peers + "\n"),
        remote_exec("cat myid peers"),
    ])
`
	machinesScript = `for i in range(%d):
    address = "10.%%d.%%d.%%d" %% (i // 65536, i // 256 %% 256, i %% 256)
    instance("host%%d" %% i, connection = ssh(address, user = "deploy"), provision = [
        file("/etc/app.conf", content = "id = %%d\nlisten = %%s\n" %% (i, address)),
        remote_exec("app register --id %%d" %% i),
    ])
`
	// peersUpTo is the size past which the peers would take many minutes over a graph.
	peersUpTo = 2000
)

// graphWork has resources of which half read one id each.
func graphWork(size int) *work {
	return stateWork(size/2*2, fmt.Sprintf(graphScript, size/2), graphHCL(size))
}

// hclWork is graphWork with the peers' own HCL for starprov too.
func hclWork(size int) *work {
	w := graphWork(size)
	w.entrants[0].files = map[string]string{"main.star": `terraform_module("", ".")`, "main.tf": graphHCL(size)}
	return w
}

func graphHCL(size int) string {
	return fmt.Sprintf(graphModule, size/2, "0", "terraform_data.a[count.index].id")
}

// peersWork has resources that each read as many other ids.
func peersWork(size int) *work {
	module := fmt.Sprintf(graphModule, size, `join(",", terraform_data.a[*].id)`, "local.ids")
	return stateWork(2*size, fmt.Sprintf(peersScript, size), module)
}

func stateWork(resources int, script, module string) *work {
	enter := func(tool, file, text, yes, detailed string) entrant {
		return entrant{tool, map[string]string{file: text}, []phase{
			{name: "plan", command: tool + " plan"},
			{name: "apply", command: tool + " apply " + yes, check: recorded(tool, resources)},
			{name: "plan again", command: tool + " plan " + detailed},
		}}
	}
	w := &work{entrants: []entrant{enter("starprov", "main.star", script, "--yes", "--detailed-exitcode")}}
	if resources <= peersUpTo {
		for _, tool := range []string{"tofu", "terraform"} {
			w.entrants = append(w.entrants, enter(tool, "main.tf", module, "-auto-approve", "-detailed-exitcode"))
		}
	}
	return w
}

func recorded(tool string, resources int) func(dir, output string) error {
	return func(dir, _ string) error {
		list := exec.Command(tool, "state", "list")
		list.Dir = dir
		lines, err := list.Output()
		if count := strings.Count(string(lines), "\n"); err == nil && count != resources {
			return fmt.Errorf("state holds %d resources, not %d", count, resources)
		}
		return err
	}
}

// clusterWork plans examples/cluster with more members.
func clusterWork(size int) *work { return planOfMachines(clusterScript, size) }

// machinesWork plans a task on each of many machines that exist. A plan dials none of them.
func machinesWork(size int) *work { return planOfMachines(machinesScript, size) }

func planOfMachines(script string, size int) *work {
	summary := fmt.Sprintf("Plan: %[1]d to create, %[1]d to run.", size)
	return alone(fmt.Sprintf(script, size), phase{name: "plan", command: "starprov plan", check: says(summary)})
}

func checkWork(size int) *work {
	return alone(fmt.Sprintf(clusterScript, size), phase{name: "check", command: "starprov check"})
}

// alone is work for starprov only.
func alone(script string, phases ...phase) *work {
	return &work{entrants: []entrant{{"starprov", map[string]string{"main.star": script}, phases}}}
}
