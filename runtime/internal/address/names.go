package address

import (
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
)

// maxChoices bounds the list in the error for an ambiguous name.
const maxChoices = 20

// Named is a machine, with the bare names that it goes by.
type Named struct {
	Address Address
	Names   []string
}

// One returns the one machine that text stands for: as its address, its bare name, or a pattern.
func One(text string, machines []Named) (Address, error) {
	var all, found []Address
	for _, machine := range machines {
		if string(machine.Address) == text {
			return machine.Address, nil
		}
		all = append(all, machine.Address)
		if machine.Address.Matches(text) || slices.Contains(machine.Names, text) {
			found = append(found, machine.Address)
		}
	}
	switch len(found) {
	case 0:
		return "", noMachine(text, all, machines)
	case 1:
		return found[0], nil
	}
	choices := Strings(found[:min(len(found), maxChoices)])
	if len(found) > maxChoices {
		choices = append(choices, fmt.Sprintf("and %d more", len(found)-maxChoices))
	}
	return "", &diag.Diagnostic{
		Summary: fmt.Sprintf("%s could mean %d machines", text, len(found)),
		Detail:  strings.Join(choices, "\n"),
		Hint:    "give the whole address of one",
	}
}

func noMachine(text string, all []Address, machines []Named) error {
	err := NoMatch("among the resources that have a connection, "+text, text, all)
	var names []string
	for _, machine := range machines {
		names = append(names, machine.Names...)
	}
	if nearest := diag.DidYouMean(text, names); nearest != "" {
		diag.Diagnostics(err)[0].Hint = nearest
	}
	return err
}

// Pattern returns text if that matches any of machines, and else the address of the one that has it as its bare name.
func Pattern(text string, machines []Named) (string, error) {
	if slices.ContainsFunc(machines, func(machine Named) bool { return machine.Address.Matches(text) }) {
		return text, nil
	}
	only, err := One(text, machines)
	return only.String(), err
}
