package live

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

// sourceMayChange reports whether work that runs first may write the local files that the step uses.
func (s *stepRun) sourceMayChange() bool {
	st := s.step
	usesFiles := st.Source != "" || len(st.Reached) > 0
	return usesFiles && !s.play.isIdeal && (st.Built || st.Digest == "")
}

const sourceDoubt = "its local files may be written first"

func (s *stepRun) upload(ctx context.Context, upload comm.Upload) error {
	st, o := s.step, s.outcome
	err := s.look(func(a hostview.Access) error { return a.Upload(ctx, upload) })
	// Only a secret variable that stands in the text letter for letter is sure to be masked.
	secrecy := value.SecrecyOf(st.Arguments.Get("content"))
	isMaskable := secrecy == nil || len(secrecy.Variables) > 0 && !secrecy.Transformed
	for i, c := range o.changes {
		o.changes[i].isOwnText = s.at.operation == nil && isMaskable && !st.IsPrivate()
		if inFolder, isInFolder := strings.CutPrefix(c.Name, strings.TrimRight(upload.Destination, "/")+"/"); isInFolder && steps.IsPrivateFile(filepath.Join(st.Source, inFolder)) {
			s.play.group.secretPaths[c.pathKey] = true
			o.changes[i].isOwnText = false
		}
		// An operation may only have said that this is the effect of a command, which writes in place.
		if s.at.operation != nil && c.Before.HasOtherNames() {
			o.addDoubt(c.Name + " has other names too")
		}
		if st.Arguments.Get("backup").AsBool() && c.Before.IsFile() {
			s.play.machine(c.pathKey.machine).view.AddUnknownName(c.Key, s.cause(s.at))
		}
	}
	if err != nil {
		return err
	}
	if o.isChanged && s.at.mayFail && !st.Arguments.Get("validate").IsNull() {
		o.addDoubt("its validate may refuse the file")
	}
	if s.sourceMayChange() {
		return s.uploadUnknown(ctx, upload, sourceDoubt)
	}
	return nil
}

// uploadUnknown foresees an upload of which at most the destination is known.
func (s *stepRun) uploadUnknown(ctx context.Context, upload comm.Upload, cause string) error {
	st, o := s.step, s.outcome
	unknown := &hostview.UnknownError{Cause: cause}
	o.isPartial = upload.Entries == nil
	if !st.Arguments.Get("destination").IsKnown() || !st.Arguments.Get("sudo").IsKnown() || upload.Destination == "" {
		return unknown
	}
	wasChanged, known := o.isChanged, len(o.changes)
	err := s.look(func(a hostview.Access) error { return a.UploadUnknown(ctx, upload.Destination, s.cause(s.at)) })
	if err != nil {
		return err
	}
	// With a guard, not even the folders above it are sure to be made.
	s.isContained = o.doubt == "" && s.hasNone("creates", "unless")
	o.isChanged, o.changes = wasChanged, o.changes[:known]
	return unknown
}

// awaitPath foresees a wait for a path. If that is missing, something else is still to change the machine.
func (s *stepRun) awaitPath(ctx context.Context, path string) error {
	exists := false
	err := s.look(func(a hostview.Access) (err error) {
		exists, err = a.Exists(ctx, path)
		return err
	})
	if hostview.IsPending(err) {
		return err
	}
	if !exists {
		s.cloud(s.login.machine, s.at)
	}
	return nil
}

// download compares a file with its copy on this machine.
func (s *stepRun) download(ctx context.Context, download comm.Download) error {
	if s.play.isIdeal { // it is no drift, and changes no host
		s.isContained = true
		s.outcome.isUnknown = s.at.operation != nil
		return nil
	}
	here := s.play.group.loginTo(nil, s.task)
	here.Dial(ctx)
	s.isContained = true
	var theirs, ours hostview.Node
	err := s.look(func(a hostview.Access) (err error) {
		theirs, err = a.Digest(ctx, download.Source)
		return err
	})
	if err == nil {
		err = s.lookAt(here, "", func(a hostview.Access) (err error) {
			ours, err = a.Digest(ctx, download.Destination)
			return err
		})
	}
	if err == nil && !theirs.IsFile() {
		err = &hostview.UnknownError{Cause: "only the download of a file that is there is compared with its copy"}
	}
	o := s.outcome
	isSame := ours.SameContent(theirs) && (ours.Mode == download.Mode || here.Platform == comm.Windows)
	if err == nil && o.doubt == "" && isSame {
		return nil
	}
	unknownErr := s.lookAt(here, "", func(a hostview.Access) error { return a.UploadUnknown(ctx, download.Destination, s.cause(s.at)) })
	if unknownErr != nil {
		s.noteError(unknownErr)
		s.cloud(thisMachine, s.at)
	}
	o.isChanged, o.changes = !isSame, nil
	return err
}
