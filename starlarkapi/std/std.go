// Package std holds the library that scripts load as "@std//name.star".
package std

import "embed"

// Files is the library's content.
//
//go:embed *.star internal
var Files embed.FS
