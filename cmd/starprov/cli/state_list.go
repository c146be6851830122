package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
)

func stateListCommand() command {
	return command{
		name:     "state list",
		operands: "[ADDRESS...]",
		summary:  "List the resources in state, one address a line",
		define:   defineStateList,
	}
}

func defineStateList(flags *pflag.FlagSet) action {
	withTasks := flags.Bool("tasks", false, "list their tasks too")
	return withState(flags, func(ctx context.Context, s *openState, patterns []string) error {
		inventory, err := s.inspect(ctx)
		if err != nil {
			return err
		}
		addresses := slices.DeleteFunc(storedAddresses(inventory, *withTasks), func(address string) bool {
			return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return runtime.MatchAddress(pattern, address) })
		})
		return s.env.printLines("", addresses)
	})
}

// storedAddresses lists each address once, although state may hold two lives of it.
func storedAddresses(inventory *runtime.Inventory, withTasks bool) []string {
	var addresses []string
	for _, resource := range inventory.Resources {
		addresses = append(addresses, resource.Address)
		for _, task := range resource.Tasks {
			if withTasks {
				addresses = append(addresses, task.Address)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func stateShowCommand() command {
	return command{
		name:     "state show",
		operands: "ADDRESS",
		summary:  "Show what state holds of the resources that match a glob",
		define:   defineStateShow,
	}
}

func defineStateShow(flags *pflag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print JSON")
	showSecrets := flags.Bool("show-secrets", false, "print secret values too")
	return withState(flags, func(ctx context.Context, s *openState, operands []string) error {
		inventory, err := s.inspect(ctx)
		if err != nil {
			return err
		}
		resources := matchingResources(inventory, operands[0])
		if len(resources) == 0 {
			return render.NoMatch("in state", operands[0], storedAddresses(inventory, true))
		}
		for i := range resources {
			if *showSecrets {
				if err := revealResource(&resources[i]); err != nil {
					return err
				}
			}
		}
		if *asJSON {
			return render.ResourcesJSON(s.env.stdout, resources, inventory.HostKeys)
		}
		return render.ResourcesText(s.env.stdout, resources, inventory.HostKeys)
	})
}

// matchingResources returns the resources that match, or that have a task that does, with only such tasks.
func matchingResources(inventory *runtime.Inventory, pattern string) []runtime.StoredResource {
	var matching []runtime.StoredResource
	for _, resource := range inventory.Resources {
		resource.Tasks = slices.DeleteFunc(slices.Clone(resource.Tasks), func(task runtime.StoredTask) bool {
			return !runtime.MatchAddress(pattern, task.Address)
		})
		if len(resource.Tasks) > 0 || runtime.MatchAddress(pattern, resource.Address) {
			matching = append(matching, resource)
		}
	}
	return matching
}

func revealResource(resource *runtime.StoredResource) (err error) {
	resource.Attributes, err = reveal(resource.Address, resource.Attributes)
	for i := 0; err == nil && i < len(resource.Tasks); i++ {
		task := &resource.Tasks[i]
		task.Results, err = reveal(task.Address, task.Results)
	}
	return err
}
