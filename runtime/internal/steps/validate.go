package steps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
)

const (
	// A candidate waits beside its destination, where what it includes by a relative path is found. Its
	// name is hidden from globs, and ends like the destination's for the programs that go by that.
	candidatePrefix = ".starprov-new-"
	candidateToken  = 8
	maxCandidateEnd = 200 // so that the whole is a name that file systems take
	// tidyLimit bounds the removal of a candidate, which is also tried after an interruption.
	tidyLimit = 10 * time.Second
)

var namesCandidate = regexp.MustCompile(`\$(1|@|\{1)`)

func readValidate(a *argument.Reader) string {
	command := a.Word("validate")
	if command != "" && !namesCandidate.MatchString(command) {
		a.Fail(comm.WithHint(errors.New(`validate does not mention "$1", so it would not look at the new file`),
			`"$1" is the new file's path, as in validate = 'nginx -t -c "$1"'`))
	}
	return command
}

// validateFirst has the step's command check the new content, unless the destination has that already.
func (f *fileAction) validateFirst(ctx context.Context, r *runner) error {
	return r.connected(ctx, r.step.Timeout, func(ctx context.Context, conn comm.Conn) error {
		if same, err := f.isInPlace(ctx, conn); same || err != nil {
			return err
		}
		d := dialectOf(conn.Platform())
		folder, name := d.splitPath(f.upload.Destination)
		name = strings.ToValidUTF8(name[max(0, len(name)-maxCandidateEnd):], "")
		candidate := f.upload
		candidate.Destination = folder + candidatePrefix + strings.ToLower(rand.Text()[:candidateToken]) + "-" + name
		candidate.Progress = r.observer.Progress
		if candidate.Mode == nil { // the file that it replaces may be private
			candidate.Mode = new(uint32(candidate.Entries[0].Mode.Perm() & 0o700))
		}
		defer f.removeCandidates(ctx, conn, d, folder, name)
		if _, err := conn.Upload(ctx, candidate); err != nil {
			return fmt.Errorf("sending the file to validate: %w", err)
		}
		return f.runValidate(ctx, r, conn, d.withPath(candidate.Destination, f.validate))
	})
}

// isInPlace reports whether the destination is known to have the content.
func (f *fileAction) isInPlace(ctx context.Context, conn comm.Conn) (bool, error) {
	looker, ok := conn.(comm.Looker)
	if !ok {
		return false, nil
	}
	sight, err := looker.Look(ctx, comm.Look{Sudo: f.upload.Sudo, Paths: []comm.Question{{Path: f.upload.Destination, Digest: true}}})
	if err != nil {
		return false, err
	}
	found := sight.Paths[0]
	return found.Exists && found.Type.IsRegular() && found.SHA256 != nil && *found.SHA256 == f.upload.Entries[0].SHA256, nil
}

// runValidate shows the command's output only if it fails.
func (f *fileAction) runValidate(ctx context.Context, r *runner, conn comm.Conn, command comm.Command) error {
	output := newTail()
	command.Sudo = f.upload.Sudo
	command.Stdout, command.Stderr = output, output
	status, err := conn.Run(ctx, command)
	if err == nil && status == 0 {
		return nil
	}
	_, stderr, done := r.observer.Output()
	_, _ = io.WriteString(stderr, output.WholeLines())
	done()
	if err != nil {
		return fmt.Errorf("running validate: %w", err)
	}
	return comm.WithHint(fmt.Errorf("validate refused the new file: %w", &ExitError{status}), "the file on the host is as it was")
}

// removeCandidates also removes those that a kill has left. What it cannot remove, the next one does.
func (f *fileAction) removeCandidates(ctx context.Context, conn comm.Conn, d dialect, folder, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
	defer cancel()
	command := d.removeMatching(folder, candidatePrefix, candidateToken, "-"+name)
	command.Sudo = f.upload.Sudo
	_, _ = conn.Run(ctx, command)
}
