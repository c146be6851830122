// Package problem makes diagnostics, gives them their place in the script, and makes them fit to show.
package problem
