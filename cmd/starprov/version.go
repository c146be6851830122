package main

import (
	"cmp"
	"context"
	goruntime "runtime"
	"runtime/debug"

	"github.com/spf13/pflag"
)

// releaseVersion is set by the linker for a release.
var releaseVersion string

func versionCommand() command {
	return command{
		name:    "version",
		summary: "Print the version",
		define: func(*pflag.FlagSet) action {
			return func(_ context.Context, con *console, _ []string) error {
				return con.printf("starprov %s %s/%s\n", version(), goruntime.GOOS, goruntime.GOARCH)
			}
		},
	}
}

// version returns the release's version, or else the one that the Go tools recorded.
func version() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(releaseVersion, recorded, "(devel)")
}
