package s3

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/state"
)

// etagForm is how a server wants an ETag in If-Match. HTTP says in quotes, but Ceph and DigitalOcean
// Spaces match only a bare one.
type etagForm int

const (
	formUnknown etagForm = iota
	formQuoted
	formBare
)

const conditionsHint = "upgrade the server, or keep the state in PostgreSQL"

var (
	errChanged = errors.New("its head keeps changing")
	// errConflict is a write that met another, which may have failed too.
	errConflict     = fmt.Errorf("%w", errChanged)
	errNeverMatches = errors.New("the server refuses a conditional write that has the right ETag")
)

// swapHead writes next if the object still has next's ETag, and otherwise fails with errChanged. The
// first swap of an object that exists finds the server's etagForm.
func (w *writer) swapHead(ctx context.Context, next storedHead) (storedHead, error) {
	if w.etagForm != formUnknown || next.etag == "" {
		return w.backend.putHead(ctx, next, w.etagForm)
	}
	for _, form := range []etagForm{formQuoted, formBare} {
		written, err := w.backend.putHead(ctx, next, form)
		if err == nil {
			w.etagForm = form
		}
		if !errors.Is(err, errChanged) || errors.Is(err, errConflict) {
			return written, err
		}
		current, err := w.backend.readHead(ctx)
		if err != nil {
			return next, err
		}
		if current.etag != next.etag {
			return next, errChanged
		}
	}
	return next, hint.With(errNeverMatches, conditionsHint)
}

func (b *backend) putHead(ctx context.Context, next storedHead, form etagForm) (storedHead, error) {
	next.Format = state.Format
	next.Nonce = rand.Text()
	next.Size = len(next.head)
	line, err := json.Marshal(next)
	if err != nil {
		return next, err
	}
	var condition s3.PutObjectInput
	switch {
	case next.etag == "":
		condition.IfNoneMatch = aws.String("*")
	case form == formBare:
		condition.IfMatch = aws.String(strings.Trim(next.etag, `"`))
	default:
		condition.IfMatch = aws.String(next.etag)
	}
	next.etag, err = b.put(ctx, headObject, slices.Concat(line, []byte{'\n'}, next.head), condition)
	switch errorCode(err) {
	case "PreconditionFailed", "NoSuchKey":
		return next, errChanged
	case "ConditionalRequestConflict":
		return next, errConflict
	}
	return next, err
}

// checkConditions shows that a write with the right ETag succeeds, and that the two kinds of write
// that must fail do so. Otherwise the lock would keep out nobody, or everybody.
func (w *writer) checkConditions(ctx context.Context) error {
	if w.etagForm == formUnknown {
		if err := w.renew(ctx); err != nil {
			return err
		}
	}
	if err := w.checkRefused(ctx, "If-Match", `"00000000000000000000000000000000"`); err != nil {
		return err
	}
	return w.checkRefused(ctx, "If-None-Match", "")
}

func (w *writer) checkRefused(ctx context.Context, header, wrongETag string) error {
	stale := w.stored
	stale.etag = wrongETag
	written, err := w.backend.putHead(ctx, stale, w.etagForm)
	switch {
	case errors.Is(err, errChanged):
		return nil
	case err != nil:
		return err
	}
	w.stored = written
	return hint.With(fmt.Errorf("the server ignores conditional writes (%s), so a lock would protect nothing", header), conditionsHint)
}
