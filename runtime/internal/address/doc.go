// Package address builds, takes apart and matches the addresses of resources, tasks and modules. No other
// package knows how one is spelt.
package address
