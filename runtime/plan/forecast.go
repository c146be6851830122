package plan

// Answer is what a live plan says of a step.
type Answer string

// The answers. The first two are sure, provided that no step fails and nothing else changes the host.
const (
	Unchanged  Answer = "unchanged"
	WillChange Answer = "will_change"
	MayChange  Answer = "may_change"
)

// Forecast is what a step would do to its host, if its task runs.
type Forecast struct {
	Answer Answer
	// Cause says why the step may change, why it is skipped, or why it may do more than is listed.
	Cause string
	// Drift says that the host differs from what the step declares, though the step is as it last ran.
	Drift bool
	// Differences lists the paths that it changes, and Commands what an operation runs. For a step that
	// may change they are what it would do to the host as that is now.
	Differences []Difference
	Commands    []string
}

// Difference is the change of one path on a host.
type Difference struct {
	Path string
	// Action is Create, Update or Delete.
	Action Action
	// Notes says what changes besides the text, such as "mode 0644 -> 0600".
	Notes []string
	// Diff holds the hunks of a unified diff from the host's text to the new one, with secrets masked.
	Diff string
	// HiddenRemoved and HiddenAdded count the lines that go and come, and are not shown because the
	// file may hold a secret.
	HiddenRemoved, HiddenAdded int
}
