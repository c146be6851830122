// Package engine plans and applies a program in rounds: it walks the graph, decides what each node needs,
// acts on that, and commits each effect.
package engine
