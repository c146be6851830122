package modeltest

import "github.com/starprov/starprov/runtime"

// The model's only uses of what the first release lacks. Swap this file to run the model against that.

const forget = runtime.Forget

func uncertain(change *runtime.Change) bool { return change.Uncertain }

func leftOut(plan *runtime.Plan) (changes int, atLeast, stated bool) {
	if plan.LeftOut == nil {
		return 0, false, false
	}
	return plan.LeftOut.Changes, plan.LeftOut.AtLeast, true
}
