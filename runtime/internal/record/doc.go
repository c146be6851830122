// Package record is a state as the runtime sees it: the format of its records, and their table in memory,
// from which changes are committed in order.
package record
