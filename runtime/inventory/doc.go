// Package inventory is what a state holds, as data to read or to adopt.
package inventory
