// Package diag is the errors and warnings that a script's author reads, each with its place and a hint.
package diag
