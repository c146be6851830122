// Package program is an evaluated script as plain data: what it declares, and the expressions whose values
// may not be known until apply.
package program
