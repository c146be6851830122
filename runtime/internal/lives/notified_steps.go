package lives

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
)

// NotifiedRecord records a notified step with those that it notifies. It returns nil if state cannot hold them.
func (s *Store) NotifiedRecord(st *steps.Step, script Script) *record.NotifiedStep {
	kept := st.AsData()
	if kept == nil {
		return nil
	}
	own, err := s.DestroyRecords([]*steps.Step{kept}, script)
	if err != nil || len(own) == 0 {
		return nil // the step itself will say what is wrong with its files
	}
	rec := &record.NotifiedStep{Destroy: own[0], Machine: st.Machine}
	if kept.Operation != nil {
		rec.Operation = kept.Operation.Origin
	}
	for _, notified := range st.Notify {
		next := s.NotifiedRecord(notified, script)
		if next == nil {
			return nil
		}
		rec.Notify = append(rec.Notify, *next)
	}
	return rec
}

// NotifiedStep reads what NotifiedRecord wrote. An operation's code comes from those of the task's steps;
// it returns nil if none of them reaches that any more.
func (s *Store) NotifiedStep(rec *record.NotifiedStep, script Script, task []*steps.Step) (st *steps.Step, err error) {
	if rec.Operation == "" {
		st, err = s.StoredStep(rec.Destroy, script)
	} else {
		st, err = s.storedOperation(rec, task)
	}
	if st == nil || err != nil {
		return nil, err
	}
	st.OnDestroy = false
	st.FromState = true
	st.Machine = rec.Machine
	st.Fingerprint(s.Secrets)
	// The machine's address or password may have changed since.
	isBeside := func(other *steps.Step) bool { return other.Operation != nil && other.Machine == st.Machine }
	if i := slices.IndexFunc(task, isBeside); i >= 0 && st.Endpoint != nil {
		st.Endpoint = task[i].Endpoint
	}
	for i := range rec.Notify {
		next, err := s.NotifiedStep(&rec.Notify[i], script, task)
		if next == nil {
			return nil, err
		}
		st.Notify = append(st.Notify, next)
	}
	return st, nil
}

func (s *Store) storedOperation(rec *record.NotifiedStep, task []*steps.Step) (*steps.Step, error) {
	arguments, err := s.Codec.Decode(rec.Arguments)
	if err != nil {
		return nil, err
	}
	s.Secrets.Hide(arguments)
	st, err := steps.Remake(task, rec.Operation, arguments)
	if st == nil || err != nil {
		return nil, err
	}
	st.Endpoint, err = connect.FromRecord(rec.Endpoint, s.Codec, s.Secrets, s.Records)
	return st, err
}
