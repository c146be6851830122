package address

import (
	"strings"
	"testing"
)

func TestAnAddressComesApartAsItWasBuilt(t *testing.T) {
	resource := Address("outer").Child("v1.2").Child("instance.web")
	if back, task, ok := resource.Task("up").CutTask(); back != resource || task != "up" || !ok {
		t.Errorf("got %s, %s, %v", back, task, ok)
	}
	if resource.Type() != "instance" || !resource.IsInside("outer") || resource.IsInside("out") || resource.IsInside(resource) {
		t.Errorf("%s has the type %s, or is in the wrong module", resource, resource.Type())
	}
	for a, want := range map[Address]bool{resource: true, "": false, "m/": false, "a//b.c": false, "instance.": false, "instance.*": false} {
		if a.IsWellFormed() != want {
			t.Errorf("%q is well formed: %v", a, !want)
		}
	}
}

func TestNoMatchSuggestsTheNearest(t *testing.T) {
	for pattern, want := range map[string]string{
		"web":          "did you mean instance.web?",
		"up":           "did you mean instance.web:up?",
		"instance.db":  "did you mean m/instance.db?",
		"instance.wbe": "did you mean instance.web?",
		"eb":           "an address is type.name",
	} {
		err := NoMatch(pattern, pattern, []Address{"instance.web:up", "instance.web", "m/instance.db"})
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
