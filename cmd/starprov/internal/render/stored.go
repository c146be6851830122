package render

import (
	"io"
	"time"

	"github.com/starprov/starprov/runtime"
)

var statusNotes = map[string]string{
	"creating": "its creation began, and was not seen to end",
	"failed":   "its creation failed; the next apply replaces it",
	"deposed":  "it was replaced; the next apply deletes it",
}

// ResourcesText writes what state holds of some resources.
func ResourcesText(w io.Writer, resources []runtime.StoredResource, keys []runtime.StoredHostKey) error {
	out := newLineWriter(w)
	l := newLayout(true)
	keysOf := keysByMachine(keys)
	for i, resource := range resources {
		if i > 0 {
			l.add(0, ' ', "")
		}
		heading := resource.Address
		if note := statusNotes[resource.Status]; note != "" {
			heading += "  # " + note
		}
		l.add(0, ' ', heading)
		l.fields("  ", resource.Attributes)
		for _, key := range keysOf[resource.Address] {
			l.add(0, ' ', "  host key of "+key.Endpoint+": "+key.Fingerprint)
		}
		for _, task := range resource.Tasks {
			l.add(0, ' ', "  task "+task.Address+": "+taskStatus(task))
			l.fields("    ", task.Results)
		}
		for _, thing := range resource.Owned {
			l.add(0, ' ', "  "+thing.Task+" owns "+thing.Key.String())
		}
		out.write(l.take()...)
	}
	return out.Flush()
}

func (l *layout) fields(indent string, values runtime.Value) {
	for name, value := range values.Fields() {
		l.add(0, ' ', indent+name+" = "+value.String())
	}
}

func taskStatus(task runtime.StoredTask) string {
	status := "has not succeeded"
	if task.Succeeded {
		status = "succeeded"
		if !task.Finished.IsZero() {
			status += " at " + task.Finished.UTC().Format(time.RFC3339)
		}
	}
	if task.DestroySteps > 0 {
		status += ", with " + Count(task.DestroySteps, "destroy step")
	}
	return status
}

type hostKeyJSON struct {
	Endpoint    string `json:"endpoint"`
	Fingerprint string `json:"fingerprint"`
}

func keysByMachine(keys []runtime.StoredHostKey) map[string][]hostKeyJSON {
	byMachine := map[string][]hostKeyJSON{}
	for _, key := range keys {
		for _, machine := range key.Machines {
			byMachine[machine] = append(byMachine[machine], hostKeyJSON{key.Endpoint, key.Fingerprint})
		}
	}
	return byMachine
}

// ResourcesJSON writes what state holds of some resources, as one document.
func ResourcesJSON(w io.Writer, resources []runtime.StoredResource, keys []runtime.StoredHostKey) error {
	type taskJSON struct {
		Address      string        `json:"address"`
		Succeeded    bool          `json:"succeeded"`
		Finished     time.Time     `json:"finished,omitzero"`
		Results      runtime.Value `json:"results"`
		DestroySteps int           `json:"destroy_steps"`
	}
	type thingJSON struct {
		Task string        `json:"task"`
		Key  runtime.Value `json:"key"`
	}
	type resourceJSON struct {
		Address    string        `json:"address"`
		Type       string        `json:"type"`
		Provider   string        `json:"provider,omitempty"`
		Status     string        `json:"status,omitempty"`
		Attributes runtime.Value `json:"attributes"`
		Tasks      []taskJSON    `json:"tasks"`
		HostKeys   []hostKeyJSON `json:"host_keys"`
		Owned      []thingJSON   `json:"owned,omitempty"`
	}
	keysOf := keysByMachine(keys)
	return JSON(w, struct {
		Format    int            `json:"format"`
		Resources []resourceJSON `json:"resources"`
	}{format, convert(resources, func(r runtime.StoredResource) resourceJSON {
		tasks := convert(r.Tasks, func(t runtime.StoredTask) taskJSON { return taskJSON(t) })
		owned := convert(r.Owned, func(t runtime.StoredThing) thingJSON { return thingJSON(t) })
		return resourceJSON{r.Address, r.Type, r.Provider, r.Status, r.Attributes, tasks, orEmpty(keysOf[r.Address]), owned}
	})})
}
