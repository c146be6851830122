// Package values holds the small helpers on a [value.Value] that several of the runtime's packages need.
package values
