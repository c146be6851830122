// Package saved is the file format of a saved plan.
package saved
