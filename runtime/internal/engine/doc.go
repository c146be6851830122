// Package engine plans and applies a program in rounds. A round builds the graph and walks it twice:
// once to decide what each node needs, and once to decide again from known values, act, and commit each
// effect. What cannot be decided until other work is done waits for the next round.
package engine
