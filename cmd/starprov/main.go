// Starprov provisions machines from Starlark scripts. Run `starprov help` for its commands.
package main

import "github.com/starprov/starprov/cmd/starprov/cli"

// releaseVersion is set by the linker for a release.
var releaseVersion string

func main() {
	cli.Main(cli.Options{Version: releaseVersion})
}
