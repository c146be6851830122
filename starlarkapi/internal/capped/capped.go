// Package capped works out sizes that are about to be compared with a limit.
package capped

// Product multiplies two counts, and stops far above every limit instead of overflowing.
func Product(a, b int) int {
	const ceiling = 1 << 30
	if a <= 0 || b <= 0 {
		return 0
	}
	if a > ceiling/b {
		return ceiling
	}
	return a * b
}
