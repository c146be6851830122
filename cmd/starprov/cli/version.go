package cli

import (
	"cmp"
	"context"
	goruntime "runtime"
	"runtime/debug"

	"github.com/spf13/pflag"
)

func versionCommand() command {
	return command{
		name:    "version",
		summary: "Print the version",
		define: func(*pflag.FlagSet) action {
			return func(_ context.Context, env *environment, _ []string) error {
				return env.printf("starprov %s %s/%s\n", cmp.Or(env.program.Version, recordedVersion()), goruntime.GOOS, goruntime.GOARCH)
			}
		},
	}
}

// recordedVersion returns the version that the Go tools put in the binary.
func recordedVersion() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = info.Main.Version
	}
	return cmp.Or(recorded, "(devel)")
}
