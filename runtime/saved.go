package runtime

type planBinding struct{}

// SavedPlan is a reviewed plan.
type SavedPlan struct{}
