package inventory

import (
	"errors"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// What reading costs, in steps of the script. A range multiplies it, so it is charged before the work is done.
const (
	stepsPerHost     = 40
	stepsPerVariable = 20
	// stepsPerMember pays for all that is later done for a host in each group above it.
	stepsPerMember = 10
	// parentsPerStep is how many parents a step searches.
	parentsPerStep = 8
)

// builder adds what one file holds to an inventory, within the script's limits.
type builder struct {
	inventory *Inventory
	engine    *deferred.Engine
	// path is the file's.
	path string
}

// charge places the error of a limit in the inventory.
func charge(engine *deferred.Engine, pos runtime.Pos, steps int) error {
	err := engine.Charge(steps)
	if problem, isLimit := errors.AsType[*deferred.Problem](err); isLimit {
		return problem.At(pos).Hint("reading the inventory counts; look for a range that is too wide, or hosts and groups that are listed many times")
	}
	return err
}

// addHosts puts the hosts that an entry such as "web[1:3]:2222" names into a group.
// It also charges for the variables that each of them is about to get.
func (b builder) addHosts(g *group, text string, pos runtime.Pos, variables int) ([]*Host, error) {
	e, problem := parseEntry(text)
	if problem != nil {
		return nil, problem.At(pos)
	}
	perHost := min(stepsPerHost+stepsPerVariable*variables, deferred.MaxSteps/e.count+1) // so that it cannot overflow
	if err := charge(b.engine, pos, e.count*perHost); err != nil {
		return nil, err
	}
	hosts, searched := make([]*Host, e.count), 0
	for i := range hosts {
		host := b.host(e.name(i), e.port, pos)
		searched += len(host.parents)
		if !slices.Contains(host.parents, g) {
			host.parents = append(host.parents, g)
			g.hosts = append(g.hosts, host)
		}
		hosts[i] = host
	}
	if len(b.inventory.Hosts) > maxHosts {
		return nil, tooManyHosts().At(pos)
	}
	return hosts, charge(b.engine, pos, searched/parentsPerStep)
}

// host returns the host of that name, and adds it if it is new. Only then does the port count, as in Ansible.
func (b builder) host(name string, port int, pos runtime.Pos) *Host {
	inv := b.inventory
	if known := inv.hostByName[name]; known != nil {
		return known
	}
	host := &Host{Name: name, Pos: pos, file: b.path, inventory: inv, index: len(inv.Hosts), own: &layer{}}
	inv.hostByName[name] = host
	inv.Hosts = append(inv.Hosts, host)
	if port != 0 {
		host.own.set("ansible_port", &node{pos: pos, constant: starlark.MakeInt(port)})
	}
	return host
}

func (b builder) addChild(parent, child *group, pos runtime.Pos) error {
	parent.addChild(child)
	return charge(b.engine, pos, len(child.parents)/parentsPerStep)
}

func tooManyHosts() *deferred.Problem {
	return deferred.Errorf("the inventory has more than %d hosts, which is the limit", maxHosts).Hint("look for a range that is too wide")
}
