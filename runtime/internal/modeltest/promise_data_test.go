package modeltest

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// checkDataSources is promise 3: a data source is put off only for cause, and the plan names that.
func (o *outcome) checkDataSources() {
	plan := o.firstPlan()
	if plan == nil {
		return
	}
	plans := []*runtime.Plan{plan}
	for _, change := range plan.Changes {
		if change.Action != runtime.Read {
			continue
		}
		it := o.layout.byID[idAt(change.Address)]
		causes := o.waits.may[it.id] & itemsIn(plans, runtime.Run, runtime.MayRun)
		causes |= (o.reallyRead(it.links) | o.dependedOn(it)) & o.changing(plan)
		named := slices.ContainsFunc(plan.Changes, func(other *runtime.Change) bool {
			return o.waits.may[it.id].has(idAt(other.Address)) && strings.Contains(change.Reason, other.Address)
		})
		o.saw("checked: a data source that is put off")
		if causes == 0 {
			o.fail("data/no cause", "%s is put off: %s", change.Address, change.Reason)
		} else if !named {
			o.fail("data/unnamed cause", "%s is put off: %s", change.Address, change.Reason)
		}
	}
}

func (o *outcome) reallyRead(refs []ref) set {
	var read set
	for _, r := range refs {
		read |= setOf(r.to)
		if r.attribute == input {
			read |= o.reallyRead(o.layout.byID[r.to].links)
		}
	}
	return read
}

// dependedOn returns what is in the depends_on of an item and of the modules around it.
func (o *outcome) dependedOn(it *item) set {
	var targets set
	for holder := range (setOf(it.id) | o.layout.around(it.id)).all() {
		for _, target := range o.layout.byID[holder].dependsOn {
			targets |= o.layout.covered(target)
		}
	}
	return targets
}

// changing returns the items that a plan changes in more than their records.
func (o *outcome) changing(plan *runtime.Plan) set {
	var found set
	for _, change := range plan.Changes {
		onlyRecord := change.Action == runtime.Update && change.ImportID == "" && !slices.ContainsFunc(change.Attributes, func(a runtime.AttributeChange) bool {
			return slices.Contains(boxAttributes, a.Path)
		})
		if !onlyRecord && change.Action != runtime.Rename {
			found |= setOf(idAt(change.Address))
		}
	}
	return found
}
