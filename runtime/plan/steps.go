package plan

// Role says when a step of a task runs. It is empty for the task's own steps, which run in order.
type Role string

// The roles of the steps that react to others.
const (
	// Notified steps run at the task's end, if a step that names them changed something.
	Notified Role = "notified"
	// Rescue steps run after a step has failed.
	Rescue Role = "rescue"
	// Always steps run last, however the others ended.
	Always Role = "always"
)
