// Package codec stores a value in a record and reads it back, with secret variables by name and large
// strings only once.
package codec
