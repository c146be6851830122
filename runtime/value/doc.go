// Package value is the data that scripts, providers and state exchange: immutable, and secret or unknown in
// whole or in part.
package value
