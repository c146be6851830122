//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"slices"
)

// row names one line of the results.
type row struct{ work, phase, tool string }

type results struct {
	rows    []row
	samples map[row][]sample
}

func (r *results) add(at row, s sample) {
	if r.samples == nil {
		r.samples = map[row][]sample{}
	}
	if r.samples[at] == nil {
		r.rows = append(r.rows, at)
	}
	r.samples[at] = append(r.samples[at], s)
	fmt.Fprintf(os.Stderr, "%s %s %s: %.3f s, %.0f MiB\n", at.work, at.phase, at.tool, seconds(s), s.mib)
}

func seconds(s sample) float64    { return s.wall.Seconds() }
func cpuSeconds(s sample) float64 { return s.cpu.Seconds() }
func mebibytes(s sample) float64  { return s.mib }

func (r *results) sorted(at row, figure func(sample) float64) []float64 {
	var figures []float64
	for _, s := range r.samples[at] {
		figures = append(figures, figure(s))
	}
	slices.Sort(figures)
	return figures
}

func (r *results) median(at row, figure func(sample) float64) float64 {
	all := r.sorted(at, figure)
	return (all[len(all)/2] + all[(len(all)-1)/2]) / 2
}

func (r *results) print(out io.Writer) {
	fmt.Fprint(out, "| Work | Phase | Tool | Runs | Seconds | Least to most | CPU seconds | MiB |\n|---|---|---|--:|--:|--:|--:|--:|\n")
	for _, at := range r.rows {
		all := r.sorted(at, seconds)
		fmt.Fprintf(out, "| %s | %s | %s | %d ", at.work, at.phase, at.tool, len(all))
		if slices.ContainsFunc(r.samples[at], func(s sample) bool { return s.timedOut }) {
			fmt.Fprintf(out, "| over %.0f | | | |\n", all[len(all)-1])
			continue
		}
		fmt.Fprintf(out, "| %.3g | %.3g to %.3g | %.3g | %.0f |\n", r.median(at, seconds), all[0], all[len(all)-1], r.median(at, cpuSeconds), r.median(at, mebibytes))
	}
	fmt.Fprint(out, "\n| Target | Measured | |\n|---|--:|---|\n")
	for _, t := range targets {
		t.print(out, r)
	}
}
