package lives

import (
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
)

// NotifiedRecord records a notified step with those that it notifies. It returns nil if state cannot hold them.
func (s *Store) NotifiedRecord(st *steps.Step, script Script) *record.NotifiedStep {
	kept := st
	if st.Plain != nil {
		kept = new(*st.Plain)
		kept.Endpoint = st.Endpoint
	}
	if kept.Operation != nil || !kept.FitsInState() {
		return nil
	}
	own, err := s.DestroyRecords([]*steps.Step{kept}, script)
	if err != nil || len(own) == 0 {
		return nil // the step itself will say what is wrong with its files
	}
	rec := &record.NotifiedStep{Destroy: own[0], Machine: st.Machine}
	for _, notified := range st.Notify {
		next := s.NotifiedRecord(notified, script)
		if next == nil {
			return nil
		}
		rec.Notify = append(rec.Notify, *next)
	}
	return rec
}

// NotifiedStep reads what NotifiedRecord wrote.
func (s *Store) NotifiedStep(rec *record.NotifiedStep, script Script) (*steps.Step, error) {
	st, err := s.storedStep(rec.Destroy, script)
	if err != nil {
		return nil, err
	}
	st.OnDestroy = false
	st.FromState = true
	st.Machine = rec.Machine
	st.Fingerprint(s.Secrets)
	for i := range rec.Notify {
		next, err := s.NotifiedStep(&rec.Notify[i], script)
		if err != nil {
			return nil, err
		}
		st.Notify = append(st.Notify, next)
	}
	return st, nil
}
