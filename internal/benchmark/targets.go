//go:build unix

package main

import (
	"fmt"
	"io"
	"slices"
)

// target bounds a median, or the ratio of two.
type target struct {
	name        string
	figure      func(sample) float64
	of, over    row
	least, most float64
}

var targets = func() []target {
	const us = "starprov"
	besideSSH := func(work, phase string, most float64) target {
		name := fmt.Sprintf("%s: at most %g x OpenSSH's time", work, most)
		return target{name: name, figure: seconds, of: row{work, phase, us}, over: row{work, phase, "ssh"}, most: most}
	}
	besideTofu := func(work, phase string, least float64) target {
		name := fmt.Sprintf("%s, %s: %g x faster than OpenTofu", work, phase, least)
		return target{name: name, figure: seconds, of: row{work, phase, "tofu"}, over: row{work, phase, us}, least: least}
	}
	under := func(work, phase string, most float64, unit string, figure func(sample) float64) target {
		return target{name: fmt.Sprintf("%s, %s: under %g %s", work, phase, most, unit), figure: figure, of: row{work, phase, us}, most: most}
	}
	list := []target{
		besideSSH("steps:50", "apply", 1.2), besideSSH("drift:20", "look", 2), besideSSH("file:64", "apply", 0.75), besideSSH("tree:2000", "apply", 1.5),
		besideTofu("graph:1000", "plan", 100), besideTofu("graph:1000", "apply", 100),
		besideTofu("hcl:1000", "plan", 30), besideTofu("hcl:1000", "apply", 30),
		besideTofu("peers:1000", "apply", 30), besideTofu("peers:1000", "plan again", 30),
		under("peers:1000", "apply", 100, "MiB", mebibytes), under("peers:1000", "plan again", 100, "MiB", mebibytes),
		under("stream:2048", "apply", 200, "MiB", mebibytes), under("fanout:200", "apply", 200, "MiB", mebibytes),
		{
			name:   "modules:50: a further call costs a twentieth of Ansible's CPU time",
			figure: cpuSeconds, of: row{"modules:50", furtherCall, "ansible"}, over: row{"modules:50", furtherCall, us}, least: 20,
		},
		under("check:3", "check", 0.03, "s", seconds),
	}
	linear := func(large, small, phase string) {
		of := row{large, phase, us}
		over := row{small, phase, us}
		list = append(list,
			target{name: fmt.Sprintf("%s, %s: at most 12 x the time of %s", large, phase, small), figure: seconds, of: of, over: over, most: 12},
			target{name: fmt.Sprintf("%s, %s: at most 12 x its memory", large, phase), figure: mebibytes, of: of, over: over, most: 12},
			under(large, phase, 1024, "MiB", mebibytes))
	}
	for _, phase := range []string{"plan", "apply", "plan again"} {
		linear("graph:100000", "graph:10000", phase)
		linear("hcl:10000", "hcl:1000", phase)
		linear("hcl:100000", "hcl:10000", phase)
	}
	linear("cluster:5000", "cluster:500", "plan")
	linear("machines:100000", "machines:10000", "plan")
	for _, work := range []string{"limits:1", "limits:8"} {
		for _, r := range refusals {
			list = append(list, under(work, r.name, 2, "CPU seconds", cpuSeconds))
		}
	}
	linear("inventory:50000", "inventory:5000", "check")
	listed, checked := row{"inventory:5000", "check", "ansible"}, row{"inventory:5000", "check", us}
	return append(list,
		target{name: "inventory:5000, check: 5 x faster than ansible-inventory --list", figure: seconds, of: listed, over: checked, least: 5},
		target{name: "inventory:5000, check: 5 x less CPU time", figure: cpuSeconds, of: listed, over: checked, least: 5})
}()

// print writes the target's line, if the results hold what it needs.
func (t target) print(out io.Writer, r *results) {
	isRatio := t.over != row{}
	if r.samples[t.of] == nil || isRatio && r.samples[t.over] == nil {
		return
	}
	if t.most > 0 && slices.ContainsFunc(r.samples[t.of], func(s sample) bool { return s.timedOut }) {
		fmt.Fprintf(out, "| %s | out of time | **missed** |\n", t.name)
		return
	}
	measured, verdict := r.median(t.of, t.figure), "met"
	if isRatio {
		measured /= r.median(t.over, t.figure)
	}
	if measured < t.least || t.most > 0 && measured > t.most {
		verdict = "**missed**"
	}
	fmt.Fprintf(out, "| %s | %.3g | %s |\n", t.name, measured, verdict)
}
