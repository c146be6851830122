package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/filecopy"
	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
)

func copyCommand() command {
	return command{
		name:     "cp",
		operands: "SOURCE... DESTINATION",
		summary:  "Copy files and folders to or from a machine",
		details: `Either the sources or the destination are written MACHINE:PATH. A relative PATH
starts at the login's home. A destination that is a folder, or ends in a slash,
gets each source under its own name. Files that are the same are not sent.`,
		define: defineCopy,
	}
}

// copyRequest is what the operands of cp ask for.
type copyRequest struct {
	machine     string
	isUpload    bool
	sources     []string
	destination string
}

// splitRemote reads MACHINE:PATH. The machine is empty for a local path, which ./ makes of any.
func splitRemote(operand string) (machine, path string) {
	machine, path, hasColon := strings.Cut(operand, ":")
	if !hasColon || machine == "" || strings.ContainsAny(operand[:1], `./\~`) || filepath.VolumeName(operand) != "" {
		return "", operand
	}
	return machine, cmp.Or(path, ".")
}

func parseCopy(operands []string) (copyRequest, error) {
	refuse := func(summary string) (copyRequest, error) {
		return copyRequest{}, &runtime.Diagnostic{Summary: summary, Hint: "write starprov cp web1:/var/log/app.log . or starprov cp site web1:/srv/"}
	}
	var request copyRequest
	request.machine, request.destination = splitRemote(operands[len(operands)-1])
	request.isUpload = request.machine != ""
	for _, operand := range operands[:len(operands)-1] {
		machine, path := splitRemote(operand)
		switch {
		case request.isUpload && machine != "":
			return refuse("`starprov cp` does not copy from one machine to another; a local name with a colon needs ./ before it")
		case !request.isUpload && machine == "":
			return refuse("neither " + operand + " nor " + request.destination + " is on a machine")
		case !request.isUpload && machine != cmp.Or(request.machine, machine):
			return refuse("the sources must be on one machine")
		}
		request.machine = cmp.Or(request.machine, machine)
		request.sources = append(request.sources, path)
	}
	return request, nil
}

func defineCopy(flags *pflag.FlagSet) action {
	sudo := flags.Bool("sudo", false, "read or write on the machine as root")
	withMachine := addMachineFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		request, err := parseCopy(operands)
		if err != nil {
			return err
		}
		var copier filecopy.Copier
		if *sudo {
			copier.Sudo = "root"
		}
		err = withMachine(ctx, env, request.machine, func(machine *runtime.Machine) (err error) {
			copier.Conn, err = machine.Conn(ctx)
			switch {
			case err != nil:
				return err
			case request.isUpload:
				return copier.Upload(ctx, request.sources, request.destination)
			}
			return copier.Download(ctx, request.sources, request.destination)
		})
		if err != nil {
			return err
		}
		done := copier.Done
		return env.printf("Copied %s (%s), %d unchanged.\n", render.Count(done.Copied, "file"), render.Count(int(done.Bytes), "byte"), done.Unchanged)
	}
}
