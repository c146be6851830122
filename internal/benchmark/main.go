//go:build unix

// Command benchmark is the part of .ci/bench that runs inside its network namespace. It gives each
// tool the same work in turn, checks that the work was done, and prints medians.
package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// slowRun is the length from which a tool's run is not repeated.
const slowRun = 20 * time.Second

var everything = []string{
	"steps:50", "programs:50", "drift:20", "modules:50", "file:64", "tree:2000", "graph:1000", "peers:1000", "graph:10000", "graph:100000",
	"cluster:500", "cluster:5000", "check:3", "stream:2048", "fanout:200", "ceiling:5000", "crowd:1000", "crowd:5000",
	"inventory:5000", "inventory:50000", "hcl:1000", "hcl:10000", "hcl:100000",
	"machines:10000", "machines:100000", "limits:1", "limits:8",
}

func main() {
	runs := pflag.Int("runs", 5, "runs of each tool")
	tools := pflag.StringSlice("tools", []string{"ssh", "starprov", "tofu", "ansible"}, "the tools to time")
	limit := pflag.Duration("limit", 3*time.Minute, "the time allowed for one command")
	pflag.Parse()
	names := pflag.Args()
	if len(names) == 0 {
		names = everything
	}
	var all results
	status := 0
	for _, name := range names {
		if err := race(name, *tools, *runs, *limit, &all); err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", name, err)
			status = 1
		}
	}
	all.print(os.Stdout)
	os.Exit(status)
}

func race(name string, tools []string, runs int, limit time.Duration, all *results) error {
	if i := slices.IndexFunc(everything, func(known string) bool { return strings.HasPrefix(known, name+":") }); i >= 0 {
		name = everything[i]
	}
	kind, digits, _ := strings.Cut(name, ":")
	size, err := strconv.Atoi(digits)
	if works[kind] == nil || err != nil || size < 1 {
		return fmt.Errorf("no such work; try %s", strings.Join(everything, " "))
	}
	dir, err := os.MkdirTemp("", kind)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, err := works[kind](dir, size)
	if w != nil && w.close != nil {
		defer w.close()
	}
	if err != nil {
		return err
	}
	entrants := slices.DeleteFunc(w.entrants, func(e entrant) bool { return !slices.Contains(tools, e.tool) })
	// The tools take turns, so that a busy moment of the machine falls on all of them.
	for range runs {
		var again []entrant
		for _, e := range entrants {
			start := time.Now()
			if err := w.run(e, dir, limit, func(phase string, s sample) { all.add(row{name, phase, e.tool}, s) }); err != nil {
				return fmt.Errorf("%s: %w", e.tool, err)
			}
			if time.Since(start) < slowRun {
				again = append(again, e)
			}
		}
		entrants = again
	}
	return nil
}
