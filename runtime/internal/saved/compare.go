package saved

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/value"
)

// ChangedInputs says how the sources and variables now differ from those of the plan b.
func ChangedInputs(b, now Binding) []string {
	return slices.Concat(
		differences("", b.Sources, now.Sources),
		differences("variable ", digestsOf(b.Variables), digestsOf(now.Variables)),
		differences("secret variable ", b.Secrets, now.Secrets))
}

func digestsOf(fields value.Value) map[string]string {
	digests := map[string]string{}
	for name, v := range fields.Fields() {
		digests[name] = value.DigestOf(value.String(string(value.AppendJSON(nil, v)))).Short()
	}
	return digests
}

// ChangedWork says how the providers and changes now differ from those of the plan b.
func ChangedWork(b, now Binding) []string {
	found := differences("provider ", b.Providers, now.Providers)
	found = append(found, differences("the output ", b.Stacks, now.Stacks)...)
	what := "its files or values"
	if b.Live {
		what = "its host, its files or its values"
	}
	for _, addr := range keysOfBoth(b.Changes, now.Changes) {
		then := b.Changes[addr]
		// Format 1 called some runs that are certain "may_run". Approving those approved the run.
		if b.Format == 1 && strings.HasPrefix(now.Changes[addr], "run ") {
			then = strings.TrimPrefix(then, "may_")
		}
		before, _, _ := strings.Cut(then, " ")
		after, _, _ := strings.Cut(now.Changes[addr], " ")
		if before != after {
			found = append(found, fmt.Sprintf("%s: the plan said %s, and now it is %s", addr, cmp.Or(before, "no change"), cmp.Or(after, "no change")))
		} else if then != now.Changes[addr] {
			found = append(found, addr+": "+what+" have changed")
		}
	}
	return found
}

func keysOfBoth(a, b map[string]string) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func differences(kind string, then, now map[string]string) []string {
	var found []string
	for _, name := range keysOfBoth(then, now) {
		if then[name] != now[name] {
			found = append(found, kind+name+" has changed")
		}
	}
	return found
}

// Stale returns the refusal of a saved plan, or nil if there is no reason for one.
func Stale(reasons ...string) error {
	const most = 20
	if len(reasons) == 0 {
		return nil
	}
	if len(reasons) > most {
		reasons = append(reasons[:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return &diag.Diagnostic{Summary: "the saved plan no longer holds, so nothing was done", Detail: strings.Join(reasons, "\n"), Hint: "plan again, and review that"}
}
