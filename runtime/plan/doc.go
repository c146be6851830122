// Package plan is what an apply would do, as data: its changes, their saved form, the graph of what waits
// for what, and a simulation from mocks.
package plan
